//! Lays snapshots out in lanes, newest at the top, as a commit graph is drawn.
//!
//! Each row is drawn by itself, so any stretch of rows makes a page.

use std::collections::HashSet;

use serac_protocol::display::Snapshot;

/// A line that would need one more is not drawn.
const LANES: usize = 8;
const LANE_WIDTH: usize = 18;

#[derive(Debug, PartialEq)]
pub struct Row {
    /// Where the snapshot's dot is.
    pub lane: usize,
    pub lines: Vec<Edge>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Edge {
    /// Down this lane, past the dot.
    Through(usize),
    /// From a child, which comes down this lane.
    FromChild(usize),
    /// To the parent, down this lane.
    ToParent(usize),
}

/// One row for each of `snapshots`, which are newest first. `trunk` keeps the first lane.
pub fn lay_out(snapshots: &[&Snapshot], trunk: &[&Snapshot]) -> Vec<Row> {
    let ids = |all: &[&Snapshot]| all.iter().map(|it| it.snapshot_id).collect::<HashSet<_>>();
    let (mut below, trunk) = (ids(snapshots), ids(trunk));
    // The snapshot that each lane leads down to.
    let mut awaited = [None; LANES];
    let place = |snapshot: &&Snapshot| {
        let id = snapshot.snapshot_id;
        below.remove(&id);
        let mut lines = Vec::new();
        let mut first_child = None;
        for (lane, goal) in awaited.iter_mut().enumerate().filter(|(_, goal)| goal.is_some()) {
            if *goal == Some(id) {
                lines.push(Edge::FromChild(lane));
                first_child = first_child.or(Some(lane));
                *goal = None;
            } else {
                lines.push(Edge::Through(lane));
            }
        }
        let free = (usize::from(!trunk.is_empty())..LANES).find(|lane| awaited[*lane].is_none());
        let lane = if trunk.contains(&id) { Some(0) } else { first_child.or(free) };
        if let Some(parent) = snapshot.parent_snapshot_id.filter(|id| below.contains(id)) {
            // Joining a line that already leads there keeps many siblings within two lanes.
            let shared = awaited.iter().position(|goal| *goal == Some(parent));
            if let Some(down) = if trunk.contains(&id) { lane } else { shared.or(lane) } {
                awaited[down] = Some(parent);
                lines.push(Edge::ToParent(down));
            }
        }
        Row { lane: lane.unwrap_or(LANES), lines }
    };
    snapshots.iter().map(place).collect()
}

/// Of the drawing that holds these rows.
pub fn width<'a>(rows: impl Iterator<Item = &'a Row>) -> usize {
    let lanes = rows.flat_map(|row| row.lines.iter().map(Edge::lane).chain([row.lane]));
    centre(lanes.max().unwrap_or(0)) + LANE_WIDTH / 2
}

fn centre(lane: usize) -> usize {
    lane * LANE_WIDTH + LANE_WIDTH / 2
}

impl Row {
    pub fn x(&self) -> usize {
        centre(self.lane)
    }

    /// The lane that gives each line its colour, and its SVG path in a row 100 high.
    pub fn paths(&self) -> Vec<(usize, String)> {
        let path = |line: &Edge| {
            let (dot, x) = (self.x(), centre(line.lane()));
            match line {
                Edge::Through(lane) => (*lane, format!("M{x} 0V100")),
                Edge::FromChild(lane) => (*lane, format!("M{x} 0C{x} 35 {dot} 15 {dot} 50")),
                Edge::ToParent(_) => (self.lane, format!("M{dot} 50C{dot} 85 {x} 65 {x} 100")),
            }
        };
        self.lines.iter().map(path).collect()
    }
}

impl Edge {
    fn lane(&self) -> usize {
        let (Self::Through(lane) | Self::FromChild(lane) | Self::ToParent(lane)) = *self;
        lane
    }
}

#[cfg(test)]
mod tests {
    use super::Edge::*;
    use super::*;

    /// Takes each snapshot's id and its parent's, newest first.
    fn rows(edges: &[(i64, i64)], trunk: &[i64]) -> Vec<(usize, Vec<Edge>)> {
        let snapshot = |&(snapshot_id, parent): &(i64, i64)| Snapshot {
            snapshot_id,
            parent_snapshot_id: Some(parent),
            ..Snapshot::default()
        };
        let all: Vec<_> = edges.iter().map(snapshot).collect();
        let trunk: Vec<_> = all.iter().filter(|it| trunk.contains(&it.snapshot_id)).collect();
        let rows = lay_out(&all.iter().collect::<Vec<_>>(), &trunk);
        rows.into_iter().map(|row| (row.lane, row.lines)).collect()
    }

    #[test]
    fn a_branch_runs_beside_the_trunk_down_to_where_it_began() {
        let expected = [
            (1, vec![ToParent(1)]),
            (0, vec![Through(1), ToParent(0)]),
            (1, vec![Through(0), FromChild(1), ToParent(1)]),
            (0, vec![FromChild(0), Through(1), ToParent(0)]),
            // Its parent has expired.
            (0, vec![FromChild(0), FromChild(1)]),
        ];
        assert_eq!(rows(&[(5, 3), (4, 2), (3, 1), (2, 1), (1, 0)], &[4, 2, 1]), expected);
    }

    #[test]
    fn any_number_of_branches_stays_within_the_lanes() {
        let tips = (1..=500).map(|n| (1000 + n, n));
        let trunk: Vec<_> = (1..=500).rev().collect();
        let edges: Vec<_> = tips.chain(trunk.iter().map(|n| (*n, n - 1))).collect();
        let rows = rows(&edges, &trunk);
        assert_eq!(rows.iter().map(|(lane, _)| *lane).max(), Some(LANES));
        assert!(rows.iter().all(|(_, lines)| lines.len() <= LANES + 1));
    }

    #[test]
    fn a_snapshot_that_is_its_own_ancestor_gets_no_line_upwards() {
        let expected = [(0, vec![ToParent(0)]), (0, vec![FromChild(0)])];
        assert_eq!(rows(&[(2, 1), (1, 2)], &[]), expected);
    }
}
