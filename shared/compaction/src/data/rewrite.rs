//! Rewrites the files that are due in one partition.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use futures_util::{StreamExt, stream};
use serac_iceberg::avro::Record;
use serac_iceberg::avro::ids::{FILE_FORMAT, FILE_PATH, FILE_SIZE, RECORD_COUNT};
use serac_model::DataCompaction;
use tokio::sync::OnceCell;

use super::deletes::Deletes;
use super::format::Format;
use super::output::{Encoded, Output, Reading, Source};
use super::plan::{Inventory, PartitionFiles, Rules};
use super::reach::{DataFiles, Named};
use super::read;
use crate::limits::{FILES_PER_CALL, INPUT_FILE_BYTES, PARALLEL_READS, small_under};
use crate::manifest::{Content, File, List};
use crate::run::{Run, compute, next_wave};
use crate::stop::{Result, Stop};
use crate::table::Table;

/// A data file that is due, and whether any delete applies to it.
type Due = (Arc<File>, bool);

/// Old data files, and the new one that has their rows.
pub struct Replacement {
    pub sources: Vec<Arc<File>>,
    /// With its manifest entry's `data_file`. `None` if every row was deleted.
    pub new: Option<(File, Record)>,
}

pub struct Rewriter<'a> {
    run: Arc<Run>,
    table: Arc<Table>,
    list: &'a List,
    pub rules: Rules,
    format: OnceLock<Result<Arc<Format>>>,
    global_files: Vec<Arc<File>>,
    global_deletes: OnceCell<Result<Arc<Deletes>>>,
    named: Mutex<Named>,
    files_read: AtomicUsize,
}

/// A new file that is being filled.
struct Bin {
    sources: Vec<Due>,
    output: Output,
}

impl Bin {
    /// To copy one file unchanged would gain nothing, and would never end.
    fn is_worth_writing(sources: &[Due]) -> bool {
        !matches!(sources, [] | [(_, false)])
    }
}

impl<'a> Rewriter<'a> {
    pub fn new(
        run: Arc<Run>,
        table: Arc<Table>,
        inventory: &'a Inventory,
        settings: &DataCompaction,
    ) -> Self {
        let mut global_files = inventory.global_deletes();
        if !global_files.is_empty() {
            let data: DataFiles = inventory.files().filter(|file| file.is_data()).collect();
            global_files.retain(|delete| data.reached_by(delete, &Named::new()));
        }
        Self {
            rules: Rules::new(settings, &table),
            run,
            table,
            list: &inventory.list,
            format: OnceLock::new(),
            global_files,
            global_deletes: OnceCell::new(),
            named: Mutex::default(),
            files_read: AtomicUsize::new(0),
        }
    }

    pub fn into_named(self) -> Named {
        self.named.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns what it has finished, and notes why it left the rest.
    pub async fn partition(&self, files: PartitionFiles) -> Vec<Replacement> {
        let mut done = Vec::new();
        if !self.run.has_failed()
            && let Err(stop) = self.try_partition(files, &mut done).await
        {
            self.run.note(stop);
        }
        done
    }

    async fn try_partition(
        &self,
        mut files: PartitionFiles,
        done: &mut Vec<Replacement>,
    ) -> Result<()> {
        let (run, table) = (&*self.run, &*self.table);
        self.bytes_in_time()?;
        let partition = files.data[0].partition.clone();
        let spec = table.spec(partition.spec_id)?;
        spec.types()?;
        let format = self.format.get_or_init(|| {
            run.check_writable(&table.data_folder())?;
            self.list.check_writable(run, table)?;
            Format::of(table, self.rules.target_bytes).map(Arc::new)
        });
        let format = format.clone()?;

        // Only its rows tell which files a position delete file of a whole partition applies to.
        let is_vague =
            |file: &Arc<File>| matches!(file.content, Content::Positions { target: None });
        let vague = files.deletes.iter().filter(|file| is_vague(file)).cloned().collect();
        let mut deletes = Deletes::new(format.columns.clone()).load(run, vague, true).await?;
        let named = std::mem::take(&mut deletes.named);
        let mut due = files.due(run, &self.rules, &named)?;
        due.retain(|(file, _)| {
            read::check(run, file, INPUT_FILE_BYTES).map_err(|it| run.note(it)).is_ok()
        });
        let sources: DataFiles = due.iter().map(|(file, _)| file).collect();
        files.deletes.retain(|delete| !is_vague(delete) && sources.reached_by(delete, &named));
        self.named.lock().unwrap_or_else(PoisonError::into_inner).extend(named);
        if !Bin::is_worth_writing(&due) {
            return Ok(());
        }

        let deletes = deletes.load(run, files.deletes, true).await?;
        let mut global_deletes = None;
        if files.newest_global > Some(due[0].0.sequence_number) {
            let load = || async {
                let deletes = Deletes::new(format.columns.clone());
                deletes.load(run, self.global_files.clone(), true).await.map(Arc::new)
            };
            global_deletes = Some(self.global_deletes.get_or_init(load).await.clone()?);
        }
        let constants = spec.constants(&partition);
        let reading = Arc::new(Reading { format, constants, deletes, global_deletes });
        self.fill_bins(due.into(), reading, done).await
    }

    /// Only the last new file can be small, so a second call finds nothing to merge.
    async fn fill_bins(
        &self,
        mut queue: VecDeque<Due>,
        reading: Arc<Reading>,
        done: &mut Vec<Replacement>,
    ) -> Result<()> {
        let new_bin = || {
            Output::new(reading.format.clone()).map(|output| Bin { sources: Vec::new(), output })
        };
        let mut bin = new_bin()?;
        while let Some(bytes) = queue.front().map(|(file, _)| file.bytes) {
            let in_time = self.bytes_in_time().unwrap_or(0).saturating_sub(bin.output.estimate());
            if in_time < bytes.max(1) {
                self.run.note(Stop::OutOfTime);
                break;
            }
            let wave = next_wave(&mut queue, in_time, |(file, _)| file.bytes);
            let opens =
                stream::iter(wave).map(|due| async { (self.open(&due.0, &reading).await, due) });
            let wave: Vec<_> = opens.buffered(PARALLEL_READS).collect().await;
            for (source, due) in wave {
                let source = match source {
                    Ok(source) => source,
                    // Its neighbours can still be merged.
                    Err(stop @ Stop::Leave(_)) => {
                        self.run.note(stop.with(&due.0.path));
                        continue;
                    }
                    Err(stop) => return Err(stop),
                };
                self.files_read.fetch_add(1, Relaxed);
                let is_full;
                (bin, is_full) = self.is_full(bin, due.0.bytes).await?;
                if is_full {
                    done.push(self.store(std::mem::replace(&mut bin, new_bin()?)).await?);
                }
                let Bin { mut sources, mut output } = bin;
                bin = match compute(move || output.append(source).map(|()| output)).await {
                    Ok(output) => {
                        sources.push(due);
                        Bin { sources, output }
                    }
                    // Some of its rows are among the others', which therefore start again.
                    Err(stop) => {
                        self.run.note(stop.with(&due.0.path));
                        queue.extend(sources);
                        new_bin()?
                    }
                };
            }
        }
        if Bin::is_worth_writing(&bin.sources) {
            done.push(self.store(bin).await?);
        }
        Ok(())
    }

    fn bytes_in_time(&self) -> Result<u64> {
        let is_enough = self.files_read.load(Relaxed) >= FILES_PER_CALL;
        if is_enough { Err(Stop::OutOfTime) } else { self.run.bytes_in_time() }
    }

    async fn open(&self, file: &Arc<File>, reading: &Arc<Reading>) -> Result<Source> {
        let body = read::fetch(&self.run, file, INPUT_FILE_BYTES).await?;
        let (file, reading) = (file.clone(), reading.clone());
        compute(move || Source::open(file, body, reading)).await
    }

    /// Whether it is no longer small, and the next file would take it past the target.
    async fn is_full(&self, mut bin: Bin, next_bytes: u64) -> Result<(Bin, bool)> {
        let target = self.rules.target_bytes;
        let is_full = move |bytes: u64| bytes >= small_under(target) && bytes + next_bytes > target;
        if !Bin::is_worth_writing(&bin.sources) || !is_full(bin.output.estimate()) {
            return Ok((bin, false));
        }
        compute(move || bin.output.settle().map(|bytes| (bin, bytes >= small_under(target)))).await
    }

    async fn store(&self, Bin { sources, output }: Bin) -> Result<Replacement> {
        let sources: Vec<_> = sources.into_iter().map(|(file, _)| file).collect();
        let Some(Encoded { body, rows, record }) = compute(move || output.finish()).await? else {
            return Ok(Replacement { sources, new: None });
        };
        let bytes = body.len() as u64;
        let path =
            self.run.write(&format!("{}/", self.table.data_folder()), "parquet", body).await?;
        let record = record
            .with(FILE_PATH, path.as_str())
            .with(FILE_FORMAT, "PARQUET")
            .with(RECORD_COUNT, rows)
            .with(FILE_SIZE, bytes);
        let file = File {
            path: path.into(),
            content: Content::Data,
            partition: sources[0].partition.clone(),
            // Equality deletes up to here are applied, and later ones must still apply.
            sequence_number: self.table.supported_head()?.sequence_number,
            first_row_id: None,
            rows,
            bytes,
            is_parquet: true,
            is_encrypted: false,
        };
        Ok(Replacement { sources, new: Some((file, record)) })
    }
}
