//! A table's rows, files and bytes over time, from its snapshots' summaries.

use std::fmt::Write;

use serac_iceberg::{Figure, Totals};
use serac_model::Millis;
use serac_protocol::display::Snapshot;

use crate::parts::format;

/// The drawing's own units. It is stretched to fit.
const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 100.0;
/// The last value holds for this share of the width, so that its step can be seen.
const TAIL: f64 = 0.04;
const SLOTS: f64 = 100.0;

pub struct Measure {
    pub label: &'static str,
    read: fn(&Totals) -> Figure,
    write: fn(u64) -> String,
}

pub const MEASURES: [Measure; 3] = [
    Measure { label: "Rows", read: |it| it.rows, write: |it| format::count(it) },
    Measure { label: "Data files", read: |it| it.data_files, write: |it| format::count(it) },
    Measure { label: "Size", read: |it| it.bytes, write: format::bytes },
];

/// Shown only where there are some.
pub const DELETE_FILES: Measure =
    Measure { label: "Delete files", read: |it| it.delete_files, write: |it| format::count(it) };

pub struct Chart {
    pub label: &'static str,
    pub latest: String,
    pub peak: String,
    pub from: String,
    pub to: String,
    /// An SVG path of steps, with a gap where nothing is known.
    pub line: String,
    /// The same, closed along the bottom.
    pub area: String,
    pub steps: Vec<Step>,
}

/// A stretch of the chart, with what pointing at it shows.
pub struct Step {
    pub x: String,
    pub width: String,
    pub title: String,
}

#[derive(Clone, Copy)]
struct Point {
    x: f64,
    at: Millis,
    figure: Figure,
}

impl Point {
    /// A range is drawn at its upper bound, if it has one.
    fn value(&self) -> Option<u64> {
        (!self.figure.is_unknown()).then(|| self.figure.max.unwrap_or(self.figure.min))
    }
}

impl Measure {
    pub fn of(&self, snapshot: &Snapshot) -> String {
        (self.read)(&snapshot.totals).words(self.write)
    }

    /// `line` is newest first. There is no chart if no snapshot records this measure.
    pub fn chart(&self, line: &[&Snapshot]) -> Option<Chart> {
        let figures = line.iter().rev().map(|it| (it.time(), (self.read)(&it.totals)));
        let points = thinned(&placed(figures.collect()));
        let (first, last) = (points.first()?, points.last()?);
        let peak = points.iter().max_by_key(|point| point.value())?;
        let top = peak.value()?.max(1) as f64;
        let peak = Figure {
            min: points.iter().map(|it| it.figure.min).max()?,
            max: points.iter().try_fold(0, |most, it| Some(it.figure.max?.max(most))),
        };

        let (mut path, mut area, mut steps) = (String::new(), String::new(), Vec::new());
        let mut is_drawing = false;
        for (point, end) in points.iter().zip(points.iter().skip(1).map(|it| it.x).chain([WIDTH])) {
            if let Some(value) = point.value() {
                let (x, y) = (point.x, HEIGHT - HEIGHT * value as f64 / top);
                if !is_drawing {
                    write!(path, "M{x:.1} {y:.1}").ok()?;
                    write!(area, "M{x:.1} {HEIGHT}").ok()?;
                }
                write!(path, "V{y:.1}H{end:.1}").ok()?;
                write!(area, "V{y:.1}H{end:.1}V{HEIGHT}").ok()?;
            }
            is_drawing = point.value().is_some();
            steps.push(Step {
                x: format!("{:.1}", point.x),
                width: format!("{:.1}", end - point.x),
                title: format!("{} at {}", point.figure.words(self.write), format::time(point.at)),
            });
        }
        let is_one_day = format::date(first.at) == format::date(last.at);
        let stamp = |at: Millis| if is_one_day { format::time(at) } else { format::date(at) };
        Some(Chart {
            label: self.label,
            latest: last.figure.words(self.write),
            peak: peak.words(self.write),
            from: stamp(first.at),
            to: stamp(last.at),
            line: path,
            area,
            steps,
        })
    }
}

/// By time, except that no point lies left of its parent, whatever the writers' clocks said.
fn placed(values: Vec<(Millis, Figure)>) -> Vec<Point> {
    let start = values.first().map_or(0.0, |(at, _)| at.0 as f64);
    let span = values.iter().map(|(at, _)| at.0 as f64 - start).fold(1.0, f64::max);
    let mut x = 0.0;
    let place = |(at, figure): (Millis, Figure)| {
        x = f64::max(x, (at.0 as f64 - start) / span * WIDTH * (1.0 - TAIL));
        Point { x, at, figure }
    };
    values.into_iter().map(place).collect()
}

/// The first point, and of each slot its highest and its last, so that a peak survives.
fn thinned(points: &[Point]) -> Vec<Point> {
    let Some((first, rest)) = points.split_first() else { return Vec::new() };
    let slot = |point: &Point| (point.x / WIDTH * SLOTS) as usize;
    let mut kept = vec![*first];
    for points in rest.chunk_by(|a, b| slot(a) == slot(b)) {
        let (highest, last) = (points.iter().max_by_key(|it| it.value()), points.last());
        kept.extend(highest.filter(|it| Some(it.value()) != last.map(Point::value)));
        kept.extend(last);
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(values: impl DoubleEndedIterator<Item = (i64, u64)>) -> Option<Chart> {
        chart(values.map(|(at, rows)| (at, Figure::exactly(rows))))
    }

    fn chart(values: impl DoubleEndedIterator<Item = (i64, Figure)>) -> Option<Chart> {
        let snapshot = |(timestamp_ms, rows)| {
            let mut snapshot = Snapshot { timestamp_ms, ..Snapshot::default() };
            snapshot.totals.rows = rows;
            snapshot
        };
        let line: Vec<_> = values.rev().map(snapshot).collect();
        MEASURES[0].chart(&line.iter().collect::<Vec<_>>())
    }

    #[test]
    fn each_value_holds_until_the_next() {
        let chart = rows([(0, 10), (500, 40), (1000, 20)].into_iter()).unwrap();
        assert_eq!(chart.line, "M0.0 75.0V75.0H480.0V0.0H960.0V50.0H1000.0");
        assert_eq!([chart.latest, chart.peak], ["20", "40"]);
    }

    #[test]
    fn what_was_not_recorded_is_a_gap_and_not_the_value_before() {
        let (ten, unknown) = (Figure::exactly(10), Figure::default());
        let chart = chart([(0, ten), (250, unknown), (500, ten), (1000, unknown)].into_iter());
        let chart = chart.unwrap();
        assert_eq!(chart.line, "M0.0 0.0V0.0H240.0M480.0 0.0V0.0H960.0");
        assert_eq!([chart.latest, chart.peak], ["–", "at least 10"]);
    }

    #[test]
    fn a_long_history_is_thinned_and_keeps_its_peak() {
        let chart = rows((0..10_000).map(|n| (n, if n == 4321 { 9000 } else { 7 }))).unwrap();
        assert!(chart.steps.len() <= 2 * SLOTS as usize);
        assert_eq!([chart.latest, chart.peak], ["7", "9,000"]);
    }

    #[test]
    fn odd_clocks_and_empty_tables_still_give_numbers() {
        let chart = rows([(i64::MAX, 0), (i64::MIN, 0), (0, 0)].into_iter()).unwrap();
        assert!(!chart.line.contains("NaN") && !chart.line.contains('-'), "{}", chart.line);
        assert!(rows([].into_iter()).is_none());
    }
}
