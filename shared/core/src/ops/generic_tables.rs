//! Generic tables: a record of a table in another format. Serac never touches its files.

use serac_model::{Address, Error, GenericTable, Kind, Location, Result, Switch, properties};
use serac_protocol::GenericTableDefinition;
use serac_store::Stored;

use super::free_text::check_text;
use super::paging::{NamePage, Paging};
use crate::authz::action::{self, Action, Mode};
use crate::authz::{Caller, Permit};
use crate::links;
use crate::tables::Claimant;

impl Caller {
    pub async fn list_generic_tables(&self, parent: &Address, paging: &Paging) -> Result<NamePage> {
        let listing = self.list_page(parent, Kind::GenericTable, action::LIST_TABLES, paging);
        let (permit, listed) = listing.await?;
        permit.require_on(Switch::GenericTables).map(|()| listed)
    }

    pub async fn load_generic_table(&self, address: &Address) -> Result<GenericTableDefinition> {
        let permit = self.permit_on_generic_table(address, action::LOAD_TABLE).await?;
        Ok(permit.into_target().value.into())
    }

    pub async fn create_generic_table(
        &self,
        address: &Address,
        definition: &GenericTableDefinition,
    ) -> Result<()> {
        address.object_name().check_new()?;
        check_definition(definition)?;
        self.retrying(|| async {
            let lookup = self.look_up(&[address]).await?;
            let permit = lookup.namespace_for(address)?.permit(action::CREATE_TABLE_DIRECT).await?;
            permit.require_on(Switch::GenericTables)?;
            lookup.check_free(address)?;

            // Any text will do as a location. It keeps other tables out only where the caller
            // could have put an Iceberg table, or anyone could block a folder of someone else's.
            let GenericTableDefinition { format, base_location, doc, properties, .. } =
                definition.clone();
            let folder = base_location.as_deref().and_then(|it| Location::parse_folder(it).ok());
            let may_own = |it: &Location| permit.rules().and_then(|own| own.check(it)).is_ok();
            let folders = folder.into_iter().filter(may_own).collect();
            let node = permit.new_node(address);
            let table = GenericTable { node, format, base_location, doc, properties, folders };

            let mut transaction = permit.begin_at(&table.node, None, address)?;
            transaction.create(&table)?;
            let reservation =
                Claimant::new(&permit, &table.node).reserve(&[], &table.folders).await?;
            reservation.write(&permit.store(), transaction).await
        })
        .await
    }

    pub async fn drop_generic_table(&self, address: &Address) -> Result<()> {
        self.retrying(|| async {
            let action = action::DROP_TABLE_WITHOUT_PURGE;
            let permit = self.permit_on_generic_table(address, action).await?;
            permit.check_unprotected("drop", address)?;
            let seen = permit.target();
            let mut transaction = permit.begin_at(&seen.node, Some(seen.revision), address)?;
            transaction.destroy(seen);
            let reservation =
                Claimant::new(&permit, &seen.node).reserve(&seen.folders, &[]).await?;
            reservation.write(&permit.store(), transaction).await?;
            links::forget_node(&permit.store(), &seen.node).await;
            Ok(())
        })
        .await
    }

    async fn permit_on_generic_table<M: Mode>(
        &self,
        address: &Address,
        action: Action<M>,
    ) -> Result<Permit<Stored<GenericTable>, M>> {
        let permit = self.find(address).await?.permit(action).await?;
        permit.reader().require_on(Switch::GenericTables).map(|()| permit)
    }
}

fn check_definition(table: &GenericTableDefinition) -> Result<()> {
    if table.format.trim().is_empty() {
        return Err(Error::illegal("A generic table's format must not be empty"));
    }
    check_text("format", Some(&table.format))?;
    check_text("base-location", table.base_location.as_deref())?;
    check_text("doc", table.doc.as_deref())?;
    properties::check_content_keys(table.properties.keys())?;
    properties::check_storable(&table.properties)
}
