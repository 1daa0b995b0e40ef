//! Manifest lists.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;
use serac_iceberg::avro::ids::*;
use serac_iceberg::avro::{self, Datum, Record};
use serac_model::FileCounts;

use super::schemas::{self, Extras};
use crate::limits::{MANIFEST_BYTES, TABLE_MANIFESTS};
use crate::run::{Run, compute};
use crate::stop::{Result, damaged, ensure, leave};
use crate::table::Table;

#[derive(Clone)]
pub struct List {
    pub manifests: Vec<Manifest>,
    extras: Extras,
}

/// A manifest, as a list describes it.
#[derive(Debug, Clone)]
pub struct Manifest {
    pub key: ManifestKey,
    pub bytes: u64,
    pub spec_id: i32,
    pub has_deletes: bool,
    pub live_files: u64,
    pub live_rows: u64,
    pub record: Arc<Record>,
}

/// A manifest's path, and all that its entries inherit. Equal keys mean equal entries.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ManifestKey {
    pub path: Arc<str>,
    pub snapshot_id: i64,
    pub sequence_number: i64,
    pub first_row_id: Option<i64>,
}

impl Manifest {
    pub fn new(record: Record) -> Result<Self> {
        ensure!(*record.get(MANIFEST_KEY_METADATA) == Datum::Null, "The table is encrypted");
        let sum = |a, b| match (record.count(a), record.count(b)) {
            (Ok(a), Ok(b)) => Ok(a + b),
            _ => Err(leave!("The manifest list does not count its manifests' files and rows")),
        };
        Ok(Self {
            key: ManifestKey {
                path: record.text(MANIFEST_PATH)?.into(),
                snapshot_id: (record.long(ADDED_SNAPSHOT_ID))
                    .ok_or_else(|| damaged("a manifest has no snapshot id"))?,
                sequence_number: record.long(MANIFEST_SEQUENCE_NUMBER).unwrap_or(0),
                first_row_id: record.long(MANIFEST_FIRST_ROW_ID),
            },
            bytes: record.count(MANIFEST_LENGTH)?,
            spec_id: record.count(SPEC_ID)?.try_into().map_err(damaged)?,
            has_deletes: match record.long(MANIFEST_CONTENT) {
                None | Some(0) => false,
                Some(1) => true,
                Some(other) => return Err(damaged(format!("a manifest's content is {other}"))),
            },
            live_files: sum(ADDED_FILES, EXISTING_FILES)?,
            live_rows: sum(ADDED_ROWS, EXISTING_ROWS)?,
            record: Arc::new(record),
        })
    }

    pub async fn read(&self, run: &Run) -> Result<Bytes> {
        run.read(&self.key.path, self.bytes, MANIFEST_BYTES).await
    }
}

impl List {
    /// That of the main branch's head.
    pub async fn read(run: &Run, table: &Table) -> Result<Self> {
        let path = table.supported_head()?.manifest_list.as_deref();
        let path = path.ok_or_else(|| leave!("The current snapshot has no manifest list"))?;
        let file = run.read(path, 0, MANIFEST_BYTES).await?;
        let list = compute(move || {
            let (reader, mut manifests) = (avro::Reader::open(file)?, Vec::new());
            let extras = Extras::of_list(&reader.schema);
            for record in reader.records(&[]) {
                let has_room = manifests.len() < TABLE_MANIFESTS;
                ensure!(has_room, "The table has more than {TABLE_MANIFESTS} manifests");
                manifests.push(Manifest::new(record?)?);
            }
            let paths: HashSet<_> = manifests.iter().map(|it| &it.key.path).collect();
            ensure!(paths.len() == manifests.len(), "The manifest list names a manifest twice");
            Ok(Self { manifests, extras })
        });
        list.await.map_err(|stop| stop.with(path))
    }

    /// Without their bytes, which a list does not have.
    pub fn counts(&self) -> FileCounts {
        let files = |deletes| {
            let manifests = self.manifests.iter().filter(|it| it.has_deletes == deletes);
            manifests.fold(0u64, |sum, it| sum.saturating_add(it.live_files))
        };
        let manifests = self.manifests.len() as u64;
        FileCounts { data_files: files(false), delete_files: files(true), manifests, bytes: 0 }
    }

    /// Fails as a commit would, before any work is spent.
    pub fn check_writable(&self, run: &Run, table: &Table) -> Result<()> {
        run.check_writable(&table.metadata_folder())?;
        let records = self.manifests.iter().map(|manifest| Record::clone(&manifest.record));
        self.encode(run, table.version, Vec::new(), records).map(drop)
    }

    /// Writes other manifests in this list's form.
    pub fn encode(
        &self,
        run: &Run,
        version: u8,
        header: Vec<(&str, String)>,
        records: impl IntoIterator<Item = Record>,
    ) -> Result<Bytes> {
        let schema = schemas::list(version, &self.extras)?;
        let mut writer = avro::Writer::new(&schema, header, run.id.into_bytes())?;
        for mut record in records {
            // Version 1 lacks these, and later ones read that as 0.
            for id in [MANIFEST_CONTENT, MANIFEST_SEQUENCE_NUMBER, MIN_SEQUENCE_NUMBER] {
                record.set(id, (version > 1).then_some(record.long(id).unwrap_or(0)));
            }
            if version < 3 {
                record.take(MANIFEST_FIRST_ROW_ID);
            }
            writer.append(record)?;
        }
        Ok(writer.finish()?)
    }
}
