//! Finds the files that are due.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use serac_model::DataCompaction;

use super::reach::{DataFiles, Named};
use crate::limits::*;
use crate::manifest::{Content, File, List, Manifest, Scanner};
use crate::run::{Run, next_wave};
use crate::stop::{Result, ensure, leave};
use crate::table::{Partition, Table};

/// The settings, within this crate's limits.
pub struct Rules {
    pub target_bytes: u64,
    pub min_input_files: usize,
    pub min_delete_files: usize,
}

impl Rules {
    pub fn new(settings: &DataCompaction, table: &Table) -> Self {
        let is_sorted = table.sort_fields.as_ref().is_some_and(|fields| !fields.is_empty());
        let most = if is_sorted { SORTED_TARGET_BYTES } else { TARGET_BYTES };
        Self {
            target_bytes: settings.target_file_bytes.min(most),
            min_input_files: settings.min_input_files.max(2) as usize,
            min_delete_files: settings.min_delete_files.max(1) as usize,
        }
    }

    fn is_small(&self, file: &File) -> bool {
        file.bytes < small_under(self.target_bytes)
    }
}

/// The live files of the snapshot that a rewrite starts from.
pub struct Inventory {
    pub list: List,
    pub manifests: Vec<(Manifest, Vec<Arc<File>>)>,
}

impl Inventory {
    pub async fn read(
        run: &Run,
        table: &Arc<Table>,
        scanner: &Scanner,
        list: List,
    ) -> Result<Self> {
        let counts = list.counts();
        let files = counts.data_files.saturating_add(counts.delete_files);
        ensure!(files <= TABLE_FILES, "The table has more than {TABLE_FILES} files");
        let (mut queue, mut manifests) = (VecDeque::from(list.manifests.clone()), Vec::new());
        while !queue.is_empty() {
            run.bytes_in_time()?;
            let wave = next_wave(&mut queue, WAVE_BYTES, |manifest| manifest.bytes);
            manifests.extend(scanner.scan(run, table, wave).await?);
        }
        let inventory = Self { list, manifests };
        let newest = table.supported_head()?.sequence_number;
        let in_order = inventory.files().all(|file| file.sequence_number <= newest);
        ensure!(in_order, "A file has a later sequence number than its snapshot");
        Ok(inventory)
    }

    pub fn files(&self) -> impl Iterator<Item = &Arc<File>> {
        self.manifests.iter().flat_map(|(_, files)| files)
    }

    pub fn global_deletes(&self) -> Vec<Arc<File>> {
        self.files().filter(|file| is_global(file)).cloned().collect()
    }

    /// The partitions that may be due. Their position deletes have yet to be read.
    pub fn candidates(&self, rules: &Rules) -> Vec<PartitionFiles> {
        let mut partitions = BTreeMap::<&Partition, Vec<Arc<File>>>::new();
        let mut by_target = HashMap::<&str, Vec<&Arc<File>>>::new();
        let mut by_partition = HashMap::<&Partition, Vec<&Arc<File>>>::new();
        let (mut seen, mut repeated) = (HashSet::new(), HashSet::new());
        for file in self.files() {
            if file.is_data() {
                partitions.entry(&file.partition).or_default().push(file.clone());
                if !seen.insert(&file.path) {
                    repeated.insert(&file.path);
                }
            } else if let Some(target) = file.target() {
                by_target.entry(target).or_default().push(file);
            } else if !is_global(file) {
                by_partition.entry(&file.partition).or_default().push(file);
            }
        }
        let (global, unread) = (self.global_deletes(), Named::new());
        let partitions = partitions.into_iter().map(|(partition, mut data)| {
            // By path too, so that a partition is rewritten alike however its manifests lie.
            data.sort_by(|a, b| (a.sequence_number, &a.path).cmp(&(b.sequence_number, &b.path)));
            let targeted = data.iter().filter_map(|file| by_target.get(&*file.path));
            let set: DataFiles = data.iter().collect();
            let applies = |delete: &&Arc<File>| set.reached_by(delete, &unread);
            let deletes = targeted.chain(by_partition.get(partition)).flatten().copied();
            let deletes = deletes.filter(applies).cloned().collect();
            let global = global.iter().filter(applies).map(|delete| delete.sequence_number);
            let (global_deletes, newest_global) = (global.clone().count(), global.max());
            let repeated = data.iter().find(|file| repeated.contains(&file.path)).cloned();
            PartitionFiles { data, deletes, global_deletes, newest_global, repeated }
        });
        partitions.filter(|it| it.has_many_deletes(rules) || it.has_many_small(rules)).collect()
    }
}

fn is_global(file: &File) -> bool {
    matches!(file.content, Content::Equality { is_global: true, .. })
}

pub struct PartitionFiles {
    /// From the oldest on.
    pub data: Vec<Arc<File>>,
    /// Those that may apply to `data`, apart from the global equality deletes.
    pub deletes: Vec<Arc<File>>,
    global_deletes: usize,
    /// The sequence number of the newest of those.
    pub newest_global: Option<i64>,
    /// A file that is in the table twice.
    repeated: Option<Arc<File>>,
}

impl PartitionFiles {
    fn has_many_deletes(&self, rules: &Rules) -> bool {
        self.deletes.len() + self.global_deletes >= rules.min_delete_files
    }

    fn has_many_small(&self, rules: &Rules) -> bool {
        self.data.iter().filter(|file| rules.is_small(file)).count() >= rules.min_input_files
    }

    pub fn is_light(&self) -> bool {
        let files = || self.data.iter().chain(&self.deletes);
        bytes(files()) <= LIGHT_PARTITION_BYTES
            && files().map(|file| file.rows).fold(0, u64::saturating_add) <= LIGHT_PARTITION_ROWS
    }

    /// The files to rewrite, each with whether any delete applies to it.
    pub fn due(
        &mut self,
        run: &Run,
        rules: &Rules,
        named: &Named,
    ) -> Result<Vec<(Arc<File>, bool)>> {
        if let Some(file) = &self.repeated {
            return Err(leave!("A data file is in the table twice").with(&file.path));
        }
        let set: DataFiles = self.data.iter().collect();
        self.deletes.retain(|delete| set.reached_by(delete, named));

        // The newest sequence number that the deletes reach, in any file and in each.
        let mut reach = self.newest_global.map(|number| number - 1);
        let mut reach_by_path = HashMap::<&Arc<str>, i64>::new();
        for delete in &self.deletes {
            if matches!(delete.content, Content::Equality { .. }) {
                reach = reach.max(Some(delete.sequence_number - 1));
            }
            for path in
                delete.target().into_iter().chain(named.get(&delete.path).into_iter().flatten())
            {
                let newest = reach_by_path.entry(path).or_default();
                *newest = delete.sequence_number.max(*newest);
            }
        }
        let has_deletes = |file: &File| {
            reach.max(reach_by_path.get(&file.path).copied()) >= Some(file.sequence_number)
        };
        for with_large in [true, false] {
            let is_due =
                |file: &&Arc<File>| rules.is_small(file) || (with_large && has_deletes(file));
            if !(if with_large { self.has_many_deletes(rules) } else { self.has_many_small(rules) })
            {
                continue;
            }
            let due = self.data.iter().filter(is_due);
            if bytes(due.clone()) <= PARTITION_BYTES {
                return Ok(due.map(|file| (file.clone(), has_deletes(file))).collect());
            }
            let limit = PARTITION_BYTES / 1024 / MIB;
            run.note(leave!("A partition has more than {limit} GiB of files to rewrite"));
        }
        Ok(Vec::new())
    }
}

fn bytes<'a>(files: impl Iterator<Item = &'a Arc<File>>) -> u64 {
    files.map(|file| file.own_bytes()).fold(0, u64::saturating_add)
}
