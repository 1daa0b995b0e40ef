//! The backup file: a header, one item on each line, and a trailer, all in JSON.

use std::io::{BufRead, Read, Write};

use aws_lc_rs::digest::{Context as Hasher, SHA256};
use serac_model::{Error, Millis, Realm, Result};
use serac_store::FORMAT_VERSION;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const VERSION: u64 = 1;
/// An item of 400 KB with every character escaped.
const LINE_BYTES: u64 = 4 * 1024 * 1024;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Header {
    serac_backup: u64,
    table_format: u64,
    pub taken: Millis,
    pub realm: Realm,
}

/// The last line. Its hash covers every line before it, as it was written.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BackupTrailer {
    pub items: usize,
    pub sha256: String,
}

pub(super) struct Writer<W> {
    out: W,
    hash: Hasher,
    items: usize,
}

pub(super) struct Reader<R> {
    input: R,
    lines: usize,
    hash: Hasher,
    items: usize,
}

pub(super) enum Line {
    Item(Value),
    /// The trailer, which matches all that came before it.
    End(BackupTrailer),
}

impl<W: Write> Writer<W> {
    pub fn start(out: W, realm: Realm, taken: Millis) -> Result<Self> {
        let mut writer = Self { out, hash: Hasher::new(&SHA256), items: 0 };
        writer.line(&Header {
            serac_backup: VERSION,
            table_format: FORMAT_VERSION,
            taken,
            realm,
        })?;
        Ok(writer)
    }

    pub fn item(&mut self, item: &Value) -> Result<()> {
        self.items += 1;
        self.line(item)
    }

    pub fn finish(mut self) -> Result<BackupTrailer> {
        let trailer =
            BackupTrailer { items: self.items, sha256: hex::encode(self.hash.clone().finish()) };
        self.line(&trailer)?;
        self.out.flush().map_err(unwritable).map(|()| trailer)
    }

    fn line(&mut self, value: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(value).map_err(unwritable)?;
        line.push(b'\n');
        self.hash.update(&line);
        self.out.write_all(&line).map_err(unwritable)
    }
}

impl<R: BufRead> Reader<R> {
    pub fn start(input: R) -> Result<(Header, Self)> {
        let mut reader = Self { input, lines: 0, hash: Hasher::new(&SHA256), items: 0 };
        let header = reader.line().ok().filter(|header| header["serac-backup"].is_u64());
        let header = header.ok_or_else(|| Error::illegal("This is not a Serac backup"))?;
        for (field, known) in [("serac-backup", VERSION), ("table-format", FORMAT_VERSION)] {
            if let Some(found) = header[field].as_u64().filter(|found| *found > known) {
                return Err(Error::illegal(format!(
                    "The backup has {field} version {found}, and this Serac knows versions up to \
                     {known}. Upgrade Serac"
                )));
            }
        }
        Ok((Header::deserialize(header).map_err(damaged)?, reader))
    }

    pub fn next(&mut self) -> Result<Line> {
        let before = self.hash.clone();
        let line = self.line()?;
        let Ok(trailer) = BackupTrailer::deserialize(&line) else {
            self.items += 1;
            return Ok(Line::Item(line));
        };
        if trailer != (BackupTrailer { items: self.items, sha256: hex::encode(before.finish()) }) {
            return Err(damaged("it does not match its checksum"));
        }
        match self.filled_line()? {
            None => Ok(Line::End(trailer)),
            Some(_) => Err(damaged("it goes on after its checksum")),
        }
    }

    /// An editor or a checkout may have changed the space around a line, which is no damage.
    fn line(&mut self) -> Result<Value> {
        let line = self.filled_line()?.unwrap_or_default();
        self.hash.update(line.trim_ascii());
        self.hash.update(b"\n");
        serde_json::from_slice(&line).map_err(|_| match line.ends_with(b"\n") {
            true => damaged(format!("line {} is not JSON", self.lines)),
            false => damaged(format!("it is cut off after {} items", self.items)),
        })
    }

    fn filled_line(&mut self) -> Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        while line.trim_ascii().is_empty() {
            line.clear();
            let mut input = self.input.by_ref().take(LINE_BYTES);
            if input.read_until(b'\n', &mut line).map_err(damaged)? == 0 {
                return Ok(None);
            }
            self.lines += 1;
        }
        Ok(Some(line))
    }
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::illegal(format!("The backup is damaged: {cause}"))
}

fn unwritable(cause: impl std::fmt::Display) -> Error {
    Error::internal(format!("Cannot write the backup: {cause}"))
}
