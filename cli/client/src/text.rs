//! The one place where the bytes of a user's file become text.
//!
//! Editors and shells on Windows write a byte order mark, UTF-16 and CRLF. Each reads here as
//! the plain UTF-8 file would.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

pub fn decoded<R: Read>(bytes: R) -> BufReader<impl Read> {
    BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
}

/// The next line with its end, which is `\n` whatever it was.
pub fn next_line(source: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    if source.read_until(b'\n', &mut bytes)? == 0 {
        return Ok(None);
    }
    // UTF-16 without a mark is valid UTF-8 with a NUL beside each letter.
    let line = String::from_utf8(bytes).ok().filter(|line| !line.contains('\0'));
    let line = line.ok_or_else(|| {
        let why = "it is not text in UTF-8, or in UTF-16 with a byte order mark. Save it as UTF-8";
        io::Error::new(io::ErrorKind::InvalidData, why)
    })?;
    Ok(Some(line.replace("\r\n", "\n").replace('\r', "\n")))
}

pub fn all_lines(source: &mut impl BufRead) -> io::Result<String> {
    std::iter::from_fn(|| next_line(source).transpose()).collect()
}

pub fn read_file(path: impl AsRef<Path>) -> io::Result<String> {
    all_lines(&mut decoded(File::open(path)?))
}
