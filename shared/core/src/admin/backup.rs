//! Backs up a realm, and restores one.

use std::io::{BufRead, Seek, Write};
use std::time::Duration;

use futures_util::FutureExt;
use serac_model::{Error, ErrorKind, Millis, Realm, RealmId, RealmOrigin, Result};
use serac_platform::{Backoff, Deadline};
use serac_store::{Key, PastTable, Progress, RealmRestore, Restoring, Store, Stored, Whereabouts};

use super::archive::{BackupTrailer, Header, Line, Reader, Writer, damaged};
use super::{Admin, BUDGET, check_realm_name};
use crate::authn::add_signing_key;
use crate::history::table_at;

/// A record that the worker has had to queue waits for its schedule.
const HISTORY_LAG: Duration = Duration::from_secs(420);

impl Admin {
    /// Writes a realm's items to `out`. The realm stays in use meanwhile.
    pub async fn back_up(
        &self,
        name: &str,
        out: impl Write + Send,
        progress: Progress<'_>,
    ) -> Result<BackupTrailer> {
        let realm = self.live(name).await?.value;
        let header = Realm { keys: Vec::new(), ..realm.clone() };
        let mut writer = Writer::start(out, header, self.platform.now())?;
        let store = self.long_running_store(&realm);
        let find = |table, moment| self.table_once_recorded(&store, table, moment).boxed();
        store.export(&realm, &mut |item| writer.item(&item), &find, progress).await?;
        writer.finish()
    }

    /// Waits for the worker, if history does not yet have all of the table's commits since `moment`.
    async fn table_once_recorded(
        &self,
        store: &Store,
        table: Whereabouts,
        moment: Millis,
    ) -> Result<Option<PastTable>> {
        let mut backoff = Backoff::new(&self.platform, Deadline::after(HISTORY_LAG));
        loop {
            match table_at(store, &table, moment).await {
                Err(error) if error.kind == ErrorKind::CommitConflict && backoff.wait().await => {}
                Err(error) if error.kind.is_final() => {
                    return Err(ErrorKind::Unavailable.because(format!(
                        "{} changed during the backup, and history does not show how. Check that the \
                         worker is running, and try again. {error}",
                        table.table().node.address
                    )));
                }
                found => return found,
            }
        }
    }

    /// Makes a new realm from a backup, under `name` or else the name that it had. The realm
    /// serves nothing until it is whole, and a second call finishes what a first one began.
    pub async fn restore(
        &self,
        mut backup: impl BufRead + Seek,
        name: Option<&str>,
        progress: Progress<'_>,
    ) -> Result<Realm> {
        let trailer = verify(&mut backup)?;
        backup.rewind().map_err(damaged)?;
        let (header, mut reader) = Reader::start(backup)?;
        let name = name.unwrap_or(&header.realm.name);
        let closed = self.close_for_restore(name, &header, &trailer).await?;

        let mut import = RealmRestore::new(
            self.long_running_store(&closed),
            &closed,
            header.realm.id,
            progress,
        )?;
        while let Line::Item(item) = reader.next()? {
            import.add(item).await?;
        }
        import.finish().await?;

        let mut realm = Realm { deleting: false, ..closed.value.clone() };
        add_signing_key(&self.platform, &self.secrets, &mut realm).await?;
        let marker = self.store(&realm).get(&Key::restoring()).await?;
        let marker = marker.ok_or_else(|| taken(name))?;
        let detail = format!("{name}, from a backup taken at {} ms", header.taken.0);
        let mut transaction =
            self.begin(&realm, realm.id.0, Some(closed.revision), "RESTORE_REALM", &detail)?;
        transaction.replace(&closed, &realm)?;
        transaction.remove(&marker);
        self.store(&realm).write(transaction).await?;
        Ok(realm)
    }

    /// Makes the realm, or takes it over from an earlier restore of the same backup. It is
    /// marked as being deleted, so that it serves nothing and can be deleted if it is given up.
    async fn close_for_restore(
        &self,
        name: &str,
        Header { realm: former, taken: taken_at, .. }: &Header,
        trailer: &BackupTrailer,
    ) -> Result<Stored<Realm>> {
        check_realm_name(name)?;
        let seen = self.realm(name).await?;
        match &seen {
            Some(seen) => {
                let marker = self.store(seen).get(&Key::restoring()).await?;
                marker
                    .filter(|it| it.backup_sha256 == trailer.sha256)
                    .ok_or_else(|| taken(name))?;
            }
            None => self.database.record_format(Deadline::after(BUDGET)).await?,
        }
        // With an id and keys of its own, it honours no token that the former realm issued.
        let id = seen.as_ref().map_or_else(|| RealmId(self.platform.new_id()), |seen| seen.id);
        let realm = Realm {
            id,
            name: name.to_owned(),
            keys: Vec::new(),
            deleting: true,
            shares_files: true,
            origin: Some(RealmOrigin {
                realm: former.id,
                taken: *taken_at,
                restored: self.platform.now(),
                is_recovered: false,
            }),
            ..former.clone()
        };
        let mut transaction =
            self.begin(&realm, id.0, seen.as_ref().map(|it| it.revision), "BEGIN_RESTORE", name)?;
        transaction.insert_or_replace(seen.as_ref(), &realm)?;
        transaction.put(&Restoring { backup_sha256: trailer.sha256.clone() })?;
        let write = transaction.id();
        self.store(&realm).write(transaction).await?;
        self.realm(name).await?.filter(|it| it.revision.is_from(write)).ok_or_else(|| taken(name))
    }
}

/// Reads the whole backup, so that a bad one is refused before anything is written.
fn verify(backup: impl BufRead) -> Result<BackupTrailer> {
    let (_, mut reader) = Reader::start(backup)?;
    let mut fault = None;
    loop {
        match reader.next()? {
            Line::Item(item) => fault = fault.or(RealmRestore::check(&item).err()),
            Line::End(trailer) => return fault.map_or(Ok(trailer), |fault| Err(damaged(fault))),
        }
    }
}

fn taken(name: &str) -> Error {
    ErrorKind::AlreadyExists
        .because(format!("Realm already exists: {name}. Delete it, or restore under another name"))
}
