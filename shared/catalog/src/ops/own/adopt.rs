//! Makes a mount a native namespace, with the same names, files and grants.
//!
//! The mount first stops forwarding changes, and waits out those that are under way. Then each of
//! the remote's entities becomes a native one below the mount, where nobody sees it yet. One last
//! write takes the mount away. Reads never stop, and any step can be repeated.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use serac_iceberg::{TableMetadata, ViewMetadata};
use serac_model::{
    Address, Adoption, Error, ErrorKind, Imported, Kind, Location, Mount, Namespace, NamespacePath,
    Node, Outcome, Properties, Result, Stub, properties,
};
use serac_store::{Key, Listing, Stored};
use serde::{Deserialize, Serialize};

use super::mounts::{check_not_copying, mounted};
use crate::Call;
use crate::content::claims::Claimant;
use crate::content::commit::{Candidate, Draft, land};
use crate::content::layout::Boundary;
use crate::content::metadata::Metadata;
use crate::content::stubs;
use crate::gate::{Far, Granted, action};
use crate::ops::iceberg::{LOCATION, Remote, make_namespace_over};

/// Longer than any request.
const DRAIN: Duration = Duration::from_secs(30);
const PARALLEL_TABLES: usize = 16;
const FAILURES_PER_STEP: usize = 200;

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct AdoptionStep {
    /// Only finds what would be left behind.
    pub dry_run: bool,
    /// Goes on from the last step's `next`.
    pub after: Option<Address>,
    /// Finishes although some things could not be adopted.
    pub leave_behind: bool,
    /// Finishes with what has been adopted so far. With `leave_behind`, even if the remote is gone.
    pub as_is: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Adopted {
    #[serde(flatten)]
    pub state: AdoptionState,
    pub adopted: usize,
    pub failures: Vec<LeftBehind>,
}

#[derive(Serialize)]
#[serde(tag = "state", rename_all = "kebab-case", rename_all_fields = "kebab-case")]
pub enum AdoptionState {
    Draining {
        wait_ms: u128,
    },
    /// The step ran out of time.
    Paused {
        next: Address,
    },
    /// The last name has been reached, and the mount is still there.
    Through,
    Native,
}

#[derive(Serialize)]
pub struct LeftBehind {
    pub kind: Kind,
    pub path: Vec<String>,
    pub error: String,
}

impl Call {
    /// Does as much as one request has time for.
    pub async fn adopt_mount(&self, address: &Address, step: &AdoptionStep) -> Result<Adopted> {
        let mut report =
            Adopted { state: AdoptionState::Through, adopted: 0, failures: Vec::new() };
        if step.as_is {
            let failures = self.finish_as_is(address, step).await?;
            return Ok(Adopted { state: AdoptionState::Native, failures, ..report });
        }
        if !step.dry_run
            && let Some(wait) = self.retrying(|| self.drain(address)).await?
        {
            return Ok(Adopted {
                state: AdoptionState::Draining { wait_ms: wait.as_millis() },
                ..report
            });
        }
        let (_, permit) = self.permit_on_mounts(address, action::ADOPT_MOUNT).await?;
        let owner = permit.owner_of(address).cloned();
        let far = mounted(&permit, address).and(owner.ok_or_else(|| address.missing()));
        let far = Far { address: address.clone(), owner: far? };
        let remote = Remote::open(&permit, &far).await?;
        let pause_at = permit.now() + permit.deadline().remaining() / 2;

        let mut rest = not_native(&permit, &remote, &far).await?;
        if !step.dry_run {
            self.retrying(|| self.begin_copying(address)).await?;
        }
        rest.retain(|it| step.after.as_ref().is_none_or(|after| it > after));
        // Namespaces sort first, each before those in it, and go one at a time.
        let (namespaces, objects) =
            rest.split_at(rest.partition_point(|it| it.kind == Kind::Namespace));
        for batch in namespaces.chunks(1).chain(objects.chunks(PARALLEL_TABLES)) {
            let copies: Vec<_> =
                batch.iter().map(|it| self.adopt_one(&remote, far.at(it), step)).collect();
            for (Address { kind, path, .. }, copied) in
                batch.iter().cloned().zip(join_all(copies).await)
            {
                match copied {
                    Ok(()) => report.adopted += 1,
                    // Dropped meanwhile, or never Iceberg's.
                    Err(error)
                        if matches!(error.kind, ErrorKind::NoSuchTable | ErrorKind::NoSuchView) => {
                    }
                    Err(error) => {
                        report.failures.push(LeftBehind { kind, path, error: error.message })
                    }
                }
            }
            let is_spent = permit.now() > pause_at || report.failures.len() >= FAILURES_PER_STEP;
            if let Some(last) = batch.last().filter(|last| is_spent && rest.last() != Some(last)) {
                return Ok(Adopted {
                    state: AdoptionState::Paused { next: last.clone() },
                    ..report
                });
            }
        }
        let is_whole = step.after.is_none() && report.failures.is_empty();
        if !step.dry_run && (is_whole || step.leave_behind) {
            let own = own_properties(&permit, &far.owner.mount).await?;
            self.retrying(|| self.unhook(address, &own)).await?;
            report.state = AdoptionState::Native;
        }
        Ok(report)
    }

    /// Lets changes through again, unless something has been copied.
    pub async fn cancel_adoption(&self, address: &Address) -> Result<()> {
        self.retrying(|| async {
            let (_, permit) = self.permit_on_mounts(address, action::ADOPT_MOUNT).await?;
            let (seen, mount) = mounted(&permit, address)?;
            check_not_copying(address, &mount)?;
            set_adoption(&permit, &seen, mount, None).await
        })
        .await
    }

    /// How long changes may still be under way. Once none can be, copying may begin.
    async fn drain(&self, address: &Address) -> Result<Option<Duration>> {
        let (_, permit) = self.permit_on_mounts(address, action::ADOPT_MOUNT).await?;
        let ((seen, mount), now) = (mounted(&permit, address)?, permit.now());
        match mount.adoption {
            None => {
                Claimant::new(&permit, &seen.node)
                    .probe(std::slice::from_ref(&seen.location))
                    .await?;
                let draining = Adoption::Draining { until: now + DRAIN };
                set_adoption(&permit, &seen, mount, Some(draining)).await.map(|()| Some(DRAIN))
            }
            Some(Adoption::Draining { until }) if now < until => Ok(Some(now.until(until))),
            Some(Adoption::Draining { .. } | Adoption::Copying) => Ok(None),
        }
    }

    /// The point of no return, so it waits until the remote has shown that it answers.
    async fn begin_copying(&self, address: &Address) -> Result<()> {
        let (_, permit) = self.permit_on_mounts(address, action::ADOPT_MOUNT).await?;
        let (seen, mount) = mounted(&permit, address)?;
        match mount.adoption {
            Some(Adoption::Copying) => Ok(()),
            Some(Adoption::Draining { until }) if until <= permit.now() => {
                set_adoption(&permit, &seen, mount, Some(Adoption::Copying)).await
            }
            _ => Err(ErrorKind::CommitConflict.because("The adoption was cancelled meanwhile")),
        }
    }

    async fn finish_as_is(
        &self,
        address: &Address,
        step: &AdoptionStep,
    ) -> Result<Vec<LeftBehind>> {
        let (_, permit) = self.permit_on_mounts(address, action::ADOPT_MOUNT).await?;
        let (_, mount) = mounted(&permit, address)?;
        if step.dry_run || mount.adoption != Some(Adoption::Copying) {
            return Err(Error::bad_request(
                "as-is has no dry run, and only finishes an adoption that has begun to register",
            ));
        }
        let mut failures = Vec::new();
        let own = match own_properties(&permit, &mount).await {
            Err(cause) if step.leave_behind => {
                let error = format!("Its properties were not copied. {cause}");
                failures.push(LeftBehind { kind: address.kind, path: address.path.clone(), error });
                Properties::new()
            }
            own => own?,
        };
        self.retrying(|| self.unhook(address, &own)).await.map(|()| failures)
    }

    async fn adopt_one(&self, remote: &Remote<'_>, far: Far, step: &AdoptionStep) -> Result<()> {
        let address = &far.address;
        match address.kind {
            Kind::Namespace => NamespacePath(address.path.clone()).check_imported()?,
            _ => address.object_name().check_imported()?,
        }
        self.retrying(|| async {
            let (_, permit) = self.permit_on_mounts(address, action::ADOPT_MOUNT).await?;
            let (node, stub) = match step.dry_run {
                true => (Node::new(permit.new_id(), permit.new_id(), address.clone()), None),
                false => match successor(&permit, address).await? {
                    Some(successor) => successor,
                    None => return Ok(()),
                },
            };
            let copy = Copy { granted: &permit, remote, far: &far, stub, dry_run: step.dry_run };
            match address.kind {
                Kind::Namespace => copy.namespace(node).await,
                Kind::View => copy.object::<ViewMetadata>(node).await,
                _ => copy.object::<TableMetadata>(node).await,
            }
        })
        .await
    }

    async fn unhook(&self, address: &Address, properties: &Properties) -> Result<()> {
        let (_, permit) = self.permit_on_mounts(address, action::ADOPT_MOUNT).await?;
        let (seen, mount) = mounted(&permit, address)?;
        // Stubs that are left name nothing that exists.
        let mut unswept = vec![seen.node.clone()];
        while let Some(node) = unswept.pop() {
            stubs::remove_below(&permit, node.id, &node.address).await?;
            let children = natives(&permit, &node, Kind::Namespace).await?;
            let keys: Vec<_> = children.iter().map(Key::<Node>::at).collect();
            unswept.extend(permit.store().get_all(keys).await?.into_iter().map(|it| it.value));
        }
        let native = Namespace { properties: kept(properties)?, mount: None, ..seen.value.clone() };
        let mut transaction = permit.begin(seen.node.id, Some(seen.revision), address)?;
        transaction.replace(&seen, &native)?;
        let claimant = Claimant::new(&permit, &seen.node);
        let reservation =
            claimant.reserve_anew(&mount.folders, std::slice::from_ref(&seen.location));
        reservation.await?.write(&permit.store(), transaction).await?;
        permit.settle_secrets(&Ok(()), mount.secret, None).await;
        Ok(())
    }
}

/// The making of one native entity.
struct Copy<'a> {
    granted: &'a Granted<'a>,
    remote: &'a Remote<'a>,
    far: &'a Far,
    stub: Option<Stored<Stub>>,
    dry_run: bool,
}

impl Copy<'_> {
    async fn namespace(&self, node: Node) -> Result<()> {
        let properties = kept(&self.remote.catalog.namespace(&self.far.path()).await?)?;
        if !self.dry_run {
            make_namespace_over(self.granted, self.stub.as_ref(), node, &properties).await?;
        }
        Ok(())
    }

    async fn object<M: Metadata>(&self, node: Node) -> Result<()> {
        let Self { granted, remote, far, stub, dry_run } = self;
        let file =
            Location::parse_metadata_file(&remote.entry(far, false).await?.metadata_location)?;
        remote.confines.admit(&file)?;
        let boundary = Boundary::of_catalog(granted)?;
        let candidate = Candidate::<M>::examine(granted, &node, None, &file, &boundary).await?;
        remote.confines.proven(candidate.file())?;
        candidate.folders().iter().try_for_each(|folder| remote.confines.admit(folder))?;
        if far.address.kind == Kind::Table {
            remote.catalog.release_files(&far.name(), *dry_run).await?;
        }
        if *dry_run {
            return Claimant::new(granted, &node).probe(candidate.folders()).await;
        }
        // So that `serac import --sync` can fetch a commit that went around Serac.
        let imported = Imported::new(&file, candidate.metadata().uuid());
        let mut draft = Draft::adopt(granted, node, None, candidate).await?;
        draft.table.pointer.imported = Some(imported);
        let mut transaction = draft.begin(granted, stub.as_ref().map(|stub| stub.revision))?;
        transaction.create_over(stub.as_ref(), &draft.table)?;
        land(granted, &[draft], transaction, Outcome::Done).await
    }
}

/// The node that the native entity gets, and its stub. `None` if another step has made it.
async fn successor(
    granted: &Granted<'_>,
    address: &Address,
) -> Result<Option<(Node, Option<Stored<Stub>>)>> {
    let parent = address.parent().ok_or_else(|| address.missing())?;
    // A stub does not read as a namespace, nor a native entity as a stub.
    let home = granted.seen(&Key::<Namespace>::at(&parent)).ok().flatten();
    let home = home.ok_or_else(|| Error::bad_request(format!("{parent} was not adopted")))?;
    match granted.seen(&Key::<Stub>::at(address)) {
        Ok(None) => Ok(Some((Node::new(granted.new_id(), home.node.id, address.clone()), None))),
        Ok(Some(stub)) if stub.node.address == *address => {
            Ok(Some((stub.node.clone(), Some(stub))))
        }
        Ok(Some(other)) => {
            stubs::remove(granted, &other.node.address).await?;
            Err(Error::contended("A stub of another kind had the name"))
        }
        Err(_) => match granted.seen(&Key::<Node>::at(address))? {
            Some(other) if other.address != *address => Err(address.taken_by(other.address.kind)),
            _ => Ok(None),
        },
    }
}

/// All that the remote has below the mount and Serac has not, in order.
async fn not_native(
    granted: &Granted<'_>,
    remote: &Remote<'_>,
    mount: &Far,
) -> Result<Vec<Address>> {
    let (mut found, mut unlisted) = (BTreeSet::new(), vec![mount.clone()]);
    while let Some(far) = unlisted.pop() {
        let ours = granted.store().get(&Key::<Node>::at(&far.address)).await?;
        for kind in [Kind::Namespace, Kind::Table, Kind::View] {
            let names = remote.catalog.list(kind, &far.path()).await?;
            let theirs: Vec<_> = names.iter().map(|name| far.address.child(kind, name)).collect();
            if kind == Kind::Namespace {
                let fits = |it: &&Address| NamespacePath(it.path.clone()).check_imported().is_ok();
                unlisted.extend(theirs.iter().filter(fits).map(|it| far.at(it)));
            }
            found.extend(theirs);
            if let Some(ours) = &ours {
                natives(granted, ours, kind).await?.iter().for_each(|it| _ = found.remove(it));
            }
        }
    }
    Ok(found.into_iter().collect())
}

async fn own_properties(granted: &Granted<'_>, mount: &Mount) -> Result<Properties> {
    match mount.root.is_root() {
        true => Ok(Properties::new()),
        false => granted.connect(mount).await?.namespace(&mount.root).await,
    }
}

async fn natives(granted: &Granted<'_>, parent: &Node, kind: Kind) -> Result<Vec<Address>> {
    let listing = Listing::Children { parent: parent.id, kind };
    let names = granted.store().list(listing, None, None).await?.names;
    Ok(names.iter().map(|name| parent.address.child(kind, name)).collect())
}

async fn set_adoption(
    granted: &Granted<'_>,
    seen: &Stored<Namespace>,
    mount: Mount,
    adoption: Option<Adoption>,
) -> Result<()> {
    let next =
        Namespace { mount: Some(Box::new(Mount { adoption, ..mount })), ..seen.value.clone() };
    granted.rewrite(seen.node.id, seen, &next, &seen.node.address).await
}

/// New tables get Serac's own folders, since the remote's may hold what Serac knows nothing of.
fn kept(theirs: &Properties) -> Result<Properties> {
    let mut kept = theirs.clone();
    kept.retain(|key, _| key != LOCATION && properties::check_namespace_keys([key]).is_ok());
    properties::check_storable(&kept).map(|()| kept)
}
