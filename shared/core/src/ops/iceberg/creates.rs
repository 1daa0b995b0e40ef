//! Tables that are created or registered.

use serac_iceberg::{
    NewTable, PartitionSpec, Properties, Schema, SortOrder, TableChange, TableMetadata,
};
use serac_model::{
    Address, Error, Kind, Location, Millis, Namespace, Node, Result, Table, is_client_setting,
    properties,
};
use serac_store::{Key, Keys, Stored, Transaction};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Delegation, Loaded, LoadedTable, Snapshots, StorageAccess, check_internal, forwarded};

use crate::Caller;
use crate::content::commit::{PendingCommit, land};
use crate::content::layout::{LocationRules, TableLocations, check_client_may_place};
use crate::content::metadata::{Metadata, refusal};
use crate::gate::{Granted, Lookup, Permit, Target, action};

#[derive(Clone)]
pub struct TableDefinition {
    pub schema: Schema,
    pub partition_spec: Option<PartitionSpec>,
    pub write_order: Option<SortOrder>,
    pub location: Option<String>,
    pub properties: Properties,
}

pub struct Registration {
    pub metadata_location: String,
    pub overwrite: bool,
}

/// All that the server decides about a new table's metadata.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Choices {
    uuid: Uuid,
    now: Millis,
    default_location: Location,
}

impl Choices {
    pub fn new(
        permit: &Permit<'_, Stored<Namespace>>,
        address: &Address,
        staged_at: Option<Location>,
    ) -> Result<Self> {
        let fresh = || TableLocations::default_location(permit, &permit.target, address.name());
        let default_location = staged_at.map_or_else(fresh, Ok)?;
        Ok(Self { uuid: permit.new_uuid(), now: permit.now(), default_location })
    }
}

impl<'c> Lookup<'c> {
    /// The namespace in which `address` is to be made.
    pub(crate) fn home_of(&self, address: &Address) -> Result<Target<'c, Stored<Namespace>>> {
        let parent = address.parent().filter(|parent| parent.kind == Kind::Namespace);
        let parent = parent.ok_or_else(|| Error::illegal("A namespace is required"))?;
        self.check_native(&parent).and_then(|()| self.find(&parent))
    }

    pub(crate) fn check_free(&self, address: &Address) -> Result<()> {
        self.holder_of(address)?.map_or(Ok(()), |holder| Err(address.taken_by(holder)))
    }
}

impl Permit<'_, Stored<Namespace>> {
    pub(crate) fn new_node(&self, address: &Address) -> Node {
        Node::new(self.new_id(), self.target.node.id, address.clone())
    }

    pub(crate) fn rules(&self) -> Result<LocationRules> {
        LocationRules::of_namespace(self, &self.target)
    }

    pub(super) fn location_or_default(
        &self,
        address: &Address,
        given: Option<&str>,
    ) -> Result<String> {
        let default = || TableLocations::default_location(self, &self.target, address.name());
        given.map_or_else(default, Location::parse_folder).map(|location| location.to_string())
    }
}

impl Caller {
    pub async fn create_table(
        &self,
        address: &Address,
        definition: &TableDefinition,
        delegation: Delegation,
    ) -> Result<LoadedTable> {
        check_new(address, &definition.properties)?;
        let created = self.retrying(|| async {
            let lookup = self.look_up(&[address], Keys::default()).await?;
            if let Some(home) = lookup.remote_home(address)? {
                return Box::pin(forwarded::creates::create_table(
                    home, address, definition, delegation,
                ))
                .await;
            }
            lookup.check_not_visibly_taken(address).await?;
            let home = lookup.home_of(address)?;
            let permit = home.permit_widest(action::CREATE, delegation.is_wanted()).await?;
            check_internal(&permit, "create table")?;
            lookup.check_free(address)?;
            let metadata =
                first_metadata(&permit, definition, &Choices::new(&permit, address, None)?)?;
            let pending =
                PendingCommit::create(&permit, permit.new_node(address), metadata, permit.rules()?);
            let pending = pending.await?;
            land_with_access(&permit, creation(&permit, &pending)?, pending, delegation).await
        });
        self.or_replay_with_access(address, created.await, delegation).await
    }

    pub async fn register_table(
        &self,
        address: &Address,
        registration: &Registration,
        delegation: Delegation,
    ) -> Result<LoadedTable> {
        let file = Location::parse_metadata_file(&registration.metadata_location)?;
        let registered = self.retrying(|| async {
            let lookup = self.look_up(&[address], Keys::default()).await?;
            if let Some(home) = lookup.remote_home(address)? {
                address.object_name().check_new()?;
                return Box::pin(forwarded::creates::register_table(
                    home,
                    address,
                    registration,
                    delegation,
                ))
                .await;
            }
            if registration.overwrite && lookup.holder_of(address)? == Some(Kind::Table) {
                return overwrite(lookup.find(address)?, &file, delegation).await;
            }
            address.object_name().check_new()?;
            let home = lookup.home_of(address)?;
            if registration.overwrite {
                lookup.check_free(address)?;
            }
            let permit = home.permit_widest(action::REGISTER, delegation.is_wanted()).await?;
            if registration.overwrite {
                check_internal(&permit, "overwrite a table")?;
            }
            lookup.check_free(address)?;
            let pending = PendingCommit::register(
                &permit,
                permit.new_node(address),
                None,
                &file,
                permit.rules()?,
            );
            let pending = pending.await?;
            land_with_access(&permit, creation(&permit, &pending)?, pending, delegation).await
        });
        self.or_replay_with_access(address, registered.await, delegation).await
    }

    async fn or_replay_with_access(
        &self,
        address: &Address,
        result: Result<LoadedTable>,
        delegation: Delegation,
    ) -> Result<LoadedTable> {
        let Err(error) = result else { return result };
        let (id, loaded) = self.replay::<TableMetadata>(address, error).await?;
        // Credentials are never recorded, and new ones depend on what the caller may do now.
        let access = async {
            let target = self.find::<Table>(address).await.ok()?;
            let permit = target.permit_widest(action::LOAD, delegation.is_wanted()).await.ok()?;
            let table = Some(&permit.target).filter(|table| table.node.id == id)?;
            StorageAccess::to_table(&permit, table, delegation).await.ok()
        };
        let access = access.await.unwrap_or_else(StorageAccess::none);
        Ok(LoadedTable::new(loaded, access, Snapshots::All))
    }
}

async fn overwrite(
    target: Target<'_, Stored<Table>>,
    file: &Location,
    delegation: Delegation,
) -> Result<LoadedTable> {
    let permit = target.permit_widest(action::OVERWRITE, delegation.is_wanted()).await?;
    check_internal(&permit, "overwrite a table")?;
    let seen = &permit.target;
    let rules = namespace_wide_rules(&permit, seen)?;
    let pending =
        PendingCommit::register(&permit, seen.node.clone(), Some(&seen.pointer), file, rules)
            .await?;
    let mut transaction = pending.begin(&permit, Some(seen.revision))?;
    transaction.swap(seen, &pending.table.pointer)?;
    land_with_access(&permit, transaction, pending, delegation).await
}

/// The table's own folders, and the rest of its namespace's.
pub(super) fn namespace_wide_rules(granted: &Granted<'_>, table: &Table) -> Result<LocationRules> {
    let address = &table.node.address;
    let home = address.parent().map(|parent| granted.seen(&Key::<Namespace>::at(&parent)));
    let home = home.transpose()?.flatten().ok_or_else(|| address.missing())?;
    Ok(LocationRules::of_namespace(granted, &home)?.with_own(&table.pointer.folders))
}

pub(super) fn check_new(address: &Address, given: &Properties) -> Result<()> {
    address.object_name().check_new()?;
    properties::check_content_keys(given.keys())
}

pub(crate) fn creation<M: Metadata>(
    granted: &Granted<'_>,
    pending: &PendingCommit<M>,
) -> Result<Transaction> {
    let mut transaction = pending.begin(granted, None)?;
    transaction.create(&pending.table)?;
    transaction.delete(Key::staging(granted.principal().id, &pending.table.node.address));
    Ok(transaction)
}

/// Vends before it writes, so that a failure to vend leaves no table behind.
async fn land_with_access<T>(
    permit: &Permit<'_, T>,
    transaction: Transaction,
    pending: PendingCommit<TableMetadata>,
    delegation: Delegation,
) -> Result<LoadedTable> {
    let access = match StorageAccess::to_table(permit, &pending.table, delegation).await {
        Ok(access) => access,
        Err(error) => {
            pending.withdraw(permit).await;
            return Err(error);
        }
    };
    land(permit, std::slice::from_ref(&pending), transaction, pending.outcome()).await?;
    Ok(LoadedTable::new(Loaded::after_change(permit, &pending.file), access, Snapshots::All))
}

pub(super) fn first_metadata(
    granted: &Granted<'_>,
    definition: &TableDefinition,
    choices: &Choices,
) -> Result<TableMetadata> {
    let TableDefinition { schema, partition_spec, write_order, location, properties } =
        definition.clone();
    check_client_may_place(granted, location.is_some(), properties.keys())?;
    let location =
        location.as_deref().map_or(Ok(choices.default_location.clone()), Location::parse_folder)?;
    let mut properties = with_catalog_properties(granted, properties, "table")?;
    let now = jiff::Timestamp::from_millisecond(choices.now.0).unwrap_or_default();
    properties.entry("created-at".to_owned()).or_insert(now.to_string());
    let table = NewTable {
        schema,
        partition_spec,
        write_order,
        location: location.to_string(),
        properties,
    };
    TableMetadata::create(table, choices.uuid, choices.now.0).map_err(refusal)
}

/// The catalog's defaults fill gaps in `given`, and its overrides win over it.
pub(super) fn with_catalog_properties(
    granted: &Granted<'_>,
    given: Properties,
    kind: &str,
) -> Result<Properties> {
    let mut properties = catalog_properties(granted, &format!("{kind}-default."))?;
    properties.extend(given);
    properties.extend(catalog_properties(granted, &format!("{kind}-override."))?);
    Ok(properties)
}

/// The same for the commit of a staged create, which need not repeat what the stage returned.
pub(super) fn change_with_catalog_properties(
    granted: &Granted<'_>,
    change: &TableChange,
) -> Result<TableChange> {
    let defaults = catalog_properties(granted, "table-default.")?;
    let overrides = catalog_properties(granted, "table-override.")?;
    change.with_properties(defaults, overrides).map_err(refusal)
}

/// Those that start with `prefix`, without it.
fn catalog_properties(granted: &Granted<'_>, prefix: &str) -> Result<Properties> {
    let found: Properties = (granted.catalog()?.properties.iter())
        .filter_map(|(key, value)| Some((key.strip_prefix(prefix)?.to_owned(), value.clone())))
        // A catalog cannot gain these, but may have had them since before that rule.
        .filter(|(key, _)| !is_client_setting(key))
        .collect();
    properties::check_unreserved(found.keys()).map(|()| found)
}
