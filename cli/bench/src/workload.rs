//! The tables of a benchmark, in a namespace of their own, and what is done to them.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use serac_client::AllowStatus;
use serac_model::NamespacePath;
use serac_protocol::CreateNamespaceRequest;
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::history::random;
use super::{History, Target};

const CONTENDED_ATTEMPTS: usize = 50;
const PAGE_SIZE: usize = 100;
const SHARED_TABLE: &str = "contended";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Workload {
    /// Load a table, with storage credentials
    Load,
    /// Append to a table that has no other writer
    Commit,
    /// Load the one table that all share and append to it, until that succeeds. These start
    /// --concurrency at a time
    Contended,
    /// Create an empty table
    Create,
    /// List a page of 100 tables
    List,
    /// 80% loads, 15% commits, 4% listings and 1% creates
    Mixed,
}

#[derive(Clone, Copy)]
pub struct Sizes {
    pub snapshots: usize,
    /// Empty ones, which fill the namespace.
    pub tables: usize,
    pub concurrency: usize,
}

/// A benchmark's tables in one catalog, and the requests that it sends there.
pub struct Bench {
    pub target: Target,
    namespace: String,
    sizes: Sizes,
    /// Each request takes one, so that no two commits conflict by accident.
    idle: Mutex<VecDeque<Lane>>,
    turns: Semaphore,
    /// Noted before each create, since one that fails may still have landed.
    made: Mutex<Vec<String>>,
    conflicts: AtomicUsize,
}

/// A table that only one request at a time uses.
struct Lane {
    path: String,
    history: History,
}

impl Bench {
    pub fn new(target: Target, sizes: Sizes) -> Self {
        let namespace = format!("serac_bench_{:016x}", u64::from_be_bytes(random()));
        let (idle, made, conflicts) = Default::default();
        Self {
            target,
            namespace,
            sizes,
            idle,
            turns: Semaphore::new(sizes.concurrency),
            made,
            conflicts,
        }
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The races that contended commits have lost since this was last asked.
    pub fn take_conflicts(&self) -> usize {
        self.conflicts.swap(0, Ordering::Relaxed)
    }

    /// Calls `on_table` for each table that it has made.
    pub async fn prepare(&self, workloads: &[Workload], on_table: impl Fn()) -> Result<()> {
        let Sizes { snapshots, tables, concurrency } = self.sizes;
        let namespace = NamespacePath(vec![self.namespace.clone()]);
        let request = CreateNamespaceRequest { namespace, properties: None };
        self.target.post("/namespaces", &request).await?;
        for number in 0..concurrency {
            let lane = self.create_with_history(&format!("lane_{number}"), snapshots).await?;
            locked(&self.idle).push_back(lane);
            on_table();
        }
        if workloads.contains(&Workload::Contended) {
            self.create_with_history(SHARED_TABLE, snapshots).await?;
            on_table();
        }
        let fill = async |number| self.create(&format!("empty_{number}")).await.map(|_| on_table());
        stream::iter(0..tables).map(fill).buffer_unordered(concurrency).try_collect().await
    }

    /// Returns the moment of the answer. Upkeep after that is not timed.
    pub async fn request(&self, workload: Workload, number: u32) -> Result<Instant> {
        let _turn = self.turns.acquire().await?;
        let mut lane = locked(&self.idle).pop_front().context("the tables are not prepared")?;
        let answered = self.perform(workload, number, &mut lane).await.map(|()| Instant::now());
        let trimmed = self.trim(&mut lane).await;
        locked(&self.idle).push_back(lane);
        trimmed.context("cannot expire snapshots").and(answered)
    }

    async fn perform(&self, workload: Workload, number: u32, lane: &mut Lane) -> Result<()> {
        // 37 shares no factor with 100, so this spreads each kind evenly over a hundred requests.
        match (workload, number % 100 * 37 % 100) {
            (Workload::Load, _) | (Workload::Mixed, ..80) => {
                self.target.load(&lane.path).await.map(drop)
            }
            (Workload::Commit, _) | (Workload::Mixed, ..95) => {
                self.commit(lane, |history| history.append(1)).await
            }
            (Workload::List, _) | (Workload::Mixed, ..99) => {
                let page = format!("{}?pageToken=&pageSize={PAGE_SIZE}", self.tables());
                self.target.get(&page).await.map(drop)
            }
            (Workload::Create | Workload::Mixed, _) => {
                self.create(&format!("new_{:x}", u64::from_be_bytes(random()))).await.map(drop)
            }
            (Workload::Contended, _) => self.contend().await,
        }
    }

    async fn commit(&self, lane: &mut Lane, change: impl Fn(&mut History) -> Value) -> Result<()> {
        let mut next = lane.history.clone();
        let sent = self.target.post(&lane.path, &change(&mut next)).await.map(drop);
        // One that failed may have landed, and every later one would then conflict.
        if sent.is_ok() || self.has_moved_on(lane).await {
            lane.history = next;
        }
        sent
    }

    async fn has_moved_on(&self, lane: &Lane) -> bool {
        let load = async {
            let loaded = self.target.get(&format!("{}?snapshots=refs", lane.path)).await?;
            anyhow::Ok(History::of(&loaded.unzipped()?)?)
        };
        load.await.is_ok_and(|now| now.head() != lane.history.head())
    }

    async fn contend(&self) -> Result<()> {
        let path = format!("{}/{SHARED_TABLE}", self.tables());
        for _ in 0..CONTENDED_ATTEMPTS {
            let loaded = self.target.load(&format!("{path}?snapshots=refs")).await?;
            let append = History::of(&loaded.unzipped()?)?.append(1);
            if self.target.post(&path, &append).await.allow_status(StatusCode::CONFLICT)?.is_some()
            {
                return Ok(());
            }
            self.conflicts.fetch_add(1, Ordering::Relaxed);
        }
        bail!("a commit lost its race {CONTENDED_ATTEMPTS} times")
    }

    /// Keeps a table near the size that was asked for, however long the run.
    async fn trim(&self, lane: &mut Lane) -> Result<()> {
        let size = self.sizes.snapshots;
        if lane.history.snapshots() < size + (size / 10).max(10) {
            return Ok(());
        }
        self.commit(lane, |history| history.expire(size)).await
    }

    async fn create(&self, name: &str) -> Result<super::target::Body> {
        locked(&self.made).push(name.to_owned());
        self.target.post(&self.tables(), &History::definition(name, self.sizes.snapshots)).await
    }

    async fn create_with_history(&self, name: &str, snapshots: usize) -> Result<Lane> {
        let history = History::of(&self.create(name).await?.unzipped()?)?;
        let mut lane = Lane { path: format!("{}/{name}", self.tables()), history };
        while lane.history.snapshots() < snapshots {
            self.commit(&mut lane, |it| it.grow_towards(snapshots)).await?;
        }
        Ok(lane)
    }

    /// Calls `on_table` for each table that it has dropped.
    pub async fn remove(&self, on_table: impl Fn()) -> Result<()> {
        let remove = async |name| {
            let path = format!("{}/{name}", self.tables());
            // A catalog may forbid purges, or fail on the files that were never written.
            if self.target.delete(&format!("{path}?purgeRequested=true")).await.is_err() {
                self.target.delete(&path).await.allow_status(StatusCode::NOT_FOUND)?;
            }
            on_table();
            anyhow::Ok(())
        };
        let made = std::mem::take(&mut *locked(&self.made));
        let removals = stream::iter(made).map(remove).buffer_unordered(self.sizes.concurrency);
        removals.try_collect::<()>().await?;
        let namespace = self.target.delete(&format!("/namespaces/{}", self.namespace)).await;
        namespace.allow_status(StatusCode::NOT_FOUND).map(drop)
    }

    fn tables(&self) -> String {
        format!("/namespaces/{}/tables", self.namespace)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
