//! Writes a manifest, and works out what its list says of it.

use serac_iceberg::avro::ids::*;
use serac_iceberg::avro::{self, Datum, Record};

use super::schemas::{self, Extras};
use super::{File, Manifest};
use crate::run::Run;
use crate::stop::{Result, damaged};
use crate::table::{Primitive, Scalar, Spec, Table};

/// Version 1 requires a block size, which nothing reads.
const V1_BLOCK_SIZE: i64 = 64 * 1024 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Existing = 0,
    Added = 1,
    Deleted = 2,
}

pub struct Writer {
    avro: avro::Writer,
    version: u8,
    snapshot_id: i64,
    spec_id: i32,
    has_deletes: bool,
    summaries: Vec<Summary>,
    /// Files and rows, by status.
    counts: [(u64, u64); 3],
    min_sequence_number: Option<i64>,
}

/// The values of one partition field.
struct Summary {
    id: i32,
    kind: Primitive,
    has_null: bool,
    has_nan: bool,
    bounds: Option<(Scalar, Scalar)>,
}

impl Writer {
    pub fn for_new_files(run: &Run, table: &Table, spec: &Spec) -> Result<Self> {
        Self::new(run, table, spec, false, &Extras::default())
    }

    pub(super) fn new(
        run: &Run,
        table: &Table,
        spec: &Spec,
        has_deletes: bool,
        extras: &Extras,
    ) -> Result<Self> {
        let mut header = vec![
            ("schema", spec.schema_json.to_string()),
            ("schema-id", spec.schema_id.to_string()),
            ("partition-spec", spec.fields_json.clone()),
            ("partition-spec-id", spec.id.to_string()),
            ("format-version", table.version.to_string()),
        ];
        if table.version > 1 {
            header.push(("content", if has_deletes { "deletes" } else { "data" }.to_owned()));
        }
        let schema = schemas::manifest(table.version, spec, extras)?;
        let summaries = spec.fields.iter().zip(spec.types()?).map(|(field, kind)| Summary {
            id: field.id,
            kind,
            has_null: false,
            has_nan: false,
            bounds: None,
        });
        Ok(Self {
            avro: avro::Writer::new(&schema, header, run.id.into_bytes())?,
            version: table.version,
            snapshot_id: run.snapshot_id,
            spec_id: spec.id,
            has_deletes,
            summaries: summaries.collect(),
            counts: Default::default(),
            min_sequence_number: None,
        })
    }

    /// `record` is the entry's `data_file`.
    pub fn add(
        &mut self,
        status: Status,
        file: &File,
        mut entry: Record,
        mut record: Record,
    ) -> Result<()> {
        let mut partition = Record::default();
        for (summary, value) in self.summaries.iter_mut().zip(&file.partition.values) {
            partition
                .set(summary.id, value.as_ref().map(|it| datum(it, summary.kind)).transpose()?);
            summary.add(value.as_ref());
        }
        record.set(PARTITION, partition);
        record.set(FIRST_ROW_ID, file.first_row_id.filter(|_| self.version >= 3));
        entry.set(STATUS, status as i64);
        if status != Status::Existing {
            entry.set(SNAPSHOT_ID, self.snapshot_id);
        }
        if self.version == 1 {
            entry.take(SEQUENCE_NUMBER);
            entry.take(FILE_SEQUENCE_NUMBER);
            record.take(CONTENT);
            record.take(EQUALITY_IDS);
            record.set(BLOCK_SIZE, record.long(BLOCK_SIZE).unwrap_or(V1_BLOCK_SIZE));
        } else {
            entry.set(SEQUENCE_NUMBER, file.sequence_number);
            record.take(BLOCK_SIZE);
            record.set(CONTENT, record.long(CONTENT).unwrap_or(0));
        }
        let (files, rows) = &mut self.counts[status as usize];
        (*files, *rows) = (*files + 1, rows.saturating_add(file.rows));
        if status != Status::Deleted {
            let min = self.min_sequence_number.get_or_insert(file.sequence_number);
            *min = file.sequence_number.min(*min);
        }
        Ok(self.avro.append(entry.with(DATA_FILE, record))?)
    }

    pub fn has_reached(&mut self, bytes: u64) -> Result<bool> {
        Ok(self.avro.has_reached(bytes)?)
    }

    pub fn is_empty(&self) -> bool {
        self.counts.iter().all(|(files, _)| *files == 0)
    }

    /// Its own sequence number and its first row id are left to each proposal.
    pub async fn write(self, run: &Run, table: &Table) -> Result<Manifest> {
        let body = self.avro.finish()?;
        let bytes = body.len() as u64;
        let path = run.write(&format!("{}/", table.metadata_folder()), "avro", body).await?;
        let [existing, added, deleted] = self.counts;
        let summaries: Option<_> = self.summaries.iter().map(Summary::datum).collect();
        let record = Record::default()
            .with(MANIFEST_PATH, path.as_str())
            .with(MANIFEST_LENGTH, bytes)
            .with(SPEC_ID, i64::from(self.spec_id))
            .with(MANIFEST_CONTENT, i64::from(self.has_deletes))
            .with(MIN_SEQUENCE_NUMBER, self.min_sequence_number)
            .with(ADDED_SNAPSHOT_ID, self.snapshot_id)
            .with(ADDED_FILES, added.0)
            .with(ADDED_ROWS, added.1)
            .with(EXISTING_FILES, existing.0)
            .with(EXISTING_ROWS, existing.1)
            .with(DELETED_FILES, deleted.0)
            .with(DELETED_ROWS, deleted.1)
            .with(PARTITIONS, summaries.map(Datum::Array));
        Manifest::new(record)
    }
}

impl Summary {
    fn add(&mut self, value: Option<&Scalar>) {
        match (value, &mut self.bounds) {
            (None, _) => self.has_null = true,
            (Some(value), _) if value.as_float().is_some_and(f64::is_nan) => self.has_nan = true,
            (Some(value), None) => self.bounds = Some((value.clone(), value.clone())),
            (Some(value), Some((lower, _))) if value < lower => *lower = value.clone(),
            (Some(value), Some((_, upper))) if value > upper => *upper = value.clone(),
            (Some(_), Some(_)) => {}
        }
    }

    /// `None` if no bounds are safe: Java orders UUIDs as signed numbers, and others as bytes. The
    /// manifest then has no summaries at all, since one without bounds means that all are null.
    fn datum(&self) -> Option<Datum> {
        let bounds = self.bounds.as_ref();
        if self.kind == Primitive::Uuid && bounds.is_some_and(|(lower, upper)| lower != upper) {
            return None;
        }
        let summary = Record::default()
            .with(CONTAINS_NULL, self.has_null)
            .with(CONTAINS_NAN, self.has_nan)
            .with(LOWER_BOUND, bounds.map(|(lower, _)| lower.to_bytes(self.kind)))
            .with(UPPER_BOUND, bounds.map(|(_, upper)| upper.to_bytes(self.kind)));
        Some(summary.into())
    }
}

fn datum(value: &Scalar, kind: Primitive) -> Result<Datum> {
    Ok(match (value, kind) {
        (Scalar::Bool(value), _) => Datum::Bool(*value),
        (Scalar::Int(value), _) => Datum::Long(*value),
        (Scalar::Float(_), _) => value.as_float().map(Datum::Double).into(),
        (Scalar::Bytes(bytes), _) => bytes.clone().into(),
        (Scalar::Decimal(unscaled), Primitive::Decimal { precision, .. })
            if unscaled.unsigned_abs() < 10u128.pow(precision.into()) =>
        {
            unscaled.to_be_bytes()[16 - Primitive::decimal_bytes(precision)..].to_vec().into()
        }
        (Scalar::Decimal(_), _) => return Err(damaged("a partition's decimal is too large")),
    })
}
