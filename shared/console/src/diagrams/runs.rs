//! A table's size before and after each run of its maintenance, as pairs of bars.

use std::fmt::Write;

use serac_model::{MaintenanceRun, TableSize};

use super::chart::Step;
use crate::parts::format;

/// The drawing's own units. It is stretched to fit.
const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 100.0;
/// With fewer runs than this, the bars grow no wider.
const LEAST_SLOTS: usize = 5;
/// A bar's share of its run's slot.
const BAR: f64 = 0.35;
/// So that a tiny value can be told from none.
const LEAST_HEIGHT: f64 = 2.0;

pub struct Measure {
    pub label: &'static str,
    read: fn(&TableSize) -> Option<u64>,
    write: fn(u64) -> String,
}

pub const MEASURES: [Measure; 4] = [
    Measure { label: "Snapshots", read: |it| it.snapshots, write: |it| format::count(it) },
    Measure { label: "Data files", read: |it| it.data_files, write: |it| format::count(it) },
    Measure { label: "Size", read: |it| it.data_bytes, write: format::bytes },
    Measure { label: "Metadata file", read: |it| it.metadata_bytes, write: format::bytes },
];

pub struct Bars {
    pub label: &'static str,
    /// What the newest run made of it.
    pub latest: String,
    /// SVG paths, with a bar for each run that has the figure.
    pub before: String,
    pub after: String,
    pub steps: Vec<Step>,
}

impl Measure {
    pub fn of(&self, size: &TableSize) -> String {
        (self.read)(size).map_or(format::ABSENT.into(), self.write)
    }

    pub fn change(&self, run: &MaintenanceRun) -> String {
        format!("{} → {}", self.of(&run.before), self.of(&run.after))
    }

    /// `runs` is newest first. There is no chart if no run has this figure.
    pub fn bars(&self, runs: &[MaintenanceRun]) -> Option<Bars> {
        let sizes = runs.iter().flat_map(|run| [&run.before, &run.after]);
        let top = sizes.filter_map(self.read).max()?.max(1) as f64;
        let slot = WIDTH / runs.len().max(LEAST_SLOTS) as f64;
        let (mut before, mut after, mut steps) = (String::new(), String::new(), Vec::new());
        for (index, run) in runs.iter().rev().enumerate() {
            let (x, width) = (index as f64 * slot, BAR * slot);
            let middle = x + slot / 2.0;
            for (path, left, size) in
                [(&mut before, middle - width, &run.before), (&mut after, middle, &run.after)]
            {
                if let Some(value @ 1..) = (self.read)(size) {
                    let y = HEIGHT - (HEIGHT * value as f64 / top).max(LEAST_HEIGHT);
                    write!(path, "M{left:.1} {HEIGHT}V{y:.1}h{width:.1}V{HEIGHT}z").ok()?;
                }
            }
            steps.push(Step {
                x: format!("{x:.1}"),
                width: format!("{slot:.1}"),
                title: format!("{} at {}", self.change(run), format::time(run.started_at_ms)),
            });
        }
        Some(Bars { label: self.label, latest: self.change(runs.first()?), before, after, steps })
    }
}

#[cfg(test)]
mod tests {
    use serac_model::Millis;

    use super::*;

    fn run(before: Option<u64>, after: Option<u64>) -> MaintenanceRun {
        let size = |data_files| TableSize { data_files, ..TableSize::default() };
        MaintenanceRun {
            started_at_ms: Millis(0),
            finished_at_ms: None,
            requested: false,
            before: size(before),
            after: size(after),
            done: Default::default(),
        }
    }

    #[test]
    fn the_oldest_run_is_on_the_left_and_an_absent_figure_has_no_bar() {
        let runs = [run(Some(500), None), run(Some(1000), Some(1))];
        let bars = MEASURES[1].bars(&runs).unwrap();
        assert_eq!(bars.before, "M30.0 100V0.0h70.0V100zM230.0 100V50.0h70.0V100z");
        assert_eq!(bars.after, "M100.0 100V98.0h70.0V100z");
        assert_eq!(bars.latest, "500 → –");
        assert!(MEASURES[2].bars(&runs).is_none() && MEASURES[1].bars(&[]).is_none());
    }
}
