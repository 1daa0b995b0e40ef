//! Generic tables: a record of a table in another format. Serac never touches its files.

use serac_model::{
    Address, Error, GenericTable, Kind, Location, Properties, Result, Switch, is_client_setting,
    properties,
};
use serac_store::{Keys, Stored};
use serde::{Deserialize, Serialize};

use super::check_text;
use crate::content::claims::Claimant;
use crate::content::links;
use crate::gate::Permit;
use crate::gate::action::{self, Action};
use crate::{Call, Listed, Paging};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct GenericTableDefinition {
    pub name: String,
    pub format: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_location: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doc: Option<String>,
    #[serde(default)]
    pub properties: Properties,
}

impl Call {
    pub async fn list_generic_tables(&self, parent: &Address, paging: &Paging) -> Result<Listed> {
        let listing = self.permit_page(parent, Kind::GenericTable, action::LIST_TABLES, paging);
        let (permit, listed) = listing.await?;
        permit.require_on(Switch::GenericTables).map(|()| listed)
    }

    pub async fn load_generic_table(&self, address: &Address) -> Result<GenericTableDefinition> {
        Ok(self.permit_on_generic_table(address, action::LOAD_TABLE).await?.target.value.into())
    }

    pub async fn create_generic_table(
        &self,
        address: &Address,
        definition: &GenericTableDefinition,
    ) -> Result<()> {
        address.object_name().check_new()?;
        definition.check()?;
        self.retrying(|| async {
            let lookup = self.look_up(&[address], Keys::default()).await?;
            let permit = lookup.home_of(address)?.permit(action::CREATE_TABLE_DIRECT).await?;
            permit.require_on(Switch::GenericTables)?;
            lookup.check_free(address)?;

            // Any text will do as a location. It keeps other tables out only where the caller
            // could have put an Iceberg table, or anyone could block a folder of someone else's.
            let GenericTableDefinition { format, base_location, doc, properties, .. } =
                definition.clone();
            let folder = base_location.as_deref().and_then(|it| Location::parse_folder(it).ok());
            let may_own = |it: &Location| permit.boundary().and_then(|own| own.check(it)).is_ok();
            let folders = folder.into_iter().filter(may_own).collect();
            let node = permit.new_node(address);
            let table = GenericTable { node, format, base_location, doc, properties, folders };

            let mut transaction = permit.begin(table.node.id, None, address)?;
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
            let seen = &permit.target;
            let mut transaction = permit.begin(seen.node.id, Some(seen.revision), address)?;
            transaction.destroy(seen);
            let reservation =
                Claimant::new(&permit, &seen.node).reserve(&seen.folders, &[]).await?;
            reservation.write(&permit.store(), transaction).await?;
            links::forget_node(&permit.store(), &seen.node).await;
            Ok(())
        })
        .await
    }

    async fn permit_on_generic_table(
        &self,
        address: &Address,
        action: Action,
    ) -> Result<Permit<'_, Stored<GenericTable>>> {
        let permit = self.find(address).await?.permit(action).await?;
        permit.require_on(Switch::GenericTables).map(|()| permit)
    }
}

impl GenericTableDefinition {
    fn check(&self) -> Result<()> {
        if self.format.trim().is_empty() {
            return Err(Error::illegal("A generic table's format must not be empty"));
        }
        check_text("format", Some(&self.format))?;
        check_text("base-location", self.base_location.as_deref())?;
        check_text("doc", self.doc.as_deref())?;
        properties::check_content_keys(self.properties.keys())?;
        properties::check_storable(&self.properties)
    }
}

impl From<GenericTable> for GenericTableDefinition {
    fn from(table: GenericTable) -> Self {
        let GenericTable { node, format, base_location, doc, mut properties, .. } = table;
        properties.retain(|key, _| !is_client_setting(key));
        Self { name: node.address.name().to_owned(), format, base_location, doc, properties }
    }
}
