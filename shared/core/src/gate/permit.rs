//! Proof that the authorizer said yes, and the only way to the store and to storage.

use std::ops::Deref;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use serac_model::{
    AddedSnapshot, Address, AllowedLocation, Catalog, Change, ChangedTable, Error, ErrorKind, Id,
    Location, Millis, Outcome, Principal, Result, Switch, Table, Warehouse,
};
use serac_platform::Deadline;
use serac_protocol::{CheckStep, SignRequest, Signed};
use serac_storage::{Access, Credential, MetadataFiles, Scope};
use serac_store::{Key, Keys, Record, Revision, Store, Stored, Transaction};

use super::action::{self, Action, Delegable};
use super::{Caller, Lookup, MountPoint, Target, audit};
use crate::content::cache::MetadataCache;

/// Leave to act on `target`.
pub(crate) struct Permit<'c, T> {
    pub target: T,
    /// Present if the caller asked for the table's files too, and may have them.
    pub data: Option<DataPermit<'c>>,
    granted: Granted<'c>,
}

/// What every permit lends.
#[derive(Clone)]
pub(crate) struct Granted<'c> {
    pub(super) lookup: Lookup<'c>,
    pub(super) action: Action,
}

/// Leave to hand the caller access to a table's files.
pub(crate) struct DataPermit<'c> {
    granted: Granted<'c>,
    access: Access,
}

impl<'c, T> Deref for Permit<'c, T> {
    type Target = Granted<'c>;

    fn deref(&self) -> &Granted<'c> {
        &self.granted
    }
}

impl<'c, T> Permit<'c, T> {
    /// The same leave, once the target is known better.
    pub fn with_target<U>(self, target: U) -> Permit<'c, U> {
        Permit { target, data: self.data, granted: self.granted }
    }
}

impl<'c, T> Target<'c, T> {
    pub async fn permit(self, action: Action) -> Result<Permit<'c, T>> {
        self.permit_all(action, &[]).await
    }

    /// For deciding what to show beside the action that a permit is for.
    pub async fn allows(&self, action: Action) -> Result<bool> {
        self.lookup.allows(action, &self.resource).await
    }

    pub async fn permit_all(self, action: Action, others: &[Action]) -> Result<Permit<'c, T>> {
        for action in [action].iter().chain(others) {
            self.lookup.authorize(*action, &self.resource, None).await?;
        }
        Ok(self.grant(action, None))
    }

    /// For an action on two entities. The permit's target is the pair.
    pub async fn permit_with<U>(
        self,
        action: Action,
        second: Target<'c, U>,
    ) -> Result<Permit<'c, (T, U)>> {
        self.lookup.authorize(action, &self.resource, Some(&second.resource)).await?;
        let Self { lookup, entity, resource } = self;
        Ok(Target { lookup, entity: (entity, second.entity), resource }.grant(action, None))
    }

    /// The widest form of the action that the caller may have, down to the plain one.
    pub async fn permit_widest(self, forms: Delegable, wants_data: bool) -> Result<Permit<'c, T>> {
        if wants_data {
            match self.data_access(forms).await {
                Ok(access) => return Ok(self.grant(forms.plain, Some(access))),
                Err(error) if error.kind == ErrorKind::Forbidden => {}
                Err(error) => return Err(error),
            }
        }
        self.permit(forms.plain).await
    }

    /// For a call that is about nothing but the table's files.
    pub async fn permit_data(self, forms: Delegable) -> Result<(T, DataPermit<'c>)> {
        let access = self.data_access(forms).await?;
        let granted = Granted { lookup: self.lookup, action: forms.plain };
        Ok((self.entity, DataPermit { granted, access }))
    }

    async fn data_access(&self, forms: Delegable) -> Result<Access> {
        let write = self.lookup.authorize(forms.write, &self.resource, None).await;
        match (write, forms.read) {
            (Ok(()), _) => Ok(Access::ReadWrite),
            (Err(error), Some(read)) if error.kind == ErrorKind::Forbidden => {
                self.lookup.authorize(read, &self.resource, None).await.map(|()| Access::Read)
            }
            (Err(error), _) => Err(error),
        }
    }

    pub(super) fn grant(self, action: Action, access: Option<Access>) -> Permit<'c, T> {
        let granted = Granted { lookup: self.lookup, action };
        let data = access.map(|access| DataPermit { granted: granted.clone(), access });
        Permit { target: self.entity, data, granted }
    }
}

impl<'c> Target<'c, Stored<Principal>> {
    /// A principal needs no privilege to rotate its own secret. A provider's token is not
    /// enough, or its holder could gain a secret that outlasts the provider's say.
    pub async fn permit_rotation(self) -> Result<Permit<'c, Stored<Principal>>> {
        if self.entity.id == self.lookup.read.principal.id && self.lookup.caller.identity.is_own() {
            return Ok(self.grant(action::ROTATE_CREDENTIALS, None));
        }
        self.permit(action::ROTATE_CREDENTIALS).await
    }
}

impl Caller {
    /// Leave to send again what an earlier, permitted request with the same key was sent.
    /// A refusal here would tell the client that a change which landed had not.
    pub(crate) async fn permit_replay(&self, catalog: &str) -> Result<Granted<'_>> {
        self.answered.get().ok_or_else(|| Error::internal("There is no answer to replay"))?;
        let lookup = self.look_up(&[&Address::catalog(catalog)], Keys::default()).await?;
        Ok(Granted { lookup, action: action::LOAD_TABLE })
    }
}

impl Lookup<'_> {
    pub fn is_on(&self, switch: Switch) -> bool {
        let catalog = self.read.catalog.as_ref();
        let own = catalog.and_then(|catalog| switch.value_in(&catalog.properties));
        own.unwrap_or_else(|| self.caller.realm.is_on(switch))
    }
}

impl<'c> Granted<'c> {
    pub fn caller(&self) -> &'c Caller {
        self.lookup.caller
    }

    pub fn principal(&self) -> &Principal {
        &self.lookup.read.principal
    }

    /// The principal roles that the caller's token may use.
    pub fn active_roles(&self) -> impl Iterator<Item = (Id, &str)> {
        self.lookup.read.roles.iter().map(|(id, name)| (*id, name.as_str()))
    }

    pub fn now(&self) -> Millis {
        self.caller().platform().now()
    }

    pub fn new_id(&self) -> Id {
        self.caller().platform().new_id()
    }

    pub fn new_uuid(&self) -> uuid::Uuid {
        uuid::Builder::from_random_bytes(self.caller().platform().random()).into_uuid()
    }

    pub fn deadline(&self) -> Deadline {
        self.caller().options.deadline
    }

    pub fn is_on(&self, switch: Switch) -> bool {
        self.lookup.is_on(switch)
    }

    /// For a feature that can be switched off.
    pub fn require_on(&self, switch: Switch) -> Result<()> {
        let off =
            || ErrorKind::Unsupported.because(format!("Feature not enabled: {}", switch.name()));
        self.is_on(switch).then_some(()).ok_or_else(off)
    }

    pub fn store(&self) -> Store {
        self.caller().store()
    }

    /// An item from the request's batch read.
    pub fn seen<T: Record>(&self, key: &Key<T>) -> Result<Option<Stored<T>>> {
        self.lookup.read.batch.get(key)
    }

    pub fn catalog(&self) -> Result<&Stored<Catalog>> {
        let catalog = self.lookup.read.catalog.as_ref();
        catalog.ok_or_else(|| Error::internal("The request has no catalog"))
    }

    /// The mount at or above an address that the request has looked up.
    pub fn mount_above(&self, address: &Address) -> Option<&Arc<MountPoint>> {
        self.lookup.mount_above(address)
    }

    pub fn warehouse(&self) -> Result<Arc<Warehouse>> {
        let catalog = self.catalog()?;
        Warehouse::open(self.caller().realm.clone(), catalog.name(), &catalog.storage)
    }

    /// The same leave, for a step that history and events must not take for the action itself.
    pub fn recorded_as(&self, name: &'static str) -> Self {
        Self { lookup: self.lookup.clone(), action: Action { name, ..self.action } }
    }

    /// Starts a transaction that records this action in `entity`'s history.
    pub fn begin(
        &self,
        entity: Id,
        after: Option<Revision>,
        detail: impl ToString,
    ) -> Result<Transaction> {
        Transaction::new(self.new_id(), &self.change(entity, detail), after)
    }

    /// [`Self::begin`] for a change that leaves a table or view as `table`.
    pub fn begin_on(
        &self,
        table: &Table,
        added: Option<AddedSnapshot>,
        after: Option<Revision>,
        detail: impl ToString,
    ) -> Result<Transaction> {
        let change = self.change(table.node.id, detail);
        let change = Change { table: Some(ChangedTable::of(table, added)), ..change };
        Transaction::new(self.new_id(), &change, after)
    }

    fn change(&self, entity: Id, detail: impl ToString) -> Change {
        Change {
            entity,
            principal: self.principal().name.clone(),
            action: self.action.name.to_owned(),
            at: self.now(),
            detail: detail.to_string(),
            catalog: self.catalog().ok().map(|catalog| catalog.name().to_owned()),
            table: None,
            until: self.now() + self.caller().realm.history_retention(),
        }
    }

    /// Replaces one item, if it is still as it was `seen`, and records that in `entity`'s history.
    pub async fn rewrite<T: Record>(
        &self,
        entity: Id,
        seen: &Stored<T>,
        next: &T,
        detail: impl ToString,
    ) -> Result<()> {
        let mut transaction = self.begin(entity, Some(seen.revision), detail)?;
        transaction.replace(seen, next)?;
        self.store().write(transaction).await
    }

    /// Writes the request's effect, and with it the answer for a repeat of the request.
    pub async fn finish(&self, mut transaction: Transaction, outcome: Outcome) -> Result<()> {
        if let Some(answer) = self.caller().answer(outcome) {
            transaction.insert(&answer)?;
        }
        self.store().write(transaction).await
    }

    /// For a request that turned out to change nothing.
    pub async fn finish_unchanged(&self, outcome: Outcome) -> Result<()> {
        let Some(answer) = self.caller().answer(outcome) else { return Ok(()) };
        self.store().save(None, answer).await.map(drop)
    }

    pub fn metadata_cache(&self) -> &MetadataCache {
        &self.caller().serac.metadata
    }

    pub async fn read_file(
        &self,
        file: &AllowedLocation,
        max_bytes: usize,
    ) -> Result<Option<Bytes>> {
        self.caller().serac.storage.read(file, max_bytes, self.deadline()).boxed().await
    }

    pub async fn file_exists(&self, file: &AllowedLocation) -> Result<bool> {
        self.caller().serac.storage.exists(file, self.deadline()).boxed().await
    }

    pub async fn write_file(&self, file: &AllowedLocation, body: Bytes) -> Result<()> {
        self.caller().serac.storage.write(file, body, self.deadline()).boxed().await
    }

    pub async fn delete_file(&self, file: &AllowedLocation, deadline: Deadline) -> Result<()> {
        self.caller().serac.storage.delete(file, deadline).boxed().await
    }

    pub async fn has_files(&self, folder: &AllowedLocation) -> Result<bool> {
        self.caller().serac.storage.has_files(folder, self.deadline()).boxed().await
    }

    pub async fn check_storage(&self, base: &AllowedLocation) -> Vec<CheckStep> {
        self.caller().serac.storage.check(base, self.deadline()).boxed().await
    }
}

impl<'c> DataPermit<'c> {
    pub fn granted(&self) -> &Granted<'c> {
        &self.granted
    }

    pub fn access(&self) -> Access {
        self.access
    }

    pub async fn vend(
        &self,
        table: &Address,
        folders: &[Location],
        metadata_files: &MetadataFiles,
    ) -> Result<Option<Credential>> {
        let folders = self.admit(folders)?;
        let storage = &self.granted.caller().serac.storage;
        let scope = self.scope(table, &folders, metadata_files);
        let credential = storage.vend(&scope, self.granted.deadline()).boxed().await?;
        if let Some(credential) = &credential {
            audit::vended(self.granted.caller(), &scope, credential);
        }
        Ok(credential)
    }

    pub async fn sign(
        &self,
        table: &Address,
        folders: &[Location],
        metadata_files: &MetadataFiles,
        request: SignRequest,
    ) -> Result<Signed> {
        let folders = self.admit(folders)?;
        let storage = &self.granted.caller().serac.storage;
        storage
            .sign(&self.scope(table, &folders, metadata_files), request, self.granted.deadline())
            .boxed()
            .await
    }

    fn admit(&self, folders: &[Location]) -> Result<Vec<AllowedLocation>> {
        let warehouse = self.granted.warehouse()?;
        folders.iter().map(|folder| warehouse.admit(folder)).collect()
    }

    fn scope<'a>(
        &'a self,
        table: &'a Address,
        folders: &'a [AllowedLocation],
        metadata_files: &'a MetadataFiles,
    ) -> Scope<'a> {
        let Lookup { caller, read } = &self.granted.lookup;
        Scope {
            folders,
            access: self.access,
            metadata_files,
            principal: &read.principal.name,
            roles: read.roles.values().map(String::as_str).collect(),
            table,
            request_id: &caller.options.request_id,
        }
    }
}
