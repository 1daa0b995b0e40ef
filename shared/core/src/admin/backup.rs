//! Backs up a realm, and restores one.

use std::io::{BufRead, Seek, Write};

use serac_model::{Error, ErrorKind, Realm, RealmId, Result};
use serac_platform::Deadline;
use serac_store::{Key, Progress, RealmRestore, Restoring, Stored};

use super::archive::{BackupTrailer, Line, Reader, Writer, damaged};
use super::{Admin, BUDGET, check_realm_name};
use crate::authn::add_signing_key;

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
        store.export(&realm, &mut |item| writer.item(&item), progress).await?;
        writer.finish()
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
        let closed = self.close_for_restore(name, &header.realm, &trailer).await?;

        let mut import =
            RealmRestore::new(self.long_running_store(&closed), &closed, header.realm.id, progress);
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
        former: &Realm,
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
