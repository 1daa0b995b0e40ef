//! The maintenance that Serac runs itself. Real Parquet files are for the judges and for the
//! compaction crate's own tests.

mod cleanup;
mod compaction;
mod erase;
mod expiry;
mod health;
mod undo;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serac_model::Compactor;
use serac_platform::Deadline;
use serac_tests::{Client, Pending, Rig, Value, avro, json};

use crate::iceberg::fixtures::*;

pub const HOUR: Duration = Duration::from_secs(3600);
const OWN: &str = "/api/catalog/serac/v1/demo";
const MAINTENANCE: &str = "namespaces/db/tables/t/maintenance";

/// The table `db.t`, and a root whose token follows the clock.
pub struct Lake {
    pub rig: Rig,
    folder: String,
    root: Mutex<Client>,
}

impl Lake {
    pub async fn empty() -> Self {
        let (rig, created) = with_table().await;
        Self { folder: location(&created).to_owned(), root: Mutex::new(rig.root.clone()), rig }
    }

    /// Three snapshots. Each replaces the one data file of the one before, and all keep `kept`.
    pub async fn with_history() -> Self {
        let lake = Self::empty().await;
        lake.write(1, &["kept", "1"], &[]).await;
        lake.write(2, &["kept", "2"], &["1"]).await;
        lake.write(3, &["kept", "3"], &["2"]).await;
        lake
    }

    /// [`Self::with_history`] six days later, when maintenance has expired snapshots 1 and 2.
    pub async fn after_expiry() -> Self {
        let lake = Self::with_history().await;
        lake.enable(json!({})).await;
        lake.days_later(6).await;
        assert_eq!(lake.snapshots().await, [3]);
        lake
    }

    pub fn demo(&self) -> Client {
        self.root.lock().unwrap().demo()
    }

    pub fn own(&self) -> Client {
        self.root.lock().unwrap().at(OWN)
    }

    pub fn path(&self, below: &str) -> String {
        format!("{}/{below}", self.folder)
    }

    pub async fn load(&self) -> Value {
        self.demo().get(T).await.ok()
    }

    pub async fn snapshots(&self) -> Vec<Value> {
        snapshot_ids(&self.load().await)
    }

    pub async fn put(&self, below: &str, body: impl Into<Vec<u8>>) {
        assert_eq!(self.rig.s3().put(&self.path(below), body.into()).await.status, 200);
    }

    pub async fn has(&self, below: &str) -> bool {
        self.rig.s3().get(&self.path(below)).await.status == 200
    }

    /// The names of the files that start with `start`.
    async fn files(&self, start: &str) -> Vec<String> {
        let files = self.rig.s3().files(&self.path(start)).await;
        files.iter().map(|file| file.rsplit('/').next().unwrap().to_owned()).collect()
    }

    /// Commits a snapshot with a manifest of its own. The names are of files in `data/`.
    pub async fn write(&self, id: i64, live: &[&str], removed: &[&str]) {
        for name in live {
            self.put(&format!("data/{name}"), "rows").await;
        }
        let paths = |names: &[&str]| -> Vec<_> {
            names.iter().map(|it| self.path(&format!("data/{it}"))).collect()
        };
        self.commit(id, avro::manifest_removing(&paths(live), &paths(removed))).await;
    }

    async fn commit(&self, id: i64, manifest: Vec<u8>) {
        let path = format!("metadata/m{id}.avro");
        self.put(&path, manifest).await;
        self.put(&format!("metadata/snap-{id}.avro"), avro::manifest_list(&[self.path(&path)]))
            .await;
        self.demo().post(T, append(&self.load().await, id)).await.ok();
    }

    pub async fn update(&self, update: Value) -> Value {
        self.demo().post(T, json!({ "requirements": [], "updates": [update] })).await.ok()
    }

    pub async fn enable(&self, settings: Value) -> Value {
        self.own().put(MAINTENANCE, settings).await.ok()
    }

    async fn attach(&self, kind: &str, content: Value) {
        let policies = self.root.lock().unwrap().at("/api/catalog/polaris/v1/demo/namespaces/db");
        let policy = json!({ "name": kind, "type": format!("system.{kind}"), "content": content.to_string() });
        policies.post("policies", policy).await.ok();
        let target = json!({ "target": { "type": "table-like", "path": ["db", "t"] } });
        policies.put(format!("policies/{kind}/mappings"), target).await.expect(204);
    }

    pub async fn health(&self) -> Value {
        self.own().get(MAINTENANCE).await.ok()
    }

    /// Why the step is stuck, or nothing.
    pub async fn stuck(&self, step: &str) -> String {
        let health = self.health().await;
        let stuck = health["stuck"].as_array().unwrap().iter().find(|it| it["step"] == step);
        stuck.map(|it| text(it, "/reason").to_owned()).unwrap_or_default()
    }

    pub fn undo(&self) -> Pending {
        self.own().post(format!("{MAINTENANCE}/undo"), json!({}))
    }

    pub async fn wait(&self, time: Duration) {
        self.rig.clock.advance(time);
        let root = self.rig.root_again().await;
        *self.root.lock().unwrap() = root;
    }

    /// Lets the days pass, and then does what has become due.
    pub async fn days_later(&self, days: u32) {
        self.wait(HOUR * 24 * days).await;
        self.work().await;
    }

    pub async fn work(&self) {
        self.work_with(Arc::new(compaction::Scripted::default())).await;
    }

    /// Runs the stream and both queues once.
    async fn work_with(&self, compactor: Arc<dyn Compactor>) {
        let (worker, deadline) = (self.rig.stack.new_worker(), Deadline::after(HOUR / 4));
        self.rig.stack.worker().handle_stream().await.unwrap();
        worker.run_due_tasks(deadline).await.unwrap();
        worker.run_maintenance(compactor, deadline).await.unwrap();
        self.rig.stack.worker().handle_stream().await.unwrap();
    }

    /// Asks for a run, and gives what it came to.
    pub async fn run(&self) -> Value {
        let path = format!("{MAINTENANCE}/run");
        assert_eq!(self.own().post(&path, json!({})).await.ok()["finished"], false);
        self.work().await;
        let status = self.own().get(&path).await.ok();
        assert_eq!(status["finished"], true);
        status
    }
}

pub fn set_ref(name: &str, kind: &str, snapshot: i64) -> Value {
    json!({ "action": "set-snapshot-ref", "ref-name": name, "type": kind, "snapshot-id": snapshot })
}
