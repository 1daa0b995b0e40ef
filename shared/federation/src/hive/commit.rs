//! Iceberg's commit to a Hive Metastore: lock the table, compare its pointer, alter it, unlock.
//!
//! Every client of Iceberg's takes the same lock, so none can come between the comparison and
//! the change. [`guard`](super::guard) has what a table with locks turned off relies on.

use std::time::Duration;

use async_trait::async_trait;
use serac_model::{Error, ErrorKind, Kind, ObjectName, Properties, Result};
use serac_platform::Backoff;

use super::guard::LOCK_ENABLED;
use super::records::{PURGE_ON_DROP, USER, described_as, new_table, table, translate_gc};
use super::socket::thrown;
use super::thrift::Fields;
use super::{Hive, names, one};
use crate::line::Effect;
use crate::parameters::{POINTER, PREVIOUS_POINTER, missing};
use crate::{Metastore, Swap};

pub(super) const ALTER: &str = "alter_table_with_environment_context";
/// The first of the exceptions that it declares.
pub(super) const INVALID_OPERATION: usize = 1;
/// What a metastore says when it has compared the pointer and found another.
pub(super) const POINTER_MOVED: &str = "The table has been modified";
const EXCLUSIVE: i32 = 3;
const TABLE_LEVEL: i32 = 2;
const ACQUIRED: i64 = 1;
const WAITING: i64 = 2;
/// Left for the commit itself, and for giving the lock back.
const TIME_UNDER_LOCK: Duration = Duration::from_secs(3);

/// What became of an alteration.
enum Altered {
    /// The metastore is done with it, one way or the other.
    Ended(Result<()>),
    /// It may still be running.
    Unanswered(Error),
}

#[async_trait]
impl Metastore for Hive {
    async fn swap(&self, name: &ObjectName, swap: Swap<'_>) -> Result<()> {
        let Some(before) = swap.before else { return self.create(name, swap).await };
        let settings = [before, swap.after].map(|it| it.metadata.properties().get(LOCK_ENABLED));
        let lock = self.guard(Kind::Table, name, settings).await?;
        self.settle(name, lock, self.commit(name, swap, lock).await).await
    }
}

impl Hive {
    /// The metastore itself lets only one create of a name succeed.
    async fn create(&self, name: &ObjectName, swap: Swap<'_>) -> Result<()> {
        names(name, ErrorKind::BadRequest)?;
        let mut parameters = Properties::new();
        swap.apply(&mut parameters)?;
        translate_gc(swap, &mut parameters);
        let seconds = self.sockets.line.platform.now().seconds().try_into().unwrap_or(i32::MAX);
        let new = described_as(new_table(name, seconds), swap.after);
        let new = one(new.with(table::PARAMETERS, parameters));
        use ErrorKind::{AlreadyExists, BadRequest, NoSuchNamespace};
        let throws = [Some(AlreadyExists), Some(BadRequest), None, Some(NoSuchNamespace)];
        self.sockets.call(Effect::Changes, "create_table", new, &throws).await.map(drop)
    }

    async fn commit(&self, name: &ObjectName, swap: Swap<'_>, lock: Option<i64>) -> Altered {
        let prepared = async {
            let seen = self.table(Kind::Table, name).await?;
            let mut parameters = seen.strings(table::PARAMETERS);
            swap.apply(&mut parameters)?;
            translate_gc(swap, &mut parameters);
            self.check_held(lock).await?;
            Ok(seen.with(table::PARAMETERS, parameters))
        };
        let next = match prepared.await {
            Ok(next) => next,
            Err(error) => return Altered::Ended(Err(error)),
        };
        match self.alter(name, described_as(next.clone(), swap.after), swap, lock).await {
            // Hive has its own rules on how columns change. Iceberg's readers ignore its columns.
            Altered::Ended(Err(error)) if error.kind == ErrorKind::BadRequest => {
                self.alter(name, next, swap, lock).await
            }
            altered => altered,
        }
    }

    async fn alter(
        &self,
        name: &ObjectName,
        next: Fields,
        swap: Swap<'_>,
        lock: Option<i64>,
    ) -> Altered {
        let before = swap.before.map_or("", |before| before.file);
        let arguments = alteration(name, next, before);
        let (error, answered) = match self.sockets.exchange(Effect::Changes, ALTER, arguments).await
        {
            Err(error) if error.kind != ErrorKind::OutcomeUnknown => {
                return Altered::Ended(Err(error));
            }
            Err(error) => (error, None),
            Ok(reply) => match thrown(&reply) {
                None => return Altered::Ended(Ok(())),
                Some((_, words)) => {
                    (Effect::Changes.in_doubt(&format!("failed: {words}")), Some(words))
                }
            },
        };
        // A listener in the metastore can fail after the change is made, and the metastore's own
        // retry can collide with its first attempt. So the pointer decides.
        let now = self.table(Kind::Table, name).await.map(|it| it.strings(table::PARAMETERS));
        let now = now.unwrap_or_default();
        let is_ours = |key| now.get(key).is_some_and(|file| file == swap.after.file);
        match (now.get(POINTER), answered) {
            _ if is_ours(POINTER) || is_ours(PREVIOUS_POINTER) => Altered::Ended(Ok(())),
            (Some(_), Some(words)) if words.contains(POINTER_MOVED) => {
                Altered::Ended(Err(Error::contended(words)))
            }
            (Some(now), Some(words)) if now == before => Altered::Ended(Err(Error::bad_request(
                format!("The remote catalog refused the commit: {words}"),
            ))),
            (_, None) if lock.is_some() => Altered::Unanswered(error),
            _ => Altered::Ended(Err(error)),
        }
    }

    /// It writes the whole table, so without a commit's guards it could undo a commit.
    pub(super) async fn rename_under_lock(
        &self,
        kind: Kind,
        from: &ObjectName,
        to: &ObjectName,
    ) -> Result<()> {
        let (database, name) = names(to, ErrorKind::BadRequest)?;
        let parameters = self.table(kind, from).await?.strings(table::PARAMETERS);
        let lock = self.guard(kind, from, [parameters.get(LOCK_ENABLED); 2]).await?;
        let mut sent_pointer = None;
        let sent = async {
            let seen = self.table(kind, from).await?;
            let pointer = seen.strings(table::PARAMETERS).remove(POINTER).unwrap_or_default();
            self.check_held(lock).await?;
            sent_pointer = Some(pointer.clone());
            let next = seen.with(table::DATABASE, &*database).with(table::NAME, &*name);
            self.sockets.exchange(Effect::Changes, ALTER, alteration(from, next, &pointer)).await
        };
        let answer = sent.await.map(|reply| thrown(&reply));
        let altered = match answer {
            Err(error) if error.kind == ErrorKind::OutcomeUnknown => {
                let now = self.table(kind, to).await.map(|it| it.strings(table::PARAMETERS));
                let has_left =
                    self.table(kind, from).await.is_err_and(|it| it.kind == missing(kind));
                match now.is_ok_and(|now| has_left && now.get(POINTER) == sent_pointer.as_ref()) {
                    true => Altered::Ended(Ok(())),
                    false => Altered::Unanswered(error),
                }
            }
            Err(error) => Altered::Ended(Err(error)),
            Ok(None) => Altered::Ended(Ok(())),
            Ok(Some((exception, words))) => {
                let refusal = format!("The remote catalog refused the rename: {words}");
                Altered::Ended(Err(match exception {
                    _ if words.contains("already exists") => {
                        ErrorKind::AlreadyExists.because(refusal)
                    }
                    Some(INVALID_OPERATION) => Error::bad_request(refusal),
                    _ => Effect::Changes.in_doubt(&format!("failed: {words}")),
                }))
            }
        };
        self.settle(from, lock, altered).await
    }

    /// Has Hive's own drop leave the table's files. It writes the whole table, as a commit does.
    pub(super) async fn turn_purge_off(&self, name: &ObjectName, dry_run: bool) -> Result<()> {
        let parameters = self.table(Kind::Table, name).await?.strings(table::PARAMETERS);
        if !parameters.get(PURGE_ON_DROP).is_some_and(|it| it.eq_ignore_ascii_case("true")) {
            return Ok(());
        }
        if !self.is_locked(parameters.get(LOCK_ENABLED)) {
            let cure = |error: Error| match error.kind {
                ErrorKind::BadRequest => Error::bad_request(format!(
                    "Dropping {name} in Hive would delete its files. Set {PURGE_ON_DROP}=false \
                     there. Serac cannot: the table's locks are off, and this metastore does not \
                     compare a table's pointer"
                )),
                _ => error,
            };
            self.check_compares(Kind::Table, name).await.map_err(cure)?;
        }
        if dry_run {
            return Ok(());
        }
        let lock = self.guard(Kind::Table, name, [parameters.get(LOCK_ENABLED); 2]).await?;
        let sent = async {
            let seen = self.table(Kind::Table, name).await?;
            let mut parameters = seen.strings(table::PARAMETERS);
            let pointer = parameters.get(POINTER).cloned().unwrap_or_default();
            parameters.insert(PURGE_ON_DROP.into(), "false".into());
            self.check_held(lock).await?;
            let arguments = alteration(name, seen.with(table::PARAMETERS, parameters), &pointer);
            self.sockets.exchange(Effect::Changes, ALTER, arguments).await
        };
        let altered = match sent.await.map(|reply| thrown(&reply)) {
            Err(error) if error.kind == ErrorKind::OutcomeUnknown => Altered::Unanswered(error),
            Err(error) => Altered::Ended(Err(error)),
            Ok(None) => Altered::Ended(Ok(())),
            Ok(Some((_, words))) => Altered::Ended(Err(Error::bad_request(format!(
                "Dropping {name} in Hive would delete its files. Set {PURGE_ON_DROP}=false there, \
                 which the metastore did not let Serac do: {words}"
            )))),
        };
        self.settle(name, lock, altered).await
    }

    /// A lock that has timed out is someone else's by now.
    async fn check_held(&self, lock: Option<i64>) -> Result<()> {
        let Some(lock) = lock else { return Ok(()) };
        let lost = [Some(ErrorKind::Contended)];
        self.sockets.call(Effect::Reads, "heartbeat", one(one(lock)), &lost).await.map(drop)
    }

    async fn settle(&self, name: &ObjectName, lock: Option<i64>, altered: Altered) -> Result<()> {
        match (altered, lock) {
            (Altered::Ended(outcome), None) => outcome,
            (Altered::Ended(outcome), Some(lock)) => {
                self.unlock(lock).await;
                outcome
            }
            (Altered::Unanswered(error), None) => Err(error),
            // Were it unlocked, the change could land on top of the next writer's commit.
            (Altered::Unanswered(error), Some(lock)) => {
                tracing::warn!(lock, table = %name, "A Hive lock was left to time out");
                let message = format!("{error}. Its lock {lock} stays until the metastore ends it");
                Err(error.kind.because(message))
            }
        }
    }

    pub(super) async fn lock(&self, name: &ObjectName) -> Result<i64> {
        let (database, table) = names(name, ErrorKind::NoSuchTable)?;
        let line = &self.sockets.line;
        let agent = format!("Serac-{}", line.platform.new_id());
        let component = one(EXCLUSIVE).with(2, TABLE_LEVEL).with(3, &*database).with(4, &*table);
        // Operation 5 is "unset", which Java's client sends and a metastore insists on.
        let request = one(vec![component.with(6, 5)]).with(3, USER).with(4, USER).with(5, &*agent);
        let state = |reply: Fields| {
            let state = reply.fields(0).and_then(|it| it.number(1).zip(it.number(2)));
            state.ok_or_else(|| Effect::Reads.in_doubt("gave no lock"))
        };
        // As a change, so that it is sent only once.
        let asked = self.sockets.call(Effect::Changes, "lock", one(request), &[]).await;
        let (lock, mut now) = match asked.and_then(state) {
            Ok(answer) => answer,
            Err(error) if error.kind == ErrorKind::OutcomeUnknown => {
                self.unlock_all_of(&agent, one(&*database).with(2, &*table)).await;
                let cause = error.message.split(". The change").next().unwrap_or_default();
                return Err(ErrorKind::Unavailable.because(format!("Could not lock. {cause}")));
            }
            Err(error) => return Err(error),
        };
        let patience = line.patience().at_most(line.deadline.less(TIME_UNDER_LOCK).remaining());
        let mut backoff = Backoff::new(&line.platform, patience);
        while now == WAITING && backoff.wait().await {
            let checked = self.sockets.call(Effect::Reads, "check_lock", one(one(lock)), &[]).await;
            now = checked.and_then(state).map_or(0, |(_, state)| state);
        }
        if now == ACQUIRED {
            return Ok(lock);
        }
        self.unlock(lock).await;
        let why = format!("Cannot commit: the metastore's lock on {name} could not be had in time");
        Err(ErrorKind::CommitFailed.because(why))
    }

    async fn unlock(&self, lock: i64) {
        if let Err(error) = self.sockets.call(Effect::Reads, "unlock", one(one(lock)), &[]).await {
            tracing::warn!(lock, %error, "A Hive lock was left to time out");
        }
    }

    /// For a lock whose id never arrived.
    async fn unlock_all_of(&self, agent: &str, table: Fields) {
        let (id, agent_info) = (1, 13);
        let shown = self.sockets.call(Effect::Reads, "show_locks", one(table), &[]).await;
        let shown = shown.unwrap_or_default();
        let locks = shown.fields(0).into_iter().flat_map(|it| it.items(1));
        let ours =
            locks.filter_map(|it| it.fields()).filter(|it| it.text(agent_info) == Some(agent));
        for lock in ours.filter_map(|lock| lock.number(id)).collect::<Vec<_>>() {
            self.unlock(lock).await;
        }
    }
}

/// The arguments of [`ALTER`], for a table that is expected to have `pointer`.
pub(super) fn alteration(name: &ObjectName, next: Fields, pointer: &str) -> Fields {
    let settings = [
        ("expected_parameter_key", POINTER),
        ("expected_parameter_value", pointer),
        // Or the metastore would list the table's files to count them.
        ("DO_NOT_UPDATE_STATS", "true"),
    ];
    let context = Properties::from(settings.map(|(key, value)| (key.into(), value.into())));
    let (database, table) = (name.namespace.to_string().to_lowercase(), name.name.to_lowercase());
    one(&*database).with(2, &*table).with(3, next).with(4, one(context))
}
