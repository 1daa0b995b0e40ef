//! How many rows, files and bytes each snapshot has, as far as the summaries can tell.
//!
//! A summary's totals are running sums that each writer takes over from the parent snapshot, and
//! every one is optional. `total-records` counts the rows in data files, deleted or not, and
//! `total-position-deletes` cannot simply be subtracted: it also counts deletes whose data file
//! is gone, rows that two writers both deleted, and from some writers the deletion vectors that
//! were replaced. So each figure is a range, narrowed by what is known of the parent.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// No data file is smaller: its schema and its footer or header alone take more.
const LEAST_FILE_BYTES: u64 = 100;

/// A count that is known only within bounds. The default is entirely unknown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Figure {
    pub min: u64,
    pub max: Option<u64>,
}

/// What one snapshot holds. The default is a snapshot of which nothing is known.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Totals {
    /// The rows that a query sees.
    pub rows: Figure,
    pub data_files: Figure,
    /// Deletion vectors count as files.
    pub delete_files: Figure,
    /// The size of the data files and delete files.
    pub bytes: Figure,
    /// The rows that this snapshot took out of its parent, in either way, if that is known.
    #[serde(skip)]
    pub deleted_rows: Option<u64>,
    /// The rows in data files.
    #[serde(skip)]
    records: Figure,
    #[serde(skip)]
    position_deletes: Figure,
    #[serde(skip)]
    equality_deletes: Figure,
    /// Whether all deletes are vectors of live data files. A file has at most one, so none overlap.
    #[serde(skip)]
    has_only_live_vectors: bool,
}

/// The totals of all of a table's snapshots. It deserializes from the table's metadata.
#[derive(Deserialize)]
#[serde(from = "Metadata")]
pub struct TableTotals(HashMap<i64, Totals>);

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Metadata {
    format_version: Option<u8>,
    snapshots: Option<Vec<Snapshot>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Snapshot {
    snapshot_id: i64,
    parent_snapshot_id: Option<i64>,
    sequence_number: Option<i64>,
    timestamp_ms: Option<i64>,
    summary: Option<Summary>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
struct Summary {
    operation: Value,
    total_records: Count,
    added_records: Count,
    deleted_records: Count,
    total_data_files: Count,
    added_data_files: Count,
    deleted_data_files: Count,
    total_delete_files: Count,
    added_delete_files: Count,
    added_dvs: Count,
    total_position_deletes: Count,
    added_position_deletes: Count,
    total_equality_deletes: Count,
    added_equality_deletes: Count,
    total_files_size: Count,
    added_files_size: Count,
}

/// A number in a summary, if that is what the writer put there.
#[derive(Default, Clone, Copy, Deserialize)]
#[serde(from = "Value")]
struct Count(Option<u64>);

impl Figure {
    const ZERO: Self = Self::exactly(0);

    pub const fn exactly(number: u64) -> Self {
        Self { min: number, max: Some(number) }
    }

    pub fn exact(self) -> Option<u64> {
        self.max.filter(|max| *max == self.min)
    }

    pub fn is_unknown(self) -> bool {
        self == Self::default()
    }

    /// `500`, `400 to 900`, `at most 900`, `at least 400` or a dash, with numbers as `write` has them.
    pub fn words(self, write: impl Fn(u64) -> String) -> String {
        match (self.min, self.max) {
            (min, Some(max)) if min == max => write(min),
            (0, Some(max)) => format!("at most {}", write(max)),
            (min, Some(max)) => format!("{} to {}", write(min), write(max)),
            (0, None) => "–".to_owned(),
            (min, None) => format!("at least {}", write(min)),
        }
    }

    /// A running sum. One that began again at zero is a lower bound, and so is each that builds
    /// on it.
    fn running(parent: Option<Self>, [total, added]: [Count; 2], is_append: bool) -> Self {
        let Some(total) = total.0 else { return Self::default() };
        let has_gap = parent.is_some_and(|parent| match parent.exact() {
            // An append takes nothing away.
            Some(before) => is_append && total < before.saturating_add(added.or_zero()),
            // With nothing to continue, a writer gets more than it added only by counting.
            None => !parent.is_unknown() || total <= added.or_zero(),
        });
        Self::exactly(total).at_least_if(has_gap)
    }

    fn at_least_if(self, has_gap: bool) -> Self {
        Self { max: self.max.filter(|_| !has_gap), ..self }
    }
}

impl TableTotals {
    /// The totals of one snapshot. `None`, for no current snapshot, gives an empty table's.
    pub fn of(&self, snapshot_id: Option<i64>) -> Totals {
        match snapshot_id {
            None => Totals::EMPTY,
            Some(id) => self.0.get(&id).copied().unwrap_or_default(),
        }
    }
}

impl From<Metadata> for TableTotals {
    fn from(metadata: Metadata) -> Self {
        let mut snapshots = metadata.snapshots.unwrap_or_default();
        snapshots.sort_by_key(|it| (it.sequence_number.unwrap_or(0), it.timestamp_ms));
        let mut all = HashMap::with_capacity(snapshots.len());
        let mut earlier = Totals::EMPTY;
        for snapshot in snapshots {
            let parent = match snapshot.parent_snapshot_id {
                None => Some(Totals::EMPTY),
                Some(id) => all.get(&id).copied(),
            };
            let summary = snapshot.summary.unwrap_or_default();
            earlier = summary.totals(parent, earlier, metadata.format_version != Some(1));
            all.insert(snapshot.snapshot_id, earlier);
        }
        Self(all)
    }
}

impl Totals {
    const EMPTY: Self = Self {
        rows: Figure::ZERO,
        data_files: Figure::ZERO,
        delete_files: Figure::ZERO,
        bytes: Figure::ZERO,
        deleted_rows: None,
        records: Figure::ZERO,
        position_deletes: Figure::ZERO,
        equality_deletes: Figure::ZERO,
        has_only_live_vectors: true,
    };
}

impl Summary {
    /// `parent` is `None` if it has expired. The sums may then continue those of the `earlier`
    /// snapshot, such as one that a tag has kept.
    fn totals(&self, parent: Option<Totals>, earlier: Totals, can_have_deletes: bool) -> Totals {
        let is_oldest = parent.is_none();
        let parent = parent.or_else(|| self.shows_gap().then(Totals::default));
        let follows_gap = |of: fn(Totals) -> Figure| is_oldest && of(earlier).exact().is_none();
        let running = |of: fn(Totals) -> Figure, counts| {
            Figure::running(parent.map(of), counts, self.is_append()).at_least_if(follows_gap(of))
        };
        let records = [self.total_records, self.added_records];
        let data_files = [self.total_data_files, self.added_data_files];
        let (records, data_files) =
            (running(|it| it.records, records), running(|it| it.data_files, data_files));
        let without_deletes = Totals {
            rows: records,
            records,
            data_files,
            bytes: self
                .bytes(parent, data_files, is_oldest)
                .at_least_if(follows_gap(|it| it.bytes)),
            ..Totals::EMPTY
        };
        let with_deletes = self.with_deletes(without_deletes, parent);
        let mut totals = match can_have_deletes && with_deletes.delete_files != Figure::ZERO {
            true => Totals { rows: self.rows(&with_deletes, parent), ..with_deletes },
            false => without_deletes,
        };
        totals.deleted_rows = self.deleted_rows(&totals, parent);
        totals
    }

    /// Whether the totals disagree on what there was before, so that one must have begun again.
    fn shows_gap(&self) -> bool {
        let inherited = [
            self.total_records.less(self.added_records),
            self.total_data_files.less(self.added_data_files),
            self.total_files_size.less(self.added_files_size),
        ];
        let has_some = inherited.iter().flatten().any(|it| *it > 0);
        (has_some && inherited.contains(&Some(0))) || self.is_size_too_small()
    }

    /// For the data files that the snapshot inherited.
    fn is_size_too_small(&self) -> bool {
        let files = self.total_data_files.less(self.added_data_files).unwrap_or(0);
        let bytes = self.total_files_size.less(self.added_files_size);
        bytes.is_some_and(|bytes| bytes < files.saturating_mul(LEAST_FILE_BYTES))
    }

    fn is_append(&self) -> bool {
        self.operation == "append"
    }

    fn bytes(&self, parent: Option<Totals>, data_files: Figure, is_oldest: bool) -> Figure {
        let before = parent.map(|it| it.bytes);
        let adds_files =
            self.added_data_files.or_zero() > 0 || self.added_delete_files.or_zero() > 0;
        let omits_size = adds_files && self.added_files_size.or_zero() == 0;
        let counts = [self.total_files_size, self.added_files_size];
        match Figure::running(before, counts, self.is_append()) {
            Figure::ZERO if data_files != Figure::ZERO => Figure::default(),
            bytes if is_oldest => bytes.at_least_if(omits_size || self.is_size_too_small()),
            bytes => bytes.at_least_if(omits_size && before.is_some_and(|it| bytes.min <= it.min)),
        }
    }

    fn with_deletes(&self, totals: Totals, parent: Option<Totals>) -> Totals {
        // A total that is left out stays as it was, if the snapshot cannot have changed it.
        let total = |of: fn(Totals) -> Figure, counts: [Count; 2], is_unchanged: bool| match (
            counts[0].0,
            parent.map(of),
        ) {
            (None, Some(before)) if is_unchanged => before,
            (_, before) => Figure::running(before, counts, self.is_append()),
        };
        let files = [self.total_delete_files, self.added_delete_files];
        let positions = [self.total_position_deletes, self.added_position_deletes];
        let equalities = [self.total_equality_deletes, self.added_equality_deletes];
        let adds_only_vectors = self.added_dvs.or_zero() > 0
            && self.added_dvs.0 == self.added_delete_files.0
            && self.deleted_data_files.or_zero() == 0;
        Totals {
            delete_files: total(|it| it.delete_files, files, self.is_append()),
            position_deletes: total(|it| it.position_deletes, positions, self.is_append()),
            equality_deletes: total(|it| it.equality_deletes, equalities, self.adds_no_equality()),
            has_only_live_vectors: parent.is_some_and(|it| it.has_only_live_vectors)
                && (self.is_append() || adds_only_vectors),
            ..totals
        }
    }

    /// A writer that counts its position deletes would count its equality deletes too.
    fn adds_no_equality(&self) -> bool {
        let counts_deletes = self.total_position_deletes.0.is_some();
        self.is_append() || (counts_deletes && self.added_equality_deletes.or_zero() == 0)
    }

    /// Of a snapshot that has delete files, or may have.
    fn rows(&self, totals: &Totals, parent: Option<Totals>) -> Figure {
        let Some(records) = totals.records.exact() else { return Figure::default() };
        // One equality delete can hide any number of rows.
        let positions = totals
            .position_deletes
            .exact()
            .filter(|positions| *positions > 0 && totals.equality_deletes == Figure::ZERO);
        let mut min = positions.map_or(0, |positions| records.saturating_sub(positions));
        if totals.has_only_live_vectors && positions.is_some_and(|it| it <= records) {
            return Figure::exactly(min);
        }
        // The deletes that one commit adds are distinct and hit live files, unless it only
        // rewrites older ones.
        let is_rewrite = self.operation == "replace";
        let new_deletes = if is_rewrite { 0 } else { self.added_position_deletes.or_zero() };
        let mut max = records.saturating_sub(new_deletes);

        let before = parent.unwrap_or_default();
        let removed = self.deleted_records.or_zero();
        let added =
            before.records.exact().and_then(|it| records.saturating_add(removed).checked_sub(it));
        let change = if is_rewrite { Some((0, 0)) } else { added.map(|added| (added, removed)) };
        if let Some((added, removed)) = change {
            max = before.rows.max.map_or(max, |most| max.min(most.saturating_add(added)));
            if is_rewrite || self.adds_no_equality() {
                let kept = before.rows.min.saturating_sub(removed).saturating_add(added);
                min = min.max(kept.saturating_sub(new_deletes));
            }
        }
        // Summaries that contradict each other leave only the plain bound.
        let (min, max) = if min <= max { (min, max) } else { (0, records) };
        Figure { min, max: Some(max) }
    }

    fn deleted_rows(&self, totals: &Totals, parent: Option<Totals>) -> Option<u64> {
        let had_deletes = parent.is_some_and(|it| it.delete_files != Figure::ZERO);
        if self.is_append() || (!had_deletes && totals.delete_files == Figure::ZERO) {
            return self.deleted_records.0;
        }
        let before = parent?.rows.exact()?.saturating_add(self.added_records.or_zero());
        before.checked_sub(totals.rows.exact()?)
    }
}

impl Count {
    /// Writers leave out a change of zero.
    fn or_zero(self) -> u64 {
        self.0.unwrap_or(0)
    }

    fn less(self, other: Self) -> Option<u64> {
        Some(self.0?.saturating_sub(other.or_zero()))
    }
}

impl From<Value> for Count {
    fn from(value: Value) -> Self {
        Self(value.as_u64().or_else(|| value.as_str()?.parse().ok()))
    }
}
