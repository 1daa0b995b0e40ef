//! Copies the live entries of manifests into fewer new ones.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use serac_iceberg::avro;

use super::entry::for_each_live;
use super::schemas::Extras;
use super::{FileKey, Manifest, ManifestKey, Scanner, Status, Writer};
use crate::limits::{MANIFEST_BYTES, MIB, PARALLEL_READS, WAVE_BYTES};
use crate::run::{Run, compute, next_wave};
use crate::stop::Result;
use crate::table::Table;

/// A new manifest that stands for some whole old ones, for as long as a list has them all.
pub struct Merged {
    pub sources: Vec<ManifestKey>,
    /// `None` if they had no live entries.
    pub manifest: Option<Manifest>,
}

#[derive(Clone)]
pub struct Merger {
    pub run: Arc<Run>,
    pub table: Arc<Table>,
    /// These files' entries become `DELETED`. That is how a writer which commits later learns that
    /// a file it deletes rows from has gone.
    pub removed: Arc<HashSet<FileKey>>,
}

/// A manifest that is being written. It takes the sources that agree in its first three fields.
struct Open {
    spec_id: i32,
    has_deletes: bool,
    extras: Extras,
    writer: Writer,
    sources: Vec<ManifestKey>,
}

impl Merger {
    pub fn target_bytes(table: &Table) -> u64 {
        let chosen = table.number("commit.manifest.target-size-bytes");
        chosen.unwrap_or(8 * MIB).min(MANIFEST_BYTES / 2)
    }

    /// Goes through `manifests` for as long as `go_on` says.
    pub async fn merge(
        &self,
        scanner: &Scanner,
        manifests: Vec<Manifest>,
        go_on: impl Fn() -> bool,
    ) -> Result<Vec<Merged>> {
        let (mut queue, mut open, mut merged) = (VecDeque::from(manifests), Vec::new(), Vec::new());
        while !queue.is_empty() && go_on() {
            let wave = next_wave(&mut queue, WAVE_BYTES, |manifest| manifest.bytes);
            let reads = stream::iter(wave).map(|manifest| async move {
                scanner.read(&self.run, &manifest).await.map(|file| (manifest, file))
            });
            let wave: Vec<_> = reads.buffered(PARALLEL_READS).try_collect().await?;
            let (merger, full);
            merger = self.clone();
            (open, full) = compute(move || {
                let mut full = Vec::new();
                for (manifest, file) in wave {
                    let copied = merger.copy(&manifest, file, &mut open);
                    full.extend(copied.map_err(|stop| stop.with(&manifest.key.path))?);
                }
                Ok((open, full))
            })
            .await?;
            merged.extend(self.write(full).await?);
        }
        merged.extend(self.write(open).await?);
        Ok(merged)
    }

    /// Returns the new manifest if this has filled it.
    fn copy(&self, manifest: &Manifest, file: Bytes, open: &mut Vec<Open>) -> Result<Option<Open>> {
        let reader = avro::Reader::open(file)?;
        let Manifest { spec_id, has_deletes, .. } = *manifest;
        let (spec, extras) = (self.table.spec(spec_id)?, Extras::of_manifest(&reader.schema));
        let fits =
            |it: &Open| (it.spec_id, it.has_deletes, &it.extras) == (spec_id, has_deletes, &extras);
        let index = match open.iter().position(fits) {
            Some(index) => index,
            None => {
                let writer = Writer::new(&self.run, &self.table, spec, has_deletes, &extras)?;
                open.push(Open { spec_id, has_deletes, extras, writer, sources: Vec::new() });
                open.len() - 1
            }
        };
        let Open { writer, sources, .. } = &mut open[index];
        for_each_live(reader, manifest, spec, &[], |file, entry, record| {
            let is_removed = self.removed.contains(&file.key());
            let status = if is_removed { Status::Deleted } else { Status::Existing };
            writer.add(status, &file, entry, record)
        })?;
        sources.push(manifest.key.clone());
        Ok(writer.has_reached(Self::target_bytes(&self.table))?.then(|| open.remove(index)))
    }

    async fn write(&self, manifests: Vec<Open>) -> Result<Vec<Merged>> {
        let mut merged = Vec::new();
        for Open { writer, sources, .. } in manifests {
            if writer.is_empty() {
                merged.push(Merged { sources, manifest: None });
            } else if sources.len() > 1 || !self.removed.is_empty() {
                let manifest = Some(writer.write(&self.run, &self.table).await?);
                merged.push(Merged { sources, manifest });
            }
        }
        Ok(merged)
    }
}

impl Merged {
    /// Forgets those of which another commit has replaced a source, and returns the manifests
    /// that the rest do not stand for.
    pub fn keep_valid(merged: &mut Vec<Self>, listed: &[Manifest]) -> Vec<Manifest> {
        let keys: HashSet<_> = listed.iter().map(|manifest| &manifest.key).collect();
        merged.retain(|merged| merged.sources.iter().all(|source| keys.contains(source)));
        let replaced: HashSet<_> = merged.iter().flat_map(|merged| &merged.sources).collect();
        listed.iter().filter(|manifest| !replaced.contains(&manifest.key)).cloned().collect()
    }
}
