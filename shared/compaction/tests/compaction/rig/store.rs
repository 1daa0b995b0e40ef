use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use serac_model::{ErrorKind, Millis, Result, TableIo};

pub const FOLDER: &str = "s3://lake/table";

#[derive(Default)]
pub struct Store(Mutex<State>);

#[derive(Default)]
pub struct State {
    pub files: BTreeMap<String, Bytes>,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    /// The time is up once this many Parquet files have been read.
    pub time_for_files: Option<usize>,
    /// Writes fail once there have been this many.
    pub room_for_writes: Option<usize>,
    pub most_reads_at_once: usize,
    reading: usize,
    draws: u64,
}

impl Store {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn get(&self, path: &str) -> Bytes {
        self.state().files.get(path).unwrap_or_else(|| panic!("{path} is missing")).clone()
    }

    pub fn put(&self, path: &str, body: impl Into<Bytes>) {
        self.state().files.insert(path.to_owned(), body.into());
    }
}

#[async_trait]
impl TableIo for Store {
    fn owns(&self, path: &str) -> bool {
        path.starts_with(&format!("{FOLDER}/"))
    }

    async fn read(&self, path: &str, max_bytes: usize) -> Result<Bytes> {
        assert!(self.owns(path));
        self.state().reading += 1;
        tokio::task::yield_now().await;
        let mut state = self.state();
        state.most_reads_at_once = state.most_reads_at_once.max(state.reading);
        state.reading -= 1;
        state.reads.push(path.to_owned());
        let file = state.files.get(path).filter(|file| file.len() <= max_bytes);
        file.cloned().ok_or_else(|| ErrorKind::NotFound.because(format!("{path} is missing")))
    }

    async fn write(&self, path: &str, body: Bytes) -> Result<()> {
        assert!(self.owns(path));
        let mut state = self.state();
        if state.room_for_writes == Some(state.writes.len()) {
            return Err(ErrorKind::Unavailable.because("the store is down"));
        }
        state.writes.push(path.to_owned());
        assert!(state.files.insert(path.to_owned(), body).is_none(), "{path} was overwritten");
        Ok(())
    }

    fn now(&self) -> Millis {
        Millis(super::NOW)
    }

    fn random(&self) -> [u8; 16] {
        self.state().draws += 1;
        fastrand::Rng::with_seed(self.state().draws).u128(..).to_le_bytes()
    }

    fn time_left(&self) -> Duration {
        let state = self.state();
        let read = state.reads.iter().filter(|path| path.ends_with(".parquet")).count();
        let is_up = state.time_for_files.is_some_and(|files| read >= files);
        Duration::from_secs(if is_up { 0 } else { 30 })
    }
}
