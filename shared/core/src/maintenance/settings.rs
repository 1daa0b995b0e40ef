//! The settings in force for one table.
//!
//! The switch turns maintenance on, and setting it takes the right to write the table's data.
//! Attaching a policy does not. So a policy may tune compaction, turn a step off, or keep more than
//! the switch says, but it never causes a delete that the switch would not.

use std::collections::BTreeMap;
use std::time::Duration;

use serac_iceberg::{Retention, TableMetadata};
use serac_model::{
    Address, CatalogKind, DataCompaction, Dropped, MaintenanceStep, MaintenanceSwitch, Millis,
    Policy, PolicyContent, PolicySetting, PolicyType, Result, Switch, Table,
};
use serac_protocol::MaintenanceSettings;

use super::policies::nearest_policies;
use crate::context::ReadContext;

pub(crate) const MILLIS_PER_DAY: f64 = 86_400_000.0;
/// Iceberg's own defaults.
pub(crate) const DEFAULT_SWITCH: MaintenanceSwitch = MaintenanceSwitch {
    on: false,
    since: Millis(0),
    keep_ms: 5 * MILLIS_PER_DAY as i64,
    keep_snapshots: 1,
    only_catalog: None,
};
const TARGET_FILE_BYTES: u64 = 512 << 20;
const ORPHAN_DAYS: f64 = 3.0;
/// A younger file may belong to a job that is still running, whatever a policy says.
const LEAST_ORPHAN_DAYS: f64 = 1.0;
const ALL_STEPS: &[MaintenanceStep] = &[
    MaintenanceStep::DataCompaction,
    MaintenanceStep::ManifestCompaction,
    MaintenanceStep::SnapshotExpiry,
    MaintenanceStep::FileCleanup,
    MaintenanceStep::OrphanRemoval,
];

/// Why a step is not run.
#[derive(Debug, Clone, PartialEq)]
pub enum Hold {
    /// Its policy says `"enable": false`.
    TurnedOff,
    Because(String),
}

pub struct Settings {
    /// The nearest one, or else the default.
    pub switch: MaintenanceSwitch,
    /// The catalog's undrop window.
    pub window: Duration,
    /// The latest time at which an administrator said that no other catalog uses the table's files.
    pub only_catalog: Option<Millis>,
    policies: BTreeMap<MaintenanceStep, PolicyContent>,
    holds: BTreeMap<MaintenanceStep, Hold>,
}

impl Settings {
    /// `context` has read the table's address.
    pub async fn read(context: &ReadContext, table: &Table) -> Result<Self> {
        let address = &table.node.address;
        let mut settings = Self::of_switch(context, address)?;
        settings.only_catalog = context.only_catalog(table)?;
        if context.is_on(Switch::Policies) {
            let policies = nearest_policies(&context.store(), &context.lineage(address)?).await?;
            policies.iter().for_each(|policy| settings.apply(policy));
        }
        let confirm = "An administrator can say that no other catalog does: serac maintenance enable NAME --only-catalog";
        if table.pointer.may_be_shared(settings.only_catalog) {
            match table.pointer.imported {
                Some(_) => settings.hold(ALL_STEPS, format!("The table was imported, and its writers may still use its old catalog. {confirm}")),
                None => settings.hold(&[MaintenanceStep::FileCleanup], format!("The table was registered, so another catalog may use its files. {confirm}")),
            }
        }
        if context.realm().shares_files {
            let realm = &context.realm().name;
            settings.hold(ALL_STEPS, format!("The realm was restored, and its original may still use the files. An operator can say that it does not: serac realm own-files {realm}"));
        }
        let origin = context.realm().origin.filter(|it| !it.is_recovered);
        let restored = origin.map(|it| it.restored);
        if restored > table.pointer.since && restored > settings.only_catalog {
            let realm = &context.realm().name;
            settings.hold(&[MaintenanceStep::FileCleanup], format!("The realm was restored, and the files of commits after its backup would pass for orphans. An operator can look for those commits: serac recover --realm {realm}"));
        }
        if context.catalog()?.catalog_kind == CatalogKind::External
            || context.mount_above(address).is_some()
        {
            settings.hold(ALL_STEPS, "Another catalog owns the table".into());
        }
        Ok(settings)
    }

    /// Without the policies and holds of any one table.
    pub fn of_switch(context: &ReadContext, address: &Address) -> Result<Self> {
        Ok(Self {
            switch: context.maintenance_switch(address)?.map_or(DEFAULT_SWITCH, |(_, it)| it),
            only_catalog: None,
            window: Dropped::retention(&context.catalog()?.properties)?,
            policies: BTreeMap::new(),
            holds: BTreeMap::new(),
        })
    }

    /// An erasure is a cleanup with no window, also where maintenance is off.
    pub fn for_erasure(mut self) -> Self {
        (self.switch.on, self.window) = (true, Duration::ZERO);
        self.holds.insert(MaintenanceStep::SnapshotExpiry, Hold::TurnedOff);
        self
    }

    pub fn hold_on(&self, step: MaintenanceStep) -> Option<&Hold> {
        self.holds.get(&step)
    }

    /// For a table with no `history.expire` properties.
    pub fn retention(&self) -> Retention {
        let asked = |setting| self.number(MaintenanceStep::SnapshotExpiry, setting).unwrap_or(0.0);
        let age = asked(PolicySetting::MaxSnapshotAgeDays) * MILLIS_PER_DAY;
        let count = asked(PolicySetting::MinSnapshotToKeep);
        Retention {
            max_age_ms: self.switch.keep_ms.max(age as i64),
            min_snapshots: self.switch.keep_snapshots.max(count as u32),
        }
    }

    pub fn describe(&self, retention: Retention) -> MaintenanceSettings {
        MaintenanceSettings {
            enabled: self.switch.on,
            keep_days: retention.max_age_ms as f64 / MILLIS_PER_DAY,
            keep_snapshots: retention.min_snapshots,
            undo_window_seconds: self.window.as_secs(),
        }
    }

    pub fn compaction(&self, table: &TableMetadata) -> DataCompaction {
        let count = |it| self.number(MaintenanceStep::DataCompaction, it).map(|it| it as u64);
        let own = table.properties().get("write.target-file-size-bytes");
        let target = count(PolicySetting::TargetFileSizeBytes).or_else(|| own?.parse().ok());
        DataCompaction {
            target_file_bytes: target.filter(|it| *it > 0).unwrap_or(TARGET_FILE_BYTES),
            min_input_files: count(PolicySetting::MinInputFiles).unwrap_or(5).max(2),
            min_delete_files: count(PolicySetting::MinDeleteFiles).unwrap_or(10).max(1),
        }
    }

    pub fn min_manifests(&self) -> u64 {
        let asked = self.number(MaintenanceStep::ManifestCompaction, PolicySetting::MinSnapshots);
        asked.map_or(100, |it| it as u64).max(2)
    }

    /// How old a file that no metadata names must be to count as an orphan.
    pub fn orphan_age(&self) -> Duration {
        let asked =
            self.number(MaintenanceStep::OrphanRemoval, PolicySetting::MaxOrphanFileAgeInDays);
        seconds(asked.unwrap_or(ORPHAN_DAYS).max(LEAST_ORPHAN_DAYS) * MILLIS_PER_DAY / 1000.0)
    }

    /// The least time between two runs of the step, if its policy sets one.
    pub fn interval(&self, step: MaintenanceStep) -> Option<Duration> {
        self.number(step, PolicySetting::MinIntervalHours).map(|hours| seconds(hours * 3600.0))
    }

    fn number(&self, step: MaintenanceStep, setting: PolicySetting) -> Option<f64> {
        self.policies.get(&step)?.get(setting)
    }

    fn apply(&mut self, policy: &Policy) {
        let step = match policy.policy_type {
            PolicyType::DataCompaction => MaintenanceStep::DataCompaction,
            PolicyType::MetadataCompaction => MaintenanceStep::ManifestCompaction,
            PolicyType::SnapshotExpiry => MaintenanceStep::SnapshotExpiry,
            PolicyType::OrphanFileRemoval => MaintenanceStep::OrphanRemoval,
        };
        match PolicyContent::parse(policy.policy_type, &policy.content) {
            Ok(content) if content.is_enabled => drop(self.policies.insert(step, content)),
            Ok(_) => drop(self.holds.insert(step, Hold::TurnedOff)),
            Err(error) => self.hold(&[step], format!("{}: {error}", policy.node.address)),
        }
    }

    fn hold(&mut self, steps: &[MaintenanceStep], reason: String) {
        for step in steps {
            self.holds.entry(*step).or_insert_with(|| Hold::Because(reason.clone()));
        }
    }
}

fn seconds(count: f64) -> Duration {
    Duration::try_from_secs_f64(count).unwrap_or(Duration::MAX)
}
