//! Tables and views that were dropped and can still come back.

use serac_iceberg::{TableMetadata, ViewMetadata};
use serac_model::{
    Address, Dropped, Error, ErrorKind, Id, Job, Kind, Node, Privilege, Realm, Result, Table, Task,
};
use serac_protocol::{DroppedObject, DroppedObjects, PurgeState, Restored};
use serac_store::{DroppedName, Key, Keys, Link, Record, Series};

use crate::authz::{Caller, DroppedRef, action};
use crate::context::Context;
use crate::ops::paging::Paging;
use crate::ops::replay::reply_outcome;
use crate::ops::roles::grants::grant_actions;
use crate::tables::{Claimant, MetadataFile};

pub(super) fn dropped_object(dropped: &Dropped, realm: &Realm) -> DroppedObject {
    let Table { node, pointer } = &dropped.table;
    let purge_error = match realm.shares_files && dropped.purge.is_some() {
        true => Some(format!(
            "The realm was restored, and deletes no file until an operator runs: \
                 serac realm own-files {}",
            realm.name
        )),
        false => dropped.progress().and_then(|progress| progress.stopped.clone()),
    };
    DroppedObject {
        id: node.id,
        kind: node.address.kind,
        name: node.address.object_name(),
        metadata_location: pointer.metadata_location.clone(),
        dropped_by: dropped.dropper.clone(),
        dropped_at_ms: dropped.at,
        recoverable_until_ms: dropped.until,
        purge: match (&dropped.purge, dropped.progress(), &purge_error) {
            (None, ..) => PurgeState::None,
            (.., Some(_)) => PurgeState::Stopped,
            (_, None, None) => PurgeState::Scheduled,
            (_, Some(_), None) => PurgeState::Running,
        },
        purge_error,
        purge_leaves: dropped.progress().and_then(|progress| progress.left.describe()),
    }
}

impl Caller {
    /// Lists what can be undropped.
    ///
    /// A page shows only what the caller may list, so it can be short or empty and not the last.
    pub async fn list_dropped(&self, catalog: &str, paging: &Paging) -> Result<DroppedObjects> {
        let address = Address::catalog(catalog);
        let permit = self.find::<Node>(&address).await?.permit(action::LIST_DROPPED).await?;
        let (store, id) = (permit.store(), permit.target().id);
        let (names, next_page_token) =
            paging.slice(&store, &Series::dropped_in(id), &format!("dropped {id}")).await?;
        let keys: Vec<_> = names.iter().map(|name| Key::dropped(name.table)).collect();
        let addresses: Vec<&Address> = names.iter().map(|name| &name.address).collect();
        let lookup = self.look_up(&[&[&address], &addresses[..]].concat()).await?;

        let mut dropped = Vec::new();
        for each in store.get_all(keys).await? {
            let is_view = each.table.node.address.kind == Kind::View;
            let action = if is_view { action::VIEW_EXISTS } else { action::TABLE_EXISTS };
            // It may have come back and been dropped again, under another name.
            let listed = addresses.contains(&&each.table.node.address);
            let Some(target) = lookup.dropped(each)?.filter(|_| listed) else { continue };
            match target.permit(action).await {
                Ok(permit) => dropped.push(dropped_object(permit.target(), self.realm())),
                Err(error) if error.kind == ErrorKind::Forbidden => {}
                Err(error) => return Err(error),
            }
        }
        Ok(DroppedObjects { dropped, next_page_token })
    }

    /// Brings back what was dropped as `from`, or the one of those with this `id`, as `to`.
    pub async fn undrop(&self, from: &Address, id: Option<Id>, to: &Address) -> Result<Restored> {
        if to != from {
            to.object_name().check_new()?;
        }
        let by_id = |id| DroppedRef::Id { catalog: from.catalog.clone(), id };
        let which = id.map_or_else(|| DroppedRef::Latest(from.clone()), by_id);
        let action =
            if from.kind == Kind::View { action::UNDROP_VIEW } else { action::UNDROP_TABLE };
        self.retrying(|| async {
            let (lookup, source) = self.find_dropped(&which, &[to], Keys::default()).await?;
            let permit = source.permit_with(action, lookup.namespace_for(to)?).await?;
            let (seen, home) = permit.target();
            let Table { node, pointer } = &seen.table;
            if node.address != *from {
                return Err(from.missing());
            }
            if to != from {
                permit.refuse_if_external("rename")?;
            }
            check_recoverable(&permit, seen).await?;
            lookup.check_free(to)?;

            let mut table = seen.table.placed(home.node.id, to, permit.new_id(), permit.now());
            let node = &mut table.node;
            let policies: Vec<Id> = node.policies.values().map(|it| it.policy).collect();
            let live = permit.store().nodes(&policies).await?;
            node.policies.retain(|_, attachment| live.iter().any(|it| it.id == attachment.policy));
            // Deleting a role removes its links, and leaves its grants on what is dropped.
            let links: Vec<_> =
                node.grants.keys().map(|it| Link::target(*it, node.id).key()).collect();
            let links = permit.store().get_all(links).await?;
            node.grants.retain(|role, _| links.iter().any(|link| link.owner == *role));
            let reservation = Claimant::new(&permit, &table.node)
                .returning_to(&pointer.folders)
                .reserve(&[], &pointer.folders)
                .await?;
            // Another table's purge may have come and gone since. None can begin now.
            if let Err(error) = check_recoverable(&permit, seen).await {
                reservation.withdraw(&permit.store()).await;
                return Err(error);
            }

            let detail = format!("{from} as {to}");
            let mut transaction = permit.begin_on(&table, None, Some(seen.revision), detail)?;
            transaction.create(&table)?;
            transaction.remove(seen);
            transaction.delete(DroppedName::from(&seen.value).key());
            transaction
                .delete(Task::new(seen.until, Job::FinalizeDrop { table: table.node.id }).key());
            reservation.confirm(&mut transaction)?;
            let metadata_location = table.pointer.metadata_location;
            let reply = Restored { id: table.node.id, name: to.object_name(), metadata_location };
            permit.finish(transaction, reply_outcome(&reply)?).await.map(|()| reply)
        })
        .await
    }

    /// Takes away one of a role's grants on something dropped, or all of them, so that an
    /// undrop does not bring them back.
    pub async fn revoke_dropped(
        &self,
        which: &DroppedRef,
        role: &str,
        privilege: Option<Privilege>,
    ) -> Result<()> {
        let catalog = match which {
            DroppedRef::Latest(address) => &address.catalog,
            DroppedRef::Id { catalog, .. } => catalog,
        };
        self.retrying(|| async {
            let keys = Keys::from_iter([Key::catalog_role(catalog, role)]);
            let (lookup, target) = self.find_dropped(which, &[], keys).await?;
            let (_, action) = grant_actions(target.kind());
            let permit = target.permit_with(action, lookup.catalog_role(catalog, role)?).await?;
            let (seen, role) = permit.target();
            let mut dropped = seen.value.clone();
            let Node { id, address, grants, .. } = &mut dropped.table.node;
            let held = grants.remove(&role.id).unwrap_or_default();
            let left = privilege.map(|privilege| held.without(privilege)).unwrap_or_default();
            let what =
                format!("{} on dropped {address}", privilege.map_or("anything", Privilege::name));
            if left == held {
                return Err(ErrorKind::GrantNotFound
                    .because(format!("Catalog role {} has no grant of {what}", role.name)));
            }
            let mut transaction =
                permit.begin(*id, Some(seen.revision), format!("{what} from {}", role.name))?;
            if left.is_empty() {
                transaction.delete(Link::target(role.id, *id).key());
            } else {
                grants.insert(role.id, left);
            }
            transaction.replace(seen, &dropped)?;
            permit.store().write(transaction).await
        })
        .await
    }
}

async fn check_recoverable(context: &Context, dropped: &Dropped) -> Result<()> {
    let Table { node, pointer } = &dropped.table;
    let address = &node.address;
    if dropped.progress().is_some() {
        return Err(ErrorKind::CommitConflict.because(format!("The purge of {address} has begun")));
    }
    if dropped.until <= context.now() {
        let message = format!("The time in which {address} could be brought back has passed");
        return Err(Error { message, ..address.missing() });
    }
    // Its files may have been deleted by a client, or by the purge of a table that shared them.
    match address.kind {
        Kind::View => {
            MetadataFile::<ViewMetadata>::read(context, &pointer.metadata_location).await.map(drop)
        }
        _ => {
            MetadataFile::<TableMetadata>::read(context, &pointer.metadata_location).await.map(drop)
        }
    }
}
