//! A client that works on tables and namespaces at random.

use serde_json::{Value, json};

use super::ledger::{Ledger, Operation, Promise};
use super::{NAMESPACES, TABLES};
use crate::rig::request::{self, Base};
use crate::rig::{Client, Dice, Reply, Request};

#[derive(Clone, Copy)]
enum Move {
    Commit,
    Transaction,
    Relocate,
    Create,
    StagedCreate,
    Rename,
    Drop,
    Revive,
    DropNamespace,
    CreateNamespace,
}

/// With their weights.
const MOVES: [(Move, usize); 10] = [
    (Move::Commit, 12),
    (Move::Transaction, 4),
    (Move::Relocate, 1),
    (Move::Create, 4),
    (Move::StagedCreate, 1),
    (Move::Rename, 5),
    (Move::Drop, 3),
    (Move::Revive, 2),
    (Move::DropNamespace, 1),
    (Move::CreateNamespace, 2),
];

struct Writer<'a> {
    ledger: &'a Ledger<'a>,
    client: &'a Client,
    dice: &'a Dice,
}

pub(super) async fn run(ledger: &Ledger<'_>, client: &Client) {
    let writer = Writer { ledger, client, dice: &ledger.world.dice };
    let moves: Vec<Move> = MOVES.iter().flat_map(|(it, weight)| vec![*it; *weight]).collect();
    while ledger.is_open() {
        writer.make(*writer.dice.pick(&moves)).await;
    }
}

impl Writer<'_> {
    /// Gives up as soon as a step fails.
    async fn make(&self, chosen: Move) -> Option<Reply> {
        let (table, other) = (*self.dice.pick(&TABLES), *self.dice.pick(&TABLES));
        let namespace = *self.dice.pick(&NAMESPACES[2..]);
        match chosen {
            Move::Commit => {
                let mut base = self.base(table).await?;
                loop {
                    let mark = self.ledger.world.new_origin();
                    let commit = request::commit(table, self.change(&base, mark));
                    let reply = self.commit("commit", mark, commit, &[&base]).await?;
                    if self.dice.one_in(2) {
                        return Some(reply);
                    }
                    base = Base::of(&reply);
                }
            }
            Move::Transaction => {
                let (first, second) = (self.base(table).await?, self.base(other).await?);
                (table != other && first.uuid != second.uuid).then_some(())?;
                let mark = self.ledger.world.new_origin();
                let changes =
                    vec![(table, self.change(&first, mark)), (other, self.change(&second, mark))];
                self.commit("transaction", mark, request::transaction(changes), &[&first, &second])
                    .await
            }
            Move::Relocate => {
                let (base, mark) = (self.base(table).await?, self.ledger.world.new_origin());
                let change = base.relocate(mark, &format!("{}/in", base.location));
                self.commit("relocate", mark, request::commit(table, change), &[&base]).await
            }
            Move::Create => self.create(table).await,
            Move::StagedCreate => {
                let stage = request::stage_table(table);
                let stage = if self.dice.one_in(8) { self.placed(stage, table) } else { stage };
                let staged = self.ledger.run(self.client, "stage", Promise::NoChange, stage).await;
                let commit = staged.is_ok().then(|| request::commit_staged(table, &staged))?;
                self.write("commit staged", commit).await
            }
            Move::Rename => self.write("rename", request::rename(table, other)).await,
            Move::Drop => self.write("drop", request::drop_table(table)).await,
            Move::Revive if self.ledger.undrops => {
                self.write("drop with purge", request::purge_table(table)).await;
                // Well within the window, or about as it ends.
                self.dice.pause(0..*self.dice.pick(&[100, 3_000])).await;
                self.write("undrop", request::undrop(table)).await
            }
            Move::Revive => {
                let last = self.write("unregister", request::unregister(table)).await?;
                let file = last.text("/metadata-location");
                if self.dice.one_in(2) {
                    return self.write("register", request::register(table, file)).await;
                }
                // Under a name that no other writer uses, so that `file` stays its last.
                let private = format!("{table}{}", self.ledger.world.new_origin());
                self.write("register", request::register(&private, file)).await?;
                self.write("drop with purge", request::purge_table(&private)).await?;
                self.dice.pause(0..4_000).await;
                self.write("register purged", request::register(table, file)).await
            }
            Move::DropNamespace => {
                self.write("drop", request::drop_table(&format!("{namespace}.t"))).await;
                self.write("drop namespace", request::drop_namespace(namespace)).await
            }
            Move::CreateNamespace => {
                self.write("create namespace", request::create_namespace(namespace)).await
            }
        }
    }

    async fn base(&self, table: &str) -> Option<Base> {
        let loaded = self.ledger.load(self.client, "load", table).await;
        if loaded.status == 404 && self.dice.one_in(2) {
            return Some(Base::of(&self.create(table).await?));
        }
        loaded.is_ok().then(|| Base::of(&loaded))
    }

    async fn create(&self, table: &str) -> Option<Reply> {
        self.write("create", self.placed(request::create_table(table), table)).await
    }

    fn change(&self, base: &Base, mark: u64) -> Value {
        if self.dice.one_in(2) { base.append(mark) } else { base.tag(mark) }
    }

    /// Chooses among folders that lie inside each other, and may have old files pruned.
    fn placed(&self, mut create: Request, table: &str) -> Request {
        let home = request::folder_of(table.rsplit_once('.').map_or("", |(home, _)| home));
        let folder =
            || format!("{home}/{}", self.dice.pick(&["f", "f/in", "f/in/in", "f/out", "g"]));
        let mut properties = json!({});
        if self.dice.one_in(2) {
            create = create.with("location", folder());
        }
        if self.dice.one_in(8) {
            properties["write.data.path"] = folder().into();
        }
        if self.dice.one_in(3) {
            properties["write.metadata.delete-after-commit.enabled"] = "true".into();
            properties["write.metadata.previous-versions-max"] = "1".into();
        }
        create.with("properties", properties)
    }

    async fn write(&self, kind: &'static str, request: Request) -> Option<Reply> {
        self.commit(kind, self.ledger.world.new_origin(), request, &[]).await
    }

    async fn commit(
        &self,
        kind: &'static str,
        origin: u64,
        request: Request,
        bases: &[&Base],
    ) -> Option<Reply> {
        let request = Request { keyed: self.dice.one_in(3), ..request };
        let tables = bases.iter().map(|base| base.uuid.clone()).collect();
        let operation = Operation { kind, origin, promise: Promise::OneChange, request, tables };
        Some(self.ledger.perform(self.client, operation).await).filter(Reply::is_ok)
    }
}
