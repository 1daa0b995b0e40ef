//! Random commits race with compaction, and the table must keep the rows of a plain list.

use std::collections::BTreeMap;

use fastrand::Rng;
use serac_model::Rewrite;
use serde_json::Value as Json;

use crate::rig::*;

/// A row, and whether its file is of the partitioned spec.
type Model = Vec<(Row, bool)>;

struct World {
    random: Rng,
    table: Table,
    model: Model,
    /// What a rollback can return to.
    past: Vec<(Json, Model)>,
    rewrites: Vec<Box<dyn Rewrite>>,
    /// How many rewrites were committed, and how many met a conflict.
    outcomes: BTreeMap<bool, usize>,
}

impl World {
    fn some_rows(&mut self, part: i32) -> Vec<Row> {
        rows(part, Vec::from_iter((0..self.random.usize(1..6)).map(|_| self.random.i64(0..15))))
    }

    fn add_rows(&mut self, scope: Option<i32>, new: &[Row]) -> Json {
        self.model.extend(new.iter().map(|row| (row.clone(), scope.is_some())));
        self.table.data(scope, new)
    }

    async fn step(&mut self) {
        let part = self.random.i32(0..2);
        let scope = (self.random.u8(..4) > 0).then_some(part);
        let (some, has_deletes) = (self.some_rows(part), self.table.version() > 1);
        match self.random.u8(..17) {
            0..=3 => {
                let file = self.add_rows(scope, &some);
                self.table.commit(vec![file]);
            }
            4 | 5 if has_deletes => {
                let id = if self.random.bool() { 1 } else { 3 };
                let matches =
                    |a: &Row, b: &Row| if id == 1 { a.id == b.id } else { a.name == b.name };
                self.model.retain(|(row, is_partitioned)| {
                    let in_scope = scope.is_none() || (*is_partitioned && row.part == part);
                    !(in_scope && some.iter().any(|key| matches(key, row)))
                });
                let mut files = vec![self.table.equality_deletes(scope, &[id], &some)];
                if self.random.bool() {
                    files.push(self.add_rows(scope, &some));
                }
                self.table.commit(files);
            }
            6 if has_deletes => {
                self.model.retain(|(row, _)| row.id != some[0].id);
                self.table.delete_where(|found| found.row.id == some[0].id);
            }
            7 if self.table.version() == 2 => self.delete_across_files(part, some[0].id),
            8 => self.table.overwrite(Vec::new(), |_| false),
            9 if !self.past.is_empty() => {
                let back = self.random.usize(..self.past.len().min(6));
                let (snapshot, model) = self.past.iter().rev().nth(back).unwrap().clone();
                self.table.roll_back(&snapshot);
                self.model = model;
            }
            10 if self.table.version() < 3 && self.random.u8(..4) == 0 => {
                self.table.metadata["format-version"] = (self.table.version() + 1).into();
            }
            11 | 12 => {
                let compaction = self.table.try_start().await.unwrap();
                assert_eq!(compaction.left_for_engine, [""; 0]);
                self.rewrites.extend(compaction.rewrite);
            }
            13 => self.rewrites.extend(self.table.start_manifests(2).await.rewrite),
            14..=16 if !self.rewrites.is_empty() => self.commit_a_rewrite().await,
            _ => {}
        }
        if !self.table.head().is_null() {
            self.past.push((self.table.head().clone(), self.model.clone()));
        }
    }

    /// With one position delete file for a whole partition.
    fn delete_across_files(&mut self, part: i32, below: i64) {
        let is_chosen = |row: &Row| row.part == part && row.id < below && row.id % 2 == 0;
        let files = self.table.data_files();
        let files = Vec::from_iter(files.iter().filter(|file| file["partition"]["part"] == part));
        let mut found = self.table.scan();
        found.retain(|it| {
            is_chosen(&it.row) && files.iter().any(|file| file["file_path"] == it.path)
        });
        let places =
            Vec::from_iter(found.iter().map(|found| (found.path.as_str(), found.position)));
        let deletes = self.table.position_deletes(Some(part), &places);
        self.table.commit(vec![deletes]);
        self.model.retain(|(row, is_partitioned)| !(*is_partitioned && is_chosen(row)));
    }

    async fn commit_a_rewrite(&mut self) {
        let mut rewrite = self.rewrites.swap_remove(self.random.usize(..self.rewrites.len()));
        if self.random.u8(..3) == 0 {
            // Another commit comes first.
            rewrite.propose(self.table.json()).await.unwrap();
            return self.rewrites.push(rewrite);
        }
        let before = self.table.lineage();
        let outcome = self.table.finish(rewrite).await;
        *self.outcomes.entry(outcome.is_ok()).or_default() += 1;
        if before.iter().all(|(_, lineage)| lineage.is_some()) {
            assert_eq!(self.table.lineage(), before);
        }
        self.check();
    }

    fn check(&self) {
        let mut expected = Vec::from_iter(self.model.iter().map(|(row, _)| row.clone()));
        expected.sort();
        assert_eq!(self.table.rows(), expected);
    }
}

#[tokio::test]
async fn no_row_is_lost_and_none_comes_back() {
    let seeds = std::env::var("SERAC_COMPACTION_SEEDS").map_or(12, |it| it.parse().unwrap());
    let mut outcomes = BTreeMap::new();
    for seed in 0..seeds {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let mut table = Table::new([2, 3, 1, 2][seed as usize % 4]);
        table.settings.target_file_bytes = [1400, 1800, 1 << 20][random.usize(..3)];
        table.settings.min_input_files = random.u64(2..4);
        table.settings.min_delete_files = random.u64(1..5);
        if random.bool() {
            table.sort_by(&[(3, "identity", "asc", "nulls-first")]);
        }
        let (model, past, rewrites) = Default::default();
        let mut world = World { random, table, model, past, rewrites, outcomes };
        for _ in 0..50 {
            world.step().await;
        }
        if let Some(rewrite) = world.table.try_start().await.unwrap().rewrite {
            world.table.finish(rewrite).await.unwrap();
        }
        world.check();
        world.table.assert_idle().await;
        outcomes = world.outcomes;
    }
    println!("{outcomes:?}");
    assert_eq!(outcomes.len(), 2, "some rewrites should land, and some conflict");
}
