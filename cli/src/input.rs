//! What a user gives the command through standard input, files and prompts.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Seek, Write};
use std::path::Path;
use std::sync::{LazyLock, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use serac_client::text::{all_lines, decoded, next_line};
use serac_model::{Millis, Secret};

use crate::terminal::{is_hidden, prompt};

/// Shared, since only its start has a byte order mark and a reader takes more than one line.
static STDIN: LazyLock<Mutex<Box<dyn BufRead + Send>>> = LazyLock::new(|| {
    Mutex::new(match io::stdin().is_terminal() {
        // Looking for a mark would wait for three bytes, and a typed line can be shorter.
        true => Box::new(BufReader::new(io::stdin())),
        false => Box::new(decoded(io::stdin())),
    })
});

fn with_stdin<T>(read: impl FnOnce(&mut Box<dyn BufRead + Send>) -> io::Result<T>) -> Result<T> {
    let mut stdin = STDIN.lock().unwrap_or_else(PoisonError::into_inner);
    read(&mut stdin).context("cannot read standard input")
}

/// A private copy in UTF-8, of a file or pipe that is too large for memory and is read twice.
pub fn spool_file(path: &Path) -> io::Result<BufReader<File>> {
    let mut source = decoded(File::open(path)?);
    let mut copy = BufWriter::new(tempfile::tempfile()?);
    while let Some(line) = next_line(&mut source)? {
        copy.write_all(line.as_bytes())?;
    }
    let mut copy = copy.into_inner()?;
    copy.rewind()?;
    Ok(BufReader::new(copy))
}

/// For a flag or variable, which `"$(cat FILE)"` fills with the file's mark and its last `\r`.
pub fn argument(text: &str) -> String {
    // Nothing can be wrong with it: it is UTF-8 already, and no argument has a NUL.
    let text = all_lines(&mut decoded(text.as_bytes())).unwrap_or_else(|_| text.to_owned());
    text.trim_end_matches('\n').to_owned()
}

pub fn read_stdin() -> Result<String> {
    with_stdin(all_lines)
}

/// Unchecked, for a protocol that answers a bad line and goes on.
pub fn read_stdin_message() -> Result<Option<Vec<u8>>> {
    with_stdin(|stdin| stdin.split(b'\n').next().transpose())
}

/// Reads a line from standard input.
pub fn ask(question: &str) -> Result<String> {
    prompt(question);
    Ok(with_stdin(next_line)?.unwrap_or_default().trim().to_owned())
}

/// Fails unless the answer is yes.
pub fn confirm(question: &str) -> Result<()> {
    let answer = ask(&format!("{question} [y/N]"))?.to_lowercase();
    ensure!(matches!(&*answer, "y" | "yes"), "nothing was changed: answer y, or give --yes");
    Ok(())
}

/// For a flag that takes a time.
pub fn time(text: &str) -> serac_model::Result<Millis> {
    Millis::parse(text, Millis(jiff::Timestamp::now().as_millisecond()))
}

/// Reads a line from standard input, and does not show it on a terminal.
pub fn ask_secret(question: &str) -> Result<Secret> {
    let terminal = console::Term::stderr();
    let line = if io::stdin().is_terminal() && terminal.is_term() {
        prompt(question);
        terminal.read_secure_line()?
    } else {
        with_stdin(next_line)?.unwrap_or_default()
    };
    let secret = line.trim();
    ensure!(!secret.is_empty(), "{question}: the first line of standard input is empty");
    // Nobody could type such a secret again.
    let stray = secret.chars().find(|it| is_hidden(*it) || *it == char::REPLACEMENT_CHARACTER);
    if let Some(stray) = stray.map(u32::from) {
        anyhow::bail!("{question}: it has the unprintable character U+{stray:04X} in it");
    }
    Ok(Secret::new(secret))
}
