//! Maintenance in the words that the command and the console share.

use crate::{MaintenanceSettings, TableHealth};

impl MaintenanceSettings {
    /// Such as `the last 5 days, and at least 1 snapshot`.
    pub fn retention(&self) -> String {
        let (days, snapshots) = (self.keep_days, self.keep_snapshots.into());
        format!("the last {}, and at least {}", count(days, "day"), count(snapshots, "snapshot"))
    }

    /// In the largest unit that needs no rounding.
    pub fn undo_window(&self) -> String {
        let seconds = self.undo_window_seconds;
        let mut units = [(86_400, "day"), (3_600, "hour"), (60, "minute")].into_iter();
        let whole = units.find(|(length, _)| seconds > 0 && seconds.is_multiple_of(*length));
        let (length, unit) = whole.unwrap_or((1, "second"));
        count((seconds / length) as f64, unit)
    }
}

impl TableHealth {
    /// The worst of `unreadable`, `stuck`, `due` and `ok` that applies.
    pub fn state(&self) -> &'static str {
        match self {
            Self { error: Some(_), .. } => "unreadable",
            Self { stuck, .. } if !stuck.is_empty() => "stuck",
            Self { due, .. } if !due.is_empty() => "due",
            _ => "ok",
        }
    }
}

fn count(number: f64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1.0 { "" } else { "s" })
}

#[cfg(test)]
#[test]
fn settings_are_not_rounded() {
    let settings = |undo_window_seconds| MaintenanceSettings {
        enabled: true,
        keep_days: 0.5,
        keep_snapshots: 1,
        undo_window_seconds,
    };
    assert_eq!(settings(0).retention(), "the last 0.5 days, and at least 1 snapshot");
    let windows = [0, 61, 3_600, 129_600, 604_800].map(|it| settings(it).undo_window());
    assert_eq!(windows, ["0 seconds", "61 seconds", "1 hour", "36 hours", "7 days"]);
}
