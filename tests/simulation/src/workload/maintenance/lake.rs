//! A catalog with maintenance on, and the count of what its users have done.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use serac_compaction::ParquetCompactor;
use serde_json::{Value, json};

use crate::rig::table_files::TableReader;
use crate::rig::{Client, FakeAws, FileWatch, Reply, Request, World, lock, request};
use crate::workload::Summary;

pub(crate) struct Lake<'a> {
    pub world: &'a World,
    pub reader: Arc<TableReader>,
    /// The catalog's undrop window.
    pub window: Duration,
    root: &'a Client,
    summary: RefCell<Summary>,
}

impl<'a> Lake<'a> {
    /// `settings` is the request that enables maintenance.
    pub async fn open(
        world: &'a World,
        root: &'a Client,
        window: Duration,
        settings: Value,
    ) -> Self {
        let reader = Arc::new(TableReader::default());
        lock(&world.network.watch).files = Some(FileWatch::new(window, reader.clone()));
        root.ok(request::create_namespace("a")).await;
        root.ok(request::create_namespace("b")).await;
        root.ok(request::keep_dropped_for(window.as_secs())).await;
        root.ok(Request::put(request::own("maintenance"), settings)).await;
        Self { world, reader, window, root, summary: RefCell::default() }
    }

    /// Has a few files, delete files or manifests be enough for a compaction.
    pub async fn compact_eagerly(&self) {
        for (kind, config) in [
            ("data-compaction", json!({ "min_input_files": 3, "min_delete_files": 2 })),
            ("metadata-compaction", json!({ "min_snapshots": 3 })),
        ] {
            let content = json!({ "enable": true, "config": config }).to_string();
            let policy = json!({ "type": format!("system.{kind}"), "content": content });
            let name = format!("a.{kind}");
            self.root.ok(request::create("policies", &name, policy)).await;
            let catalog = json!({ "type": "catalog", "path": [] });
            self.root.ok(request::attach_policy(&name, "").with("target", catalog)).await;
        }
    }

    pub fn store(&self) -> &FakeAws {
        &self.world.network.services
    }

    pub fn watch<T>(&self, look: impl FnOnce(&mut FileWatch) -> T) -> T {
        look(lock(&self.world.network.watch).files.as_mut().expect("the lake has set it"))
    }

    pub fn tables(&self) -> Vec<String> {
        lock(&self.world.network.watch).live_tables()
    }

    pub fn operations(&self) -> u64 {
        self.summary.borrow().operations
    }

    pub async fn send(&self, origin: u64, kind: &'static str, request: Request) -> Reply {
        let reply = self.root.send_as(origin, &request).await;
        if reply.text("/error/type") == "IllegalStateException" {
            self.watch(|it| it.violations.push(format!("{request} was answered {reply}")));
        }
        self.summary.borrow_mut().note(kind, reply.status);
        reply
    }

    /// One scheduled run of the maintenance function.
    pub async fn sweep(&self, origin: u64) {
        let has_ended = self.world.maintain(origin, Arc::new(ParquetCompactor)).await;
        self.watch(|it| it.count(if has_ended { "sweeps" } else { "sweeps killed" }, 1));
    }

    /// The clocks jump only while nothing runs, since no function lives for days.
    pub async fn wait(&self, time: Duration) {
        self.world.drain().await;
        self.world.jump(time);
        self.world.network.trace(format_args!("{time:?} pass"));
    }

    pub fn check(&self) -> anyhow::Result<()> {
        let mut violations = self.watch(|it| it.violations.clone());
        violations.extend(lock(&self.world.network.watch).violations.clone());
        anyhow::ensure!(violations.is_empty(), violations.join("\n"));
        Ok(())
    }

    pub fn audit(self) -> anyhow::Result<Summary> {
        self.check()?;
        let work = self.watch(|it| it.work.clone());
        let watch = lock(&self.world.network.watch);
        let (faults, purged) = (watch.faults, watch.purged);
        Ok(Summary { faults, purged, work, ..self.summary.into_inner() })
    }
}
