//! The tools that an operator can turn on. None of them deletes data or changes a grant.

use schemars::JsonSchema;
use serac_core::Caller;
use serac_iceberg::{TableChange, TableUpdate};
use serac_model::{Address, Kind, NamespacePath, Properties, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ObjectArguments, Tool};

/// Creates a namespace. Its parent must exist.
#[derive(Deserialize, JsonSchema)]
pub struct CreateNamespace {
    catalog: String,
    /// The new namespace's levels, outermost first.
    namespace: Vec<String>,
    #[serde(default)]
    properties: Properties,
}

impl Tool for CreateNamespace {
    async fn run(self, caller: &Caller) -> Result<Value> {
        let address = Address::namespace(&self.catalog, &NamespacePath(self.namespace));
        let created = caller.create_namespace(&address, &self.properties).await?;
        let location = created.properties.get("location");
        Ok(json!({ "namespace": created.namespace, "location": location }))
    }
}

/// Sets and removes properties of a table, such as its comment, in one commit.
#[derive(Deserialize, JsonSchema)]
pub struct SetTableProperties {
    #[serde(flatten)]
    table: ObjectArguments,
    #[serde(default)]
    set: Properties,
    #[serde(default)]
    remove: Vec<String>,
}

impl Tool for SetTableProperties {
    async fn run(self, caller: &Caller) -> Result<Value> {
        let mut change = TableChange::default();
        if !self.remove.is_empty() {
            change.updates.push(TableUpdate::RemoveProperties { removals: self.remove });
        }
        if !self.set.is_empty() {
            let updates = self.set.into_iter().collect();
            change.updates.push(TableUpdate::SetProperties { updates });
        }
        let committed = caller.commit_table(&self.table.address(Kind::Table), &change).await?;
        Ok(json!({ "metadata_location": committed.metadata_location }))
    }
}

/// Drops a table and leaves its files. Until the time that list_dropped shows, undrop_table brings
/// it back. It refuses a table that another catalog owns.
#[derive(Deserialize, JsonSchema)]
pub struct DropTable {
    #[serde(flatten)]
    table: ObjectArguments,
}

impl Tool for DropTable {
    async fn run(self, caller: &Caller) -> Result<Value> {
        caller.drop_native_table(&self.table.address(Kind::Table)).await?;
        Ok(json!({ "dropped": true }))
    }
}

/// Brings back the table that was last dropped under this name, with its grants and policies.
#[derive(Deserialize, JsonSchema)]
pub struct UndropTable {
    #[serde(flatten)]
    table: ObjectArguments,
}

impl Tool for UndropTable {
    async fn run(self, caller: &Caller) -> Result<Value> {
        let address = self.table.address(Kind::Table);
        let restored = caller.undrop(&address, None, &address).await?;
        Ok(json!({ "metadata_location": restored.metadata_location }))
    }
}
