//! Whether a table is due under a policy, judged from its metadata alone.

use std::collections::HashSet;
use std::time::Duration;

use serac_iceberg::{SnapshotView, TableMetadata, TableTotals};
use serac_model::{Millis, Policy, PolicyContent, PolicySetting, PolicyType};

use crate::tables::MetadataFile;

const HOUR: f64 = 3600.0;
const DAY: f64 = 24.0 * HOUR;
const SHORTEST_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    /// Only a commit can change that.
    NotDue,
    /// The policy cannot be acted on, for this reason.
    Invalid(String),
    NotBefore(Millis),
    /// If no engine has acted by `again`, the table may be due again.
    Due {
        reason: String,
        again: Millis,
    },
}

/// A policy's content. Whatever is absent has Iceberg's own default.
struct Settings(PolicyContent);

impl Settings {
    fn count(&self, setting: PolicySetting, default: u64) -> u64 {
        self.0.get(setting).map_or(default, |number| number as u64)
    }

    fn span(&self, setting: PolicySetting, unit: f64, default: f64) -> Duration {
        Duration::try_from_secs_f64(self.0.get(setting).unwrap_or(default) * unit)
            .unwrap_or(Duration::MAX)
    }
}

/// `last` is when the table was last found due under a policy of this type.
pub(super) fn judge(
    policy: &Policy,
    file: &MetadataFile<TableMetadata>,
    last: Option<Millis>,
    now: Millis,
) -> Verdict {
    let settings = match PolicyContent::parse(policy.policy_type, &policy.content) {
        Ok(content) if content.is_enabled => Settings(content),
        Ok(_) => return Verdict::NotDue,
        Err(error) => return Verdict::Invalid(error.message),
    };
    let table = &file.metadata;
    let need = match policy.policy_type {
        PolicyType::SnapshotExpiry => old_snapshots(&settings, table),
        PolicyType::DataCompaction => small_files(&settings, file, last),
        PolicyType::MetadataCompaction => many_manifests(&settings, table, last),
        PolicyType::OrphanFileRemoval => possible_orphans(&settings, table, last),
    };
    let Some((since, reason)) = need else { return Verdict::NotDue };
    let interval =
        settings.span(PolicySetting::MinIntervalHours, HOUR, 24.0).max(SHORTEST_INTERVAL);
    match last.map_or(since, |last| since.max(last + interval)) {
        due if due <= now => Verdict::Due { reason, again: now + interval },
        due => Verdict::NotBefore(due),
    }
}

/// From when the table needs the work, and why.
type Need = Option<(Millis, String)>;

const ALREADY: Millis = Millis(0);

fn old_snapshots(settings: &Settings, table: &TableMetadata) -> Need {
    let heads: HashSet<i64> = table.head_snapshot_ids().collect();
    let kept = settings.count(PolicySetting::MinSnapshotToKeep, 1) as usize;
    let expirable = table.snapshots().rev().skip(kept).filter(|it| !heads.contains(&it.id()));
    let oldest = expirable.map(SnapshotView::timestamp_ms).min()?;
    let (count, most) =
        (table.snapshots().count() as u64, settings.count(PolicySetting::MaxSnapshots, u64::MAX));
    if count > most {
        return Some((
            ALREADY,
            format!("The table has {count} snapshots, and the policy allows {most}"),
        ));
    }
    let age = settings.span(PolicySetting::MaxSnapshotAgeDays, DAY, 5.0);
    Some((
        Millis(oldest) + age,
        format!("A snapshot is older than {} days", age.as_secs_f64() / DAY),
    ))
}

/// Writers can leave any total out, so each is a range, and its milder end decides.
fn small_files(
    settings: &Settings,
    file: &MetadataFile<TableMetadata>,
    last: Option<Millis>,
) -> Need {
    unattended(&file.metadata, last).next()?;
    let totals: TableTotals = serde_json::from_slice(file.document.json()).ok()?;
    let totals = totals.of(file.metadata.current_snapshot_id());
    let (files, deletes) = (totals.data_files.min, totals.delete_files.min);
    if deletes >= settings.count(PolicySetting::MinDeleteFiles, 10).max(1) {
        return Some((ALREADY, format!("The table has {deletes} delete files")));
    }
    let average = totals.bytes.max?.checked_div(files)?;
    let is_small = average < settings.count(PolicySetting::TargetFileSizeBytes, 512 << 20) / 4 * 3;
    (is_small && files >= settings.count(PolicySetting::MinInputFiles, 5)).then(|| {
        (ALREADY, format!("The table has {files} data files of {average} bytes on average"))
    })
}

fn many_manifests(settings: &Settings, table: &TableMetadata, last: Option<Millis>) -> Need {
    let commits = unattended(table, last).count() as u64;
    (commits >= settings.count(PolicySetting::MinSnapshots, 100).max(1)).then(|| {
        (ALREADY, format!("{commits} snapshots have added manifests since the last rewrite"))
    })
}

/// Metadata cannot show orphans. Any write may have left some, which are safe to take in time.
fn possible_orphans(settings: &Settings, table: &TableMetadata, last: Option<Millis>) -> Need {
    let age = settings.span(PolicySetting::MaxOrphanFileAgeInDays, DAY, 3.0);
    let ripe = table.snapshots().map(|snapshot| Millis(snapshot.timestamp_ms()) + age);
    let first = ripe.filter(|ripe| last.is_none_or(|last| *ripe > last)).min()?;
    Some((first, "The table has been written to since orphan files were last looked for".into()))
}

/// The snapshots since the last rewrite and the last signal, newest first.
fn unattended(
    table: &TableMetadata,
    last: Option<Millis>,
) -> impl Iterator<Item = SnapshotView<'_>> {
    table.snapshots().rev().take_while(move |snapshot| {
        snapshot.operation() != Some("replace")
            && last.is_none_or(|last| snapshot.timestamp_ms() > last.0)
    })
}
