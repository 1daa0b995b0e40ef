//! DynamoDB, on dynoxide's database.

mod protocol;

use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use dynoxide::Database;
use tokio::task::spawn_blocking;

use crate::Cloud;
use crate::server::{self, Server};

const TTL_SWEEP_INTERVAL: Duration = Duration::from_secs(60);
/// For each item that it writes, dynoxide looks for its stream's highest number. Without this
/// index that reads the whole stream, and so every write is slower than the last.
const STREAM_INDEX: &str = "CREATE INDEX IF NOT EXISTS serac_stream_order
    ON _stream_records (table_name, CAST(sequence_number AS INTEGER))";

/// A DynamoDB server that stops when dropped. Only the administrator of its cloud may use it.
pub struct DynamoDb {
    server: Server,
}

impl DynamoDb {
    /// Serves the database in `file`, or one in memory.
    pub async fn start(
        file: Option<&Path>,
        cloud: &Cloud,
        listener: std::net::TcpListener,
    ) -> anyhow::Result<Self> {
        let file = file.map(Path::to_owned);
        let database = spawn_blocking(move || match file {
            Some(file) => open(&file).with_context(|| format!("cannot open {}", file.display())),
            None => Ok(Database::memory()?),
        })
        .await??;

        let (authority, hosts) = (cloud.authority.clone(), cloud.hosts.clone());
        let server = Server::start("dynamodb", listener, |listener| async move {
            let sweep = sweep_expired_items(database.clone());
            let answer =
                move |request| protocol::answer(database.clone(), authority.clone(), request);
            tokio::join!(server::serve(listener, hosts, answer), sweep);
        })
        .await?;
        Ok(Self { server })
    }

    /// `http://127.0.0.1:port`, for a listener on that address.
    pub fn endpoint(&self) -> &str {
        &self.server.endpoint
    }
}

fn open(file: &Path) -> anyhow::Result<Database> {
    if let Some(folder) = file.parent() {
        std::fs::create_dir_all(folder)?;
    }
    let database = Database::new(file.to_str().context("the path is not UTF-8")?)?;
    rusqlite::Connection::open(file)?.execute_batch(STREAM_INDEX)?;
    Ok(database)
}

async fn sweep_expired_items(database: Database) {
    loop {
        let database = database.clone();
        if let Ok(Err(error)) = spawn_blocking(move || database.sweep_ttl()).await {
            tracing::warn!(%error, "cannot delete expired DynamoDB items");
        }
        tokio::time::sleep(TTL_SWEEP_INTERVAL).await;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_write_finds_the_end_of_the_stream_by_an_index() -> anyhow::Result<()> {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("db");
        super::open(&file)?;
        let explain = "EXPLAIN QUERY PLAN SELECT MAX(CAST(sequence_number AS INTEGER))
            FROM _stream_records WHERE table_name = 't'";
        let plan: String =
            rusqlite::Connection::open(file)?.query_row(explain, [], |row| row.get("detail"))?;
        assert!(plan.contains("INDEX serac_stream_order"), "{plan}");
        Ok(())
    }
}
