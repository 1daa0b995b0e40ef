//! Manifest compaction.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use serac_model::{Compaction, FileCounts, Proposal, Rewrite};

use crate::limits::{WAVE_BYTES, small_under};
use crate::manifest::{List, Manifest, Merged, Merger, Scanner};
use crate::run::{Run, next_wave};
use crate::snapshot::{self, Change};
use crate::stop::{Result, Stop, ensure};
use crate::table::Table;

pub async fn compact(
    run: Arc<Run>,
    table: Table,
    min_manifests: u64,
) -> serac_model::Result<Compaction> {
    let Some(head) = &table.head else { return run.outcome(FileCounts::default(), Ok(None)) };
    let mut found = head.counts();
    // No more manifests have live entries than there are files.
    let may_be_due = head.total("total-data-files").is_none()
        || found.data_files.saturating_add(found.delete_files) >= min_manifests;
    let rewrite = match List::read(&run, &table).await {
        Ok(list) => merge(&run, Arc::new(table), list, min_manifests, &mut found).await,
        Err(Stop::Leave(_)) if !may_be_due => Ok(None),
        Err(stop) => Err(stop),
    };
    run.outcome(found, rewrite)
}

async fn merge(
    run: &Arc<Run>,
    table: Arc<Table>,
    list: List,
    min_manifests: u64,
    found: &mut FileCounts,
) -> Result<Option<Box<dyn Rewrite>>> {
    let scanner = Scanner::default();
    *found = list.counts();
    found.bytes = match table.supported_head()?.total("total-files-size") {
        Some(bytes) => bytes,
        None => total_bytes(run, &table, &scanner, &list).await?,
    };

    let limit = small_under(Merger::target_bytes(&table));
    let mut small: Vec<_> = list.manifests.iter().filter(|it| it.bytes < limit).cloned().collect();
    if (small.len() as u64) < min_manifests {
        return Ok(None);
    }
    let kind = |manifest: &Manifest| (manifest.spec_id, manifest.has_deletes);
    let mut alike = HashMap::<_, usize>::new();
    small.iter().for_each(|manifest| *alike.entry(kind(manifest)).or_default() += 1);
    small.retain(|manifest| {
        let writable = || {
            table.spec(manifest.spec_id)?.types()?;
            run.check_readable(&manifest.key.path, 0, 0)
        };
        alike[&kind(manifest)] > 1 && writable().map_err(|stop| run.note(stop)).is_ok()
    });
    list.check_writable(run, &table)?;

    let merger = Merger { run: run.clone(), table: table.clone(), removed: Arc::default() };
    let in_time = || run.bytes_in_time().map_err(|stop| run.note(stop)).is_ok();
    let merged = merger.merge(&scanner, small, in_time).await?;
    if merged.is_empty() {
        return Ok(None);
    }
    Ok(Some(Box::new(ManifestRewrite { run: run.clone(), start: table, merged })))
}

async fn total_bytes(run: &Run, table: &Arc<Table>, scanner: &Scanner, list: &List) -> Result<u64> {
    let (mut queue, mut bytes) = (VecDeque::from(list.manifests.clone()), 0u64);
    while !queue.is_empty() {
        run.bytes_in_time()?;
        let wave = next_wave(&mut queue, WAVE_BYTES, |manifest| manifest.bytes);
        for (_, files) in scanner.scan(run, table, wave).await? {
            bytes = files.iter().fold(bytes, |sum, file| sum.saturating_add(file.own_bytes()));
        }
    }
    Ok(bytes)
}

struct ManifestRewrite {
    run: Arc<Run>,
    start: Arc<Table>,
    merged: Vec<Merged>,
}

impl ManifestRewrite {
    async fn on_top_of(&mut self, table: &Table) -> Result<Proposal> {
        let list = snapshot::current_list(&self.run, &self.start, table).await?;
        let kept = Merged::keep_valid(&mut self.merged, &list.manifests);
        ensure!(!self.merged.is_empty(), "Another commit has replaced the manifests");
        let new: Vec<_> = self.merged.iter().filter_map(|it| it.manifest.clone()).collect();
        let (removed, added) = ((list.manifests.len() - kept.len()) as u64, new.len() as u64);
        let entries = new.iter().map(|manifest| manifest.live_files).sum();
        let counts = [("entries-processed", entries), ("changed-partition-count", 0)].into();
        let change = Change { new, kept, counts, new_files: Vec::new() };
        let json = change.write(&self.run, table, &list).await?;
        Ok(Proposal::Snapshot { json, removed, added })
    }
}

#[async_trait]
impl Rewrite for ManifestRewrite {
    async fn propose(&mut self, metadata: Bytes) -> serac_model::Result<Proposal> {
        let proposal = self.on_top_of(&Table::parse(&metadata)?).await;
        snapshot::conclude(&self.run, proposal)
    }

    fn spare_files(&self) -> Vec<String> {
        self.run.spare_files()
    }
}
