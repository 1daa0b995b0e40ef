//! Reads delete files, and takes their rows out of a batch.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_row::{RowConverter, SortField};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use roaring::RoaringTreemap;
use serac_iceberg::avro::ids::{DELETED_PATH, DELETED_POSITION};

use super::arrays;
use super::project::{Mapped, Missing};
use super::reach::Named;
use super::read::{self, Columns, Rows};
use crate::limits::{DELETE_FILE_BYTES, DELETES_IN_MEMORY_BYTES, MIB, PARALLEL_READS};
use crate::manifest::{Content, File};
use crate::run::{Run, compute, next_wave};
use crate::stop::{Result, ensure, leave};
use crate::table::{Field, Primitive, Type};

const VECTOR_MAGIC: [u8; 4] = [0xd1, 0xd3, 0x39, 0x64];
/// What an entry of a hash map takes beside its key's own bytes.
const ENTRY_BYTES: u64 = 64;

/// The rows that some delete files delete.
pub struct Deletes {
    table_columns: Arc<Columns>,
    /// For each data file: what each delete file removes, with that file's sequence number.
    positions: HashMap<Arc<str>, Vec<(i64, RoaringTreemap)>>,
    vectors: HashMap<Arc<str>, RoaringTreemap>,
    /// By field ids.
    equality: BTreeMap<Vec<i32>, Keys>,
    pub named: Named,
    bytes: u64,
}

struct Keys {
    /// Where its columns are among the table's.
    positions: Vec<usize>,
    columns: Arc<Columns>,
    /// It encodes all nulls alike, which makes them equal.
    converter: RowConverter,
    /// The sequence number of each key's last delete.
    newest: HashMap<Box<[u8]>, i64>,
}

impl Deletes {
    pub fn new(table_columns: Arc<Columns>) -> Self {
        let (positions, vectors, equality, named) = Default::default();
        Self { table_columns, positions, vectors, equality, named, bytes: 0 }
    }

    /// Adds delete files. A deletion vector must apply to its data file.
    pub async fn load(mut self, run: &Run, files: Vec<Arc<File>>, in_time: bool) -> Result<Self> {
        let mut by_path = BTreeMap::<Arc<str>, Vec<Arc<File>>>::new();
        for file in files {
            match file.content {
                Content::Vector { .. } => ensure!(!file.is_encrypted, "The table is encrypted"),
                _ => read::check(run, &file, DELETE_FILE_BYTES)?,
            }
            by_path.entry(file.path.clone()).or_default().push(file);
        }
        let mut queue: VecDeque<_> = by_path.into_values().collect();
        while !queue.is_empty() {
            let bytes = if in_time { run.bytes_in_time()? } else { u64::MAX };
            let wave = next_wave(&mut queue, bytes, |files| files[0].bytes);
            let reads = stream::iter(wave).map(|files| async move {
                let body = read::fetch(run, &files[0], DELETE_FILE_BYTES).await;
                body.map(|body| (files, body))
            });
            let wave: Vec<_> = reads.buffered(PARALLEL_READS).try_collect().await?;
            self = compute(move || {
                for (files, body) in wave {
                    for file in files {
                        self.add(&file, body.clone()).map_err(|stop| stop.with(&file.path))?;
                    }
                }
                Ok(self)
            })
            .await?;
        }
        Ok(self)
    }

    fn add(&mut self, file: &File, body: Bytes) -> Result<()> {
        match &file.content {
            Content::Vector { target, offset, length } => {
                let vector = vector(&body, *offset as usize, *length as usize);
                let vector = vector.filter(|vector| vector.len() == file.rows);
                let vector = vector.ok_or_else(|| leave!("A deletion vector is damaged"))?;
                let is_first = self.vectors.insert(target.clone(), vector).is_none();
                ensure!(is_first, "A data file has two deletion vectors");
                spend(&mut self.bytes, *length)
            }
            Content::Positions { target } => self.add_positions(file, target.as_deref(), body),
            Content::Equality { field_ids, .. } => self.add_keys(file, field_ids, body),
            Content::Data => Ok(()),
        }
    }

    fn add_positions(&mut self, file: &File, target: Option<&str>, body: Bytes) -> Result<()> {
        let fields = vec![
            Field::new(DELETED_PATH, "file_path", true, Primitive::String),
            Field::new(DELETED_POSITION, "pos", true, Primitive::Long),
        ];
        let by_name =
            |it: &Field| Mapped { id: Some(it.id), names: vec![it.name.clone()], fields: None };
        let columns = Columns { mapping: Some(fields.iter().map(by_name).collect()), fields };
        let mut rows = Rows::new(body, file.rows, Arc::new(columns), Missing::Refuse);
        let mut deleted = HashMap::<Arc<str>, RoaringTreemap>::new();
        while let Some(batch) = rows.next()? {
            let paths = batch.column(0).as_string::<i32>().iter().flatten();
            for (path, position) in paths.zip(batch.column(1).as_primitive::<Int64Type>().values())
            {
                ensure!(*position >= 0, "A position delete is negative");
                let position = position.cast_unsigned();
                if let Some(positions) = deleted.get_mut(path) {
                    // Each further 2^32 positions take a bitmap, and no file has so many rows.
                    ensure!(position >> 32 == 0, "A position delete is past the end of any file");
                    positions.insert(position);
                } else {
                    spend(&mut self.bytes, path.len() as u64 + 4 * ENTRY_BYTES)?;
                    deleted.insert(path.into(), RoaringTreemap::from([position]));
                }
            }
        }
        if let Some(target) = target {
            // Engines that trust the manifest would then read other rows than those that do not.
            let agrees = deleted.keys().all(|path| **path == *target);
            ensure!(agrees, "A position delete file names other files than its manifest says");
        } else {
            self.named.insert(file.path.clone(), deleted.keys().cloned().collect::<HashSet<_>>());
        }
        for (path, positions) in deleted {
            spend(&mut self.bytes, positions.serialized_size() as u64)?;
            self.positions.entry(path).or_default().push((file.sequence_number, positions));
        }
        Ok(())
    }

    fn add_keys(&mut self, file: &File, field_ids: &[i32], body: Bytes) -> Result<()> {
        use std::collections::btree_map::Entry;
        let keys = match self.equality.entry(field_ids.to_vec()) {
            Entry::Occupied(keys) => keys.into_mut(),
            Entry::Vacant(place) => place.insert(Keys::new(&self.table_columns, field_ids)?),
        };
        let mut rows = Rows::new(body, file.rows, keys.columns.clone(), Missing::Refuse);
        while let Some(batch) = rows.next()? {
            for row in &keys.converter.convert_columns(batch.columns())? {
                if let Some(newest) = keys.newest.get_mut(row.data()) {
                    *newest = file.sequence_number.max(*newest);
                } else {
                    spend(&mut self.bytes, row.data().len() as u64 + ENTRY_BYTES)?;
                    keys.newest.insert(row.data().into(), file.sequence_number);
                }
            }
        }
        Ok(())
    }

    /// A deletion vector takes the place of all position delete files.
    pub fn positions(&self, file: &File) -> RoaringTreemap {
        if let Some(vector) = self.vectors.get(&file.path) {
            return vector.clone();
        }
        let deletes = self.positions.get(&file.path).into_iter().flatten();
        let deletes = deletes.filter(|(number, _)| *number >= file.sequence_number);
        deletes.fold(RoaringTreemap::new(), |all, (_, positions)| all | positions)
    }

    /// Clears `keep` for the rows that an equality delete matches, and says how many that changed.
    pub fn apply_equality(
        &self,
        file: &File,
        batch: &RecordBatch,
        keep: &mut [bool],
    ) -> Result<u64> {
        let mut deleted = 0;
        for keys in self.equality.values() {
            let columns: Vec<ArrayRef> =
                keys.positions.iter().map(|position| batch.column(*position).clone()).collect();
            for (row, keep) in keys.converter.convert_columns(&columns)?.iter().zip(&mut *keep) {
                if *keep && keys.newest.get(row.data()).is_some_and(|n| *n > file.sequence_number) {
                    (*keep, deleted) = (false, deleted + 1);
                }
            }
        }
        Ok(deleted)
    }
}

impl Keys {
    fn new(table: &Columns, field_ids: &[i32]) -> Result<Self> {
        let (mut positions, mut fields, mut types) = (Vec::new(), Vec::new(), Vec::new());
        for id in field_ids {
            let found = table.fields.iter().enumerate().find(|(_, field)| field.id == *id);
            let found = found.and_then(|(position, field)| match field.kind {
                // Engines disagree on whether NaNs, or zeros of either sign, are equal.
                Type::Primitive(Primitive::Float | Primitive::Double) => None,
                Type::Primitive(kind) => Some((position, field, kind)),
                _ => None,
            });
            let (position, field, kind) = found.ok_or_else(|| {
                leave!("An equality delete compares a dropped, nested or floating-point column")
            })?;
            positions.push(position);
            fields.push(Field { required: false, ..field.clone() });
            types.push(SortField::new(arrays::primitive(kind)));
        }
        let columns = Arc::new(Columns { fields, mapping: table.mapping.clone() });
        Ok(Self {
            positions,
            columns,
            converter: RowConverter::new(types)?,
            newest: HashMap::new(),
        })
    }
}

fn spend(spent: &mut u64, bytes: u64) -> Result<()> {
    *spent += bytes;
    let limit = DELETES_IN_MEMORY_BYTES;
    ensure!(*spent <= limit, "A partition's deletes take more than {} MiB of memory", limit / MIB);
    Ok(())
}

/// The blob is a length, a magic number, the bitmap, and a checksum of the last two.
fn vector(puffin: &[u8], offset: usize, length: usize) -> Option<RoaringTreemap> {
    let (length, rest) = puffin.get(offset..)?.get(..length)?.split_first_chunk()?;
    let (body, checksum) = rest.split_last_chunk()?;
    let is_whole = u32::from_be_bytes(*length) as usize == body.len()
        && u32::from_be_bytes(*checksum) == crc32fast::hash(body);
    RoaringTreemap::deserialize_from(body.strip_prefix(&VECTOR_MAGIC).filter(|_| is_whole)?).ok()
}
