//! Requests as JSON, for a catalog that passes them on. Only what was understood goes out.

use serde::ser::{Error, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::{
    NewTable, NewView, Properties, TableChange, TableRequirement, TableUpdate, ViewChange,
    ViewRequirement, ViewUpdate,
    json::{Object, Part},
};

impl NewTable {
    /// The JSON body of the create request. An empty `location` is left out.
    pub fn to_request(&self, name: &str, staged: bool) -> String {
        let mut request = definition(name, &self.location, &self.properties);
        request.set("stage-create", staged);
        request.set_raw("schema", self.schema.json().into());
        if let Some(spec) = &self.partition_spec {
            request.set_raw("partition-spec", spec.json().into());
        }
        if let Some(order) = &self.write_order {
            request.set_raw("write-order", order.json().into());
        }
        request.into_text().into()
    }
}

impl NewView {
    /// The JSON body of the create request. An empty `location` is left out.
    pub fn to_request(&self, name: &str) -> String {
        let mut request = definition(name, &self.location, &self.properties);
        request.set_raw("schema", self.schema.json().into());
        request.set_raw("view-version", self.version.json().into());
        request.into_text().into()
    }
}

impl TableChange {
    pub fn to_request(&self, identifier: Value) -> String {
        let requirements = self.requirements.iter().map(table_requirement).collect();
        commit(identifier, requirements, self.updates.iter().map(table_update).collect())
    }
}

impl ViewChange {
    pub fn to_request(&self, identifier: Value) -> String {
        let requirements = json!(self.requirements);
        commit(identifier, requirements, self.updates.iter().map(view_update).collect())
    }
}

impl<H> Serialize for Part<H> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        verbatim(self.json(), out)
    }
}

impl Serialize for TableUpdate {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        verbatim(&table_update(self), out)
    }
}

impl Serialize for ViewUpdate {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        verbatim(&view_update(self), out)
    }
}

impl Serialize for TableRequirement {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        table_requirement(self).serialize(out)
    }
}

impl Serialize for ViewRequirement {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self::AssertViewUuid { uuid } = self;
        json!({ "type": "assert-view-uuid", "uuid": uuid }).serialize(out)
    }
}

fn verbatim<S: Serializer>(json: &str, out: S) -> Result<S::Ok, S::Error> {
    serde_json::from_str::<&RawValue>(json).map_err(S::Error::custom)?.serialize(out)
}

fn definition(name: &str, location: &str, properties: &Properties) -> Object<'static> {
    let mut request = Object::empty();
    request.set("name", name);
    request.set_or_remove("location", Some(location).filter(|it| !it.is_empty()));
    request.set("properties", json!(properties));
    request
}

fn commit(identifier: Value, requirements: Value, updates: Vec<String>) -> String {
    let updates = updates.join(",");
    format!(r#"{{"identifier":{identifier},"requirements":{requirements},"updates":[{updates}]}}"#)
}

fn table_requirement(requirement: &TableRequirement) -> Value {
    use TableRequirement::*;
    let number = |key: &str, id: &i32| json!({ "type": format!("assert-{key}"), key: id });
    match requirement {
        AssertCreate => json!({ "type": "assert-create" }),
        AssertTableUuid { uuid } => json!({ "type": "assert-table-uuid", "uuid": uuid }),
        AssertRefSnapshotId { name, snapshot_id } => {
            json!({ "type": "assert-ref-snapshot-id", "ref": name, "snapshot-id": snapshot_id })
        }
        AssertLastAssignedFieldId(id) => number("last-assigned-field-id", id),
        AssertCurrentSchemaId(id) => number("current-schema-id", id),
        AssertLastAssignedPartitionId(id) => number("last-assigned-partition-id", id),
        AssertDefaultSpecId(id) => number("default-spec-id", id),
        AssertDefaultSortOrderId(id) => number("default-sort-order-id", id),
    }
}

fn table_update(update: &TableUpdate) -> String {
    use TableUpdate::*;
    let mut out = Object::empty();
    out.set("action", update.action());
    match update {
        AssignUuid { uuid } => out.set("uuid", uuid.as_str()),
        UpgradeFormatVersion { format_version } => out.set("format-version", *format_version),
        AddSchema { schema } => out.set_raw("schema", schema.json().into()),
        SetCurrentSchema { schema_id } => out.set("schema-id", *schema_id),
        AddSpec { spec } => out.set_raw("spec", spec.json().into()),
        SetDefaultSpec { spec_id } => out.set("spec-id", *spec_id),
        AddSortOrder { sort_order } => out.set_raw("sort-order", sort_order.json().into()),
        SetDefaultSortOrder { sort_order_id } => out.set("sort-order-id", *sort_order_id),
        AddSnapshot { snapshot } => out.set_raw("snapshot", snapshot.json().into()),
        SetSnapshotRef { ref_name, reference } => {
            out.set("ref-name", ref_name.as_str());
            reference.write(&mut out);
        }
        RemoveSnapshots { snapshot_ids } => out.set("snapshot-ids", snapshot_ids.as_slice()),
        RemoveSnapshotRef { ref_name } => out.set("ref-name", ref_name.as_str()),
        SetLocation { location } => out.set("location", location.as_str()),
        SetProperties { updates } => out.set("updates", json!(updates)),
        RemoveProperties { removals } => out.set("removals", removals.as_slice()),
        SetStatistics { statistics } => {
            // Servers before Iceberg 1.8 insist on it.
            out.set("snapshot-id", statistics.snapshot_id);
            out.set_raw("statistics", statistics.json().into());
        }
        RemoveStatistics { snapshot_id } | RemovePartitionStatistics { snapshot_id } => {
            out.set("snapshot-id", *snapshot_id);
        }
        SetPartitionStatistics { partition_statistics: file } => {
            out.set_raw("partition-statistics", file.json().into());
        }
        RemovePartitionSpecs { spec_ids } => out.set("spec-ids", spec_ids.as_slice()),
        RemoveSchemas { schema_ids } => out.set("schema-ids", schema_ids.as_slice()),
        AddEncryptionKey { encryption_key: key } => {
            out.set_raw("encryption-key", key.json().into())
        }
        RemoveEncryptionKey { key_id } => out.set("key-id", key_id.as_str()),
    }
    out.into_text().into()
}

fn view_update(update: &ViewUpdate) -> String {
    use ViewUpdate::*;
    let mut out = Object::empty();
    out.set("action", update.action());
    match update {
        AssignUuid { uuid } => out.set("uuid", uuid.as_str()),
        UpgradeFormatVersion { format_version } => out.set("format-version", *format_version),
        AddSchema { schema } => out.set_raw("schema", schema.json().into()),
        SetLocation { location } => out.set("location", location.as_str()),
        SetProperties { updates } => out.set("updates", json!(updates)),
        RemoveProperties { removals } => out.set("removals", removals.as_slice()),
        AddViewVersion { view_version } => out.set_raw("view-version", view_version.json().into()),
        SetCurrentViewVersion { view_version_id } => out.set("view-version-id", *view_version_id),
    }
    out.into_text().into()
}
