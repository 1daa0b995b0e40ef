//! Avro's container: a header, and then blocks of records.

use std::io::{Read, Write};

use apache_avro::Codec;
use bytes::{Buf, Bytes};
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use serde_json::Value as Json;

use super::datum::{
    read_bytes, read_fixed, read_items, read_long, write_bytes, write_items, write_long,
};
use super::layout::Layout;
use super::{Datum, Record, damaged};
use crate::limits::{AVRO_BLOCK_BYTES, AVRO_RECORD_BYTES};
use crate::stop::Result;

const MAGIC: &[u8] = b"Obj\x01";
const BLOCK_BYTES: usize = 64 * 1024;

pub struct Reader {
    pub schema: Json,
    layout: Layout,
    codec: Bytes,
    marker: Bytes,
    blocks: Bytes,
}

impl Reader {
    pub fn open(mut file: Bytes) -> Result<Self> {
        if read_fixed(&mut file, MAGIC.len())? != MAGIC {
            return Err(damaged("it is not an Avro file"));
        }
        let header = read_items(&mut file, |file| Ok((read_bytes(file)?, read_bytes(file)?)))?;
        let value = |key: &str| header.iter().find(|it| it.0 == key).map(|it| it.1.clone());
        let schema = value("avro.schema").unwrap_or_default();
        let schema = serde_json::from_slice(&schema).map_err(damaged)?;
        Ok(Self {
            layout: Layout::parse(&schema)?,
            schema,
            codec: value("avro.codec").unwrap_or(Bytes::from_static(b"null")),
            marker: read_fixed(&mut file, 16)?,
            blocks: file,
        })
    }

    /// The fields in `unwanted` are left out.
    pub fn for_each(
        &self,
        unwanted: &[i32],
        mut each: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        let mut rest = self.blocks.clone();
        while !rest.is_empty() {
            let count = read_long(&mut rest)?;
            let mut block = self.decompress(read_bytes(&mut rest)?)?;
            for _ in 0..count {
                let window = block.len().min(AVRO_RECORD_BYTES);
                let mut unread = block.slice(..window);
                match Datum::decode(&self.layout, &mut unread, unwanted)? {
                    Datum::Record(record) => each(record)?,
                    _ => return Err(damaged("it holds no records")),
                }
                block.advance(window - unread.len());
            }
            if !block.is_empty() || read_fixed(&mut rest, 16)? != self.marker {
                return Err(damaged("a block does not end where it should"));
            }
        }
        Ok(())
    }

    fn decompress(&self, block: Bytes) -> Result<Bytes> {
        let codec = match &self.codec[..] {
            b"null" => return Ok(block),
            b"deflate" => {
                // A block that is cut short at the limit fails to decode.
                let mut plain = Vec::new();
                let mut decoder = DeflateDecoder::new(&block[..]).take(AVRO_BLOCK_BYTES);
                decoder.read_to_end(&mut plain).map_err(damaged)?;
                return Ok(plain.into());
            }
            b"snappy" => Codec::Snappy,
            b"zstandard" => Codec::Zstandard(Default::default()),
            _ => return Err(damaged("its codec is unknown")),
        };
        let mut block = block.to_vec();
        codec.decompress(&mut block).map_err(damaged)?;
        Ok(block.into())
    }
}

pub struct Writer {
    layout: Layout,
    marker: [u8; 16],
    file: Vec<u8>,
    block: Vec<u8>,
    records_in_block: i64,
}

impl Writer {
    pub fn new(schema: &Json, metadata: Vec<(&str, String)>, marker: [u8; 16]) -> Result<Self> {
        let mut header =
            vec![("avro.schema", schema.to_string()), ("avro.codec", "deflate".into())];
        header.extend(metadata);
        let mut file = MAGIC.to_vec();
        write_items(&header, &mut file, |(key, value), file| {
            write_bytes(key.as_bytes(), file);
            write_bytes(value.as_bytes(), file);
            Ok(())
        })?;
        file.extend(marker);
        let layout = Layout::parse(schema)?;
        Ok(Self { layout, marker, file, block: Vec::new(), records_in_block: 0 })
    }

    pub fn append(&mut self, record: Record) -> Result<()> {
        Datum::Record(record).encode(&self.layout, &mut self.block)?;
        self.records_in_block += 1;
        if self.block.len() >= BLOCK_BYTES { self.end_block() } else { Ok(()) }
    }

    /// Whether the file is sure to be at least this long.
    pub fn has_reached(&mut self, bytes: u64) -> Result<bool> {
        if (self.file.len() + self.block.len()) as u64 >= bytes {
            self.end_block()?;
        }
        Ok(self.file.len() as u64 >= bytes)
    }

    fn end_block(&mut self) -> Result<()> {
        if self.records_in_block > 0 {
            let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
            encoder.write_all(&self.block).map_err(damaged)?;
            write_long(std::mem::take(&mut self.records_in_block), &mut self.file);
            write_bytes(&encoder.finish().map_err(damaged)?, &mut self.file);
            self.file.extend(self.marker);
            self.block.clear();
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Bytes> {
        self.end_block()?;
        Ok(self.file.into())
    }
}
