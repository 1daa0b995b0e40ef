//! Snapshots, and the branches and tags that name them.

use crate::{
    Result,
    error::ensure,
    json::{Header, Object, Part},
};

pub const MAIN: &str = "main";
/// What v1 and v2 files give as `current-snapshot-id` when there is none.
pub const NO_SNAPSHOT: i64 = -1;

pub type Snapshot = Part<SnapshotHeader>;

pub struct SnapshotHeader {
    pub(super) id: i64,
    pub(super) parent: Option<i64>,
    pub(super) schema_id: Option<i32>,
    pub(super) sequence_number: i64,
    pub(super) timestamp_ms: i64,
    pub(super) operation: Option<String>,
    pub(super) manifest_list: Option<String>,
    /// What a v1 snapshot may have in place of a manifest list.
    manifests: Vec<String>,
    /// The first row id, and the number of ids taken.
    pub(super) rows: Option<(i64, i64)>,
}

impl Header for SnapshotHeader {
    fn read(object: &mut Object<'_>) -> Result<Self> {
        // DuckDB needs a summary with an operation, which v1 let writers leave out. Java and
        // PyIceberg fill the same gap with `overwrite`, which promises nothing.
        if object.raw("summary")?.is_none() {
            object.set_raw("summary", "{}".to_owned());
        }
        let operation = object.child("summary", |summary| {
            summary.coerce_to_strings()?;
            summary.or_insert("operation", "overwrite".to_owned())
        })?;
        let schema_id = object.optional("schema-id")?;
        object.optional::<String>("key-id")?;
        let manifest_list = object.optional("manifest-list")?;
        let manifests = object.optional("manifests")?;
        ensure!(manifest_list.is_some() || manifests.is_some(), "missing field `manifest-list`");
        let first_row_id = count(object, "first-row-id")?;
        let added_rows = count(object, "added-rows")?;
        ensure!(
            first_row_id.is_none() || added_rows.is_some(),
            "Invalid added-rows (required when first-row-id is set): null"
        );
        Ok(Self {
            id: object.required("snapshot-id")?,
            parent: object.optional("parent-snapshot-id")?,
            schema_id,
            sequence_number: count(object, "sequence-number")?.unwrap_or(0),
            timestamp_ms: object.required("timestamp-ms")?,
            operation,
            manifest_list,
            manifests: manifests.unwrap_or_default(),
            rows: first_row_id.zip(added_rows),
        })
    }
}

impl SnapshotHeader {
    pub(super) fn files(&self) -> impl Iterator<Item = &str> {
        self.manifest_list.iter().chain(&self.manifests).map(String::as_str)
    }
}

fn count(object: &mut Object<'_>, key: &str) -> Result<Option<i64>> {
    let value = object.optional::<i64>(key)?;
    ensure!(value.is_none_or(|value| value >= 0), "Invalid {key} (cannot be negative)");
    Ok(value)
}

/// Where a branch or tag points, and how long it keeps what.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SnapshotRef {
    pub(super) snapshot_id: i64,
    pub(super) kind: &'static str,
    pub(super) min_snapshots_to_keep: Option<i32>,
    pub(super) max_snapshot_age_ms: Option<i64>,
    pub(super) max_ref_age_ms: Option<i64>,
}

impl Header for SnapshotRef {
    fn read(object: &mut Object<'_>) -> Result<Self> {
        let new = Self {
            snapshot_id: object.required("snapshot-id")?,
            kind: object.keyword("type", &["branch", "tag"])?,
            min_snapshots_to_keep: object.optional("min-snapshots-to-keep")?,
            max_snapshot_age_ms: object.optional("max-snapshot-age-ms")?,
            max_ref_age_ms: object.optional("max-ref-age-ms")?,
        };
        for (key, value, branches_only) in [
            ("min-snapshots-to-keep", new.min_snapshots_to_keep.map(i64::from), true),
            ("max-snapshot-age-ms", new.max_snapshot_age_ms, true),
            ("max-ref-age-ms", new.max_ref_age_ms, false),
        ] {
            if let Some(value) = value {
                ensure!(new.is_branch() || !branches_only, "Tags do not support setting {key}");
                ensure!(value > 0, "{key} must be greater than 0");
            }
        }
        Ok(new)
    }
}

impl SnapshotRef {
    pub(super) fn branch(snapshot_id: i64) -> Self {
        Self {
            snapshot_id,
            kind: "branch",
            min_snapshots_to_keep: None,
            max_snapshot_age_ms: None,
            max_ref_age_ms: None,
        }
    }

    pub(super) fn is_branch(&self) -> bool {
        self.kind == "branch"
    }

    /// Writes this over `old`, whose unknown fields would otherwise go with the next append.
    pub(super) fn replace(&self, old: Option<&Part<Self>>) -> Result<Part<Self>> {
        let mut object = Object::parse(old.map_or("{}", Part::json))?;
        self.write(&mut object);
        Ok(Part::new(object, self.clone()))
    }

    pub(crate) fn write(&self, object: &mut Object<'_>) {
        object.set("snapshot-id", self.snapshot_id);
        object.set("type", self.kind);
        object.set_or_remove("min-snapshots-to-keep", self.min_snapshots_to_keep);
        object.set_or_remove("max-snapshot-age-ms", self.max_snapshot_age_ms);
        object.set_or_remove("max-ref-age-ms", self.max_ref_age_ms);
    }
}
