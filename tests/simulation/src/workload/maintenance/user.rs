//! What users do to a table while it is maintained.

use serac_model::Millis;
use serde_json::{Value, json};

use super::engine::Engine;
use super::lake::Lake;
use crate::rig::table_files::head;
use crate::rig::{Reply, Request, request};

const NAMES: [&str; 3] = ["a.t", "a.u", "b.t"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Move {
    Append,
    AppendToBranch,
    DeleteByPosition,
    DeleteByEquality,
    DeleteByCopy,
    RollBack,
    /// Has Serac roll back to the time of an old metadata file, whose snapshots may have expired.
    RollBackInTime,
    SetRef,
    RemoveRef,
    RemoveSnapshot,
    SetStatistics,
    /// Writes files, and never commits them.
    Abandon,
    /// Commits an old file. Commits take no lock, so this is safe only before a batch has begun.
    Adopt,
    Rename,
    DropAndUndrop,
    Undrop,
    Purge,
    /// Registers an old metadata file, with `overwrite`.
    Overwrite,
    /// Takes back the last change in that way, which may have been an overwrite too.
    OverwriteWithLast,
    /// Drops the table, and registers an earlier metadata file as a new one.
    DropAndRegister,
    RequestRun,
    Undo,
    Resume,
    ConfirmOnlyCatalog,
}

/// Makes one move. All of its requests have the same origin.
pub(crate) struct User<'a> {
    lake: &'a Lake<'a>,
    pub origin: u64,
}

impl<'a> User<'a> {
    pub fn new(lake: &'a Lake<'a>) -> Self {
        Self { lake, origin: lake.world.new_origin() }
    }

    /// Its metadata log is short, so that files leave it.
    pub async fn create_table(&self) {
        let dice = &self.lake.world.dice;
        let properties = json!({
            "write.metadata.previous-versions-max": dice.pick(&["2", "10"]),
            "write.metadata.delete-after-commit.enabled": dice.pick(&["true", "false"]),
        });
        let name = *dice.pick(&NAMES);
        let create = request::create_table(name).with("properties", properties);
        self.send("create", create).await;
    }

    /// Gives up as soon as a step fails.
    pub async fn make(&self, chosen: Move, table: &str) -> Option<Reply> {
        let dice = &self.lake.world.dice;
        let (other, (name, kind)) =
            (*dice.pick(&NAMES), *dice.pick(&[("side", "branch"), ("mark", "tag")]));
        let maintenance = |rest| request::maintenance(table, rest);
        let commit = async |kind, change: &dyn Fn(&Engine<'_>) -> Option<Value>| {
            let change = change(&self.load(table).await?)?;
            self.send(kind, request::commit(table, change)).await
        };
        match chosen {
            Move::Append => commit("append", &|it| it.append("main")).await,
            Move::AppendToBranch => commit("append", &|it| it.append("side")).await,
            Move::DeleteByPosition => commit("delete", &|it| it.delete_by_position()).await,
            Move::DeleteByEquality => commit("delete", &|it| it.delete_by_equality()).await,
            Move::DeleteByCopy => commit("delete", &|it| it.delete_by_copy()).await,
            Move::RollBack => commit("roll back", &|it| it.set_ref("main", "branch")).await,
            Move::RollBackInTime => {
                let (_, time) = self.earlier_file(table, true).await?;
                let plan =
                    self.send("plan a rollback", request::plan_rollback(table, time)).await?;
                self.send("apply a rollback", request::apply_rollback(&plan)).await
            }
            Move::SetRef => commit("set ref", &|it| it.set_ref(name, kind)).await,
            Move::RemoveRef => commit("remove ref", &|it| it.remove_ref(name)).await,
            Move::RemoveSnapshot => commit("remove snapshot", &|it| it.remove_snapshot()).await,
            Move::SetStatistics => commit("set statistics", &|it| it.set_statistics()).await,
            Move::Abandon => self.load(table).await?.append("main").and(None),
            Move::Adopt => commit("adopt", &|it| it.adopt()).await,
            Move::Rename => self.send("rename", request::rename(table, other)).await,
            Move::DropAndUndrop => {
                self.send("drop with purge", request::purge_table(table)).await?;
                dice.pause(0..500).await;
                self.send("undrop", request::undrop(table)).await
            }
            Move::Undrop => self.send("undrop", request::undrop(other)).await,
            Move::Purge => self.send("drop with purge", request::purge_table(table)).await,
            Move::Overwrite | Move::OverwriteWithLast => {
                let (file, _) = self.earlier_file(table, chosen == Move::Overwrite).await?;
                self.send("overwrite", request::register(table, &file).with("overwrite", true))
                    .await
            }
            Move::DropAndRegister => {
                let (file, _) = self.earlier_file(table, true).await?;
                self.send("drop", request::drop_table(table)).await?;
                match self.send("register", request::register(table, &file)).await {
                    Some(_) => self.confirm_only_catalog(table).await,
                    None => self.send("undrop", request::undrop(table)).await,
                }
            }
            Move::RequestRun => self.send("run", maintenance("/run")).await,
            Move::Undo => self.send("undo", maintenance("/undo")).await,
            Move::Resume => self.send("resume", maintenance("/resume")).await,
            Move::ConfirmOnlyCatalog => self.confirm_only_catalog(table).await,
        }
    }

    pub(super) async fn load(&self, table: &str) -> Option<Engine<'a>> {
        let metadata = self.send("load", request::load(table)).await?.body["metadata"].take();
        Some(Engine { lake: self.lake, metadata, origin: self.origin })
    }

    /// The oldest one whose rows can still be read, which a cleanup is likeliest to hit, or else the
    /// newest that is not current.
    async fn earlier_file(&self, table: &str, oldest: bool) -> Option<(String, Millis)> {
        let (reader, store) = (&self.lake.reader, self.lake.store());
        let folder = format!("{}/", self.load(table).await?.folder());
        let mut files = self.lake.watch(|it| it.history.clone());
        files.retain(|(file, _)| file.starts_with(&folder));
        files.pop();
        if !oldest {
            files.reverse();
        }
        files.into_iter().find(|(file, _)| {
            let metadata = reader.metadata(store, file);
            let rows = metadata.and_then(|it| reader.rows(store, head(&it, "main")));
            rows.is_some_and(|rows| !rows.is_empty())
        })
    }

    async fn confirm_only_catalog(&self, table: &str) -> Option<Reply> {
        let enable = Request { method: "PUT", ..request::maintenance(table, "") };
        self.send("confirm only catalog", enable.with("only-catalog", true)).await
    }

    async fn send(&self, kind: &'static str, request: Request) -> Option<Reply> {
        Some(self.lake.send(self.origin, kind, request).await).filter(Reply::is_ok)
    }
}
