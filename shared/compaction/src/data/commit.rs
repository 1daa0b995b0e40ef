//! Checks that a rewrite still holds, and puts it on top of the main branch.
//!
//! It compares files, and not history, so a rollback or an expired ancestor cannot mislead it. The
//! new files have the right rows if all of this is true of the branch's head:
//!
//! - Every source is live, once, as it was.
//! - Every delete that was applied is live.
//! - Any other delete that applies to a source is an equality delete that is newer than the new
//!   files, and so applies to them too.
//! - No delete that the rewrite drops applies to a file that stays.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use serac_iceberg::avro::Record;
use serac_model::{Proposal, Rewrite};

use super::deletes::Deletes;
use super::plan::Inventory;
use super::reach::{DataFiles, Named};
use super::read::Columns;
use super::rewrite::Replacement;
use crate::limits::WAVE_BYTES;
use crate::manifest::{
    Content, File, FileKey, Manifest, ManifestKey, Merged, Merger, Scanner, Status, Writer,
};
use crate::run::{Run, next_wave};
use crate::snapshot::{self, Change};
use crate::stop::{Result, ensure};
use crate::table::{NAME_MAPPING, Table};

pub struct DataRewrite {
    run: Arc<Run>,
    start: Arc<Table>,
    scanner: Scanner,
    sources: Vec<Arc<File>>,
    new_files: Vec<(File, Record)>,
    /// The delete files that apply to nothing once the sources are gone.
    dropped: Vec<Arc<File>>,
    /// The sources and the dropped delete files.
    removed: Arc<HashSet<FileKey>>,
    /// Those, and the other delete files that were applied.
    relied_on: HashSet<FileKey>,
    named: Named,

    // What one proposal leaves for the next.
    /// For each manifest that has passed the checks, its files that are relied on.
    checked: HashMap<ManifestKey, Vec<FileKey>>,
    of_new_files: Vec<Manifest>,
    merged: Vec<Merged>,
}

impl DataRewrite {
    /// With no replacements, it takes `min_dangling` needless delete files to be worth a commit.
    pub fn new(
        run: &Arc<Run>,
        start: Arc<Table>,
        scanner: Scanner,
        inventory: Inventory,
        replacements: Vec<Replacement>,
        named: Named,
        min_dangling: usize,
    ) -> Result<Option<Self>> {
        let (mut sources, mut new_files) = (Vec::new(), Vec::new());
        for replacement in replacements {
            sources.extend(replacement.sources);
            new_files.extend(replacement.new);
        }
        let gone: DataFiles = sources.iter().collect();
        let deletes: Vec<_> = inventory.files().filter(|file| !file.is_data()).collect();
        let stays = |file: &&Arc<File>| file.is_data() && !gone.has_path(&file.path);
        let staying: DataFiles =
            inventory.files().filter(|it| !deletes.is_empty() && stays(it)).collect();
        let is_writable =
            |file: &File| start.spec(file.partition.spec_id).is_ok_and(|it| it.types().is_ok());
        let dropped =
            deletes.iter().filter(|it| !staying.reached_by(it, &named) && is_writable(it));
        let dropped: Vec<_> = dropped.copied().cloned().collect();
        if sources.is_empty() {
            if dropped.len() < min_dangling {
                return Ok(None);
            }
            inventory.list.check_writable(run, &start)?;
        }

        let removed: HashSet<_> = sources.iter().chain(&dropped).map(|file| file.key()).collect();
        let applied = deletes.iter().filter(|delete| gone.reached_by(delete, &named));
        let relied_on: HashSet<_> = applied.map(|it| it.key()).chain(removed.clone()).collect();
        let checked = (inventory.manifests.iter())
            .map(|(manifest, files)| (manifest.key.clone(), among(files, &relied_on)))
            .collect();
        Ok(Some(Self {
            run: run.clone(),
            start,
            scanner,
            sources,
            new_files,
            dropped,
            removed: Arc::new(removed),
            relied_on,
            named,
            checked,
            of_new_files: Vec::new(),
            merged: Vec::new(),
        }))
    }

    async fn on_top_of(&mut self, table: Arc<Table>) -> Result<Proposal> {
        let list = snapshot::current_list(&self.run, &self.start, &table).await?;
        self.check(&table, &list.manifests).await?;

        let rest = Merged::keep_valid(&mut self.merged, &list.manifests);
        let is_touched = |manifest: &Manifest| {
            self.checked[&manifest.key].iter().any(|it| self.removed.contains(it))
        };
        let (touched, mut kept): (Vec<_>, Vec<_>) = rest.into_iter().partition(is_touched);
        // One with only `DELETED` entries has served its own snapshot.
        kept.retain(|manifest| manifest.live_files > 0);
        let merger =
            Merger { run: self.run.clone(), table: table.clone(), removed: self.removed.clone() };
        self.merged.extend(merger.merge(&self.scanner, touched, || true).await?);
        if self.of_new_files.is_empty() {
            self.of_new_files = self.write_new_entries(&table).await?;
        }

        let merged = self.merged.iter().filter_map(|merged| merged.manifest.as_ref());
        let new = self.of_new_files.iter().chain(merged).cloned().collect();
        let new_files = self.new_files.iter().map(|(file, _)| file.path.to_string()).collect();
        let change = Change { new, kept, counts: self.counts(), new_files };
        let json = change.write(&self.run, &table, &list).await?;
        let (removed, added) = (self.removed.len() as u64, self.new_files.len() as u64);
        Ok(Proposal::Snapshot { json, removed, added })
    }

    async fn check(&mut self, table: &Arc<Table>, manifests: &[Manifest]) -> Result<()> {
        let unchecked = manifests.iter().filter(|it| !self.checked.contains_key(&it.key));
        let mut queue: VecDeque<_> = unchecked.cloned().collect();
        while !queue.is_empty() {
            let wave = next_wave(&mut queue, WAVE_BYTES, |manifest| manifest.bytes);
            let wave = self.scanner.scan(&self.run, table, wave).await?;
            self.check_files(wave.iter().flat_map(|(_, files)| files).cloned().collect()).await?;
            for (manifest, files) in wave {
                self.checked.insert(manifest.key, among(&files, &self.relied_on));
            }
        }
        let live: Vec<_> = manifests.iter().flat_map(|it| &self.checked[&it.key]).collect();
        let distinct = HashSet::<_>::from_iter(&live).len();
        ensure!(
            distinct == self.relied_on.len(),
            "Another commit has removed or changed a file that was read"
        );
        ensure!(distinct == live.len(), "A file that was read is in the table twice");

        // The new files have only the columns of that time, as the mapping then found them.
        ensure!(table.schema.json == self.start.schema.json, "The schema has changed");
        let mappings = [table, &self.start].map(|table| table.property(NAME_MAPPING));
        ensure!(mappings[0] == mappings[1], "The name mapping has changed");
        Ok(())
    }

    /// Checks the files of manifests that other commits have written.
    async fn check_files(&mut self, mut files: Vec<Arc<File>>) -> Result<()> {
        files.retain(|file| !self.relied_on.contains(&file.key()));
        let (data, deletes): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| file.is_data());
        let (sources, staying) = (DataFiles::from_iter(&self.sources), DataFiles::from_iter(&data));
        if self.new_files.iter().any(|(file, _)| staying.has_path(&file.path)) {
            return Err(snapshot::already_committed(&self.run));
        }
        let is_needed = self.dropped.iter().any(|delete| staying.reached_by(delete, &self.named));
        ensure!(
            !is_needed,
            "Another commit has added a file that a dropped delete file applies to"
        );

        // A streaming writer adds such files with most commits, for its own new data files.
        let is_unread = |delete: &&Arc<File>| {
            matches!(delete.content, Content::Positions { target: None })
                && !self.named.contains_key(&delete.path)
                && sources.reached_by(delete, &self.named)
        };
        let unread = deletes.iter().filter(is_unread).cloned().collect();
        let no_columns = Arc::new(Columns { fields: Vec::new(), mapping: None });
        self.named.extend(Deletes::new(no_columns).load(&self.run, unread, false).await?.named);

        let start = self.start.supported_head()?.sequence_number;
        for delete in deletes.iter().filter(|delete| sources.reached_by(delete, &self.named)) {
            let still_applies = matches!(&delete.content, Content::Equality { field_ids, .. }
                if delete.sequence_number > start
                    && field_ids.iter().all(|id| self.start.schema.find(*id).is_some()));
            ensure!(still_applies, "Another commit has deleted rows of a file that was rewritten");
        }
        Ok(())
    }

    async fn write_new_entries(&self, table: &Table) -> Result<Vec<Manifest>> {
        let mut by_spec = BTreeMap::<_, Vec<_>>::new();
        for new in &self.new_files {
            by_spec.entry(new.0.partition.spec_id).or_default().push(new);
        }
        let mut manifests = Vec::new();
        for (spec_id, files) in by_spec {
            let mut writer = Writer::for_new_files(&self.run, table, table.spec(spec_id)?)?;
            for (file, record) in files {
                writer.add(Status::Added, file, Record::default(), record.clone())?;
            }
            manifests.push(writer.write(&self.run, table).await?);
        }
        Ok(manifests)
    }

    /// The figures of the summary, under Java's names. Like Java, it leaves out those that are 0.
    fn counts(&self) -> BTreeMap<&'static str, u64> {
        let mut counts = BTreeMap::new();
        let mut add = |key, count: u64| {
            let sum: &mut u64 = counts.entry(key).or_default();
            *sum = sum.saturating_add(count);
        };
        for (file, _) in &self.new_files {
            add("added-data-files", 1);
            add("added-records", file.rows);
            add("added-files-size", file.bytes);
        }
        let removed = || self.sources.iter().chain(&self.dropped);
        for file in removed() {
            let (files, rows) = match file.content {
                Content::Data => ("deleted-data-files", "deleted-records"),
                Content::Positions { .. } => {
                    ("removed-position-delete-files", "removed-position-deletes")
                }
                Content::Vector { .. } => ("removed-dvs", "removed-position-deletes"),
                Content::Equality { .. } => {
                    ("removed-equality-delete-files", "removed-equality-deletes")
                }
            };
            add(files, 1);
            add(rows, file.rows);
            add("removed-files-size", file.own_bytes());
        }
        add("removed-delete-files", self.dropped.len() as u64);
        let partitions: HashSet<_> = removed().map(|file| &file.partition).collect();
        add("changed-partition-count", partitions.len() as u64);
        counts.retain(|_, count| *count > 0);
        counts
    }
}

fn among(files: &[Arc<File>], keys: &HashSet<FileKey>) -> Vec<FileKey> {
    files.iter().map(|file| file.key()).filter(|key| keys.contains(key)).collect()
}

#[async_trait]
impl Rewrite for DataRewrite {
    async fn propose(&mut self, metadata: Bytes) -> serac_model::Result<Proposal> {
        let proposal = self.on_top_of(Arc::new(Table::parse(&metadata)?)).await;
        snapshot::conclude(&self.run, proposal)
    }

    fn spare_files(&self) -> Vec<String> {
        self.run.spare_files()
    }
}
