//! A policy's content, and the settings in it that Serac acts on.
//!
//! `config` is open to every engine's keys. But a misspelt key of Serac's would leave a default
//! in force that the author meant to replace, so a key that is nearly one of ours is refused.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Error, ErrorKind, PolicyType, Result, limits};

const VERSION: &str = "2025-02-03";
/// Iceberg's table properties have two of our settings under this prefix.
const ICEBERG_EXPIRY: &str = "history.expire.";
/// Words that leave a key's meaning as it is, but for its unit.
const FILLERS: [&str; 19] = [
    "in", "to", "keep", "count", "num", "ms", "milli", "sec", "second", "minute", "hour", "day",
    "byte", "kb", "kib", "mb", "mib", "gb", "gib",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PolicySetting {
    MinIntervalHours,
    MaxSnapshotAgeDays,
    MinSnapshotToKeep,
    MaxSnapshots,
    TargetFileSizeBytes,
    MinInputFiles,
    MinDeleteFiles,
    MinSnapshots,
    MaxOrphanFileAgeInDays,
}

/// A policy's content, parsed and validated.
#[derive(Debug)]
pub struct PolicyContent {
    pub is_enabled: bool,
    settings: BTreeMap<PolicySetting, f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    enable: bool,
    version: Option<String>,
    config: Option<Map<String, Value>>,
    max_orphan_file_age_in_days: Option<u32>,
    locations: Option<Vec<String>>,
}

impl PolicyContent {
    pub fn parse(policy_type: PolicyType, json: &str) -> Result<Self> {
        let fields = Fields::parse(policy_type, json)?;
        let config = fields.config.unwrap_or_default();
        let ours = PolicySetting::of(policy_type);
        let mut settings = BTreeMap::new();
        if let Some(days) = fields.max_orphan_file_age_in_days {
            settings.insert(PolicySetting::MaxOrphanFileAgeInDays, days.into());
        }
        let mut others = Vec::new();
        for (key, value) in &config {
            if value.is_array() || value.is_object() {
                return Err(invalid(format!("the values in config must be scalars, unlike {key}")));
            }
            let Some(setting) = ours.iter().find(|it| it.is_spelled(key)) else {
                others.push(key);
                continue;
            };
            let number = setting.read(key, value)?;
            if settings.insert(*setting, number).is_some_and(|earlier| earlier != number) {
                return Err(invalid(format!("it gives {} two values", setting.key())));
            }
        }
        for key in others {
            // Beside Serac's own key, another name or unit for the setting is for another reader.
            let name = key.strip_prefix(ICEBERG_EXPIRY).unwrap_or(key);
            let is_meant = |it: &&PolicySetting| {
                let is_alike = stem(name) == stem(it.key()) || lacks_a_word(name, it.key());
                is_typo(key, it.key()) || (is_alike && !settings.contains_key(it))
            };
            if let Some(meant) = ours.iter().find(is_meant) {
                let meant = meant.key();
                return Err(invalid(format!("config has {key}, but Serac's key is {meant}")));
            }
        }
        Ok(Self { is_enabled: fields.enable, settings })
    }

    pub fn get(&self, setting: PolicySetting) -> Option<f64> {
        self.settings.get(&setting).copied()
    }
}

impl Fields {
    fn parse(policy_type: PolicyType, json: &str) -> Result<Self> {
        if json.len() > limits::PROPERTIES_BYTES {
            return Err(invalid("its content may take 64 KB"));
        }
        if !json.trim_start().starts_with('{') {
            return Err(invalid("its content must be a JSON object"));
        }
        let fields: Self = serde_json::from_str(json).map_err(invalid)?;
        if fields.version.as_ref().is_some_and(|version| version != VERSION) {
            return Err(invalid(format!("the only version is {VERSION}")));
        }
        let about_orphans =
            fields.max_orphan_file_age_in_days.is_some() || fields.locations.is_some();
        if about_orphans && policy_type != PolicyType::OrphanFileRemoval {
            return Err(invalid(
                "max_orphan_file_age_in_days and locations belong to system.orphan-file-removal",
            ));
        }
        Ok(fields)
    }
}

impl PolicySetting {
    fn of(policy_type: PolicyType) -> &'static [Self] {
        use PolicySetting::*;
        match policy_type {
            PolicyType::SnapshotExpiry => {
                &[MinIntervalHours, MaxSnapshotAgeDays, MinSnapshotToKeep, MaxSnapshots]
            }
            PolicyType::DataCompaction => {
                &[MinIntervalHours, TargetFileSizeBytes, MinInputFiles, MinDeleteFiles]
            }
            PolicyType::MetadataCompaction => &[MinIntervalHours, MinSnapshots],
            PolicyType::OrphanFileRemoval => &[MinIntervalHours, MaxOrphanFileAgeInDays],
        }
    }

    pub fn key(self) -> &'static str {
        match self {
            Self::MinIntervalHours => "min_interval_hours",
            Self::MaxSnapshotAgeDays => "max_snapshot_age_days",
            Self::MinSnapshotToKeep => "min_snapshot_to_keep",
            Self::MaxSnapshots => "max_snapshots",
            Self::TargetFileSizeBytes => "target_file_size_bytes",
            Self::MinInputFiles => "min_input_files",
            Self::MinDeleteFiles => "min_delete_files",
            Self::MinSnapshots => "min_snapshots",
            Self::MaxOrphanFileAgeInDays => "max_orphan_file_age_in_days",
        }
    }

    /// Spark's `rewrite_data_files` has two of these settings, with hyphens.
    fn is_spelled(self, key: &str) -> bool {
        let spark_has_it = matches!(self, Self::TargetFileSizeBytes | Self::MinInputFiles);
        key == self.key() || (spark_has_it && key == self.key().replace('_', "-"))
    }

    /// Polaris keeps `config` as text, so its users also write numbers in quotes.
    fn read(self, key: &str, value: &Value) -> Result<f64> {
        let (is_whole, least) = match self {
            Self::MinIntervalHours | Self::MaxSnapshotAgeDays | Self::MaxOrphanFileAgeInDays => {
                (false, 0.0)
            }
            Self::MaxSnapshots | Self::TargetFileSizeBytes => (true, 1.0),
            _ => (true, 0.0),
        };
        let number: Option<f64> = value.as_f64().or_else(|| value.as_str()?.parse().ok());
        let fits = |it: &f64| it.is_finite() && *it >= least && (!is_whole || it.fract() == 0.0);
        number.filter(fits).ok_or_else(|| {
            let kind = if is_whole { "whole number" } else { "number" };
            invalid(format!("{key} must be a {kind} from {least} up, not {value}"))
        })
    }
}

/// Whether `key` is `ours` but for case, punctuation and two letters. `min` for `max` is no slip.
fn is_typo(key: &str, ours: &str) -> bool {
    let [key, ours] = [key, ours].map(|it| words(it).concat());
    let is_opposite = matches!(
        (key.get(..3), ours.get(..3)),
        (Some("min"), Some("max")) | (Some("max"), Some("min"))
    );
    !is_opposite && key.len().abs_diff(ours.len()) <= 2 && strsim::osa_distance(&key, &ours) <= 2
}

/// Whether `key` is `ours` with one word left out. A single word could mean anything.
fn lacks_a_word(key: &str, ours: &str) -> bool {
    let [key, ours] = [key, ours].map(words);
    let is_same = |(a, b): (&String, &String)| a.trim_end_matches('s') == b.trim_end_matches('s');
    let is_without = |gap| key.iter().zip(ours[..gap].iter().chain(&ours[gap + 1..])).all(is_same);
    key.len() > 1 && key.len() + 1 == ours.len() && (0..ours.len()).any(is_without)
}

/// What `max_snapshot_age_days` and `maxSnapshotAgeHours` have in common.
fn stem(key: &str) -> String {
    let words = words(key);
    let words = words.iter().filter(|word| !FILLERS.contains(&word.as_str()));
    let singular = words.map(|word| word.strip_suffix('s').unwrap_or(word));
    singular.filter(|word| !FILLERS.contains(word)).collect()
}

/// In lower case, from a key in snake, kebab or camel case.
fn words(key: &str) -> Vec<String> {
    let (mut spaced, mut after_lower) = (String::new(), false);
    for letter in key.chars() {
        if after_lower && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
        after_lower = letter.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

fn invalid(why: impl std::fmt::Display) -> Error {
    ErrorKind::InvalidPolicy.because(format!("Invalid policy: {why}"))
}
