//! Thrift's binary protocol, without a schema.
//!
//! A commit sends a whole table back. Generated code would drop the fields of a newer metastore
//! on the way, and these values keep them.

use std::collections::BTreeMap;
use std::io;

use serac_model::Properties;
use tokio::io::{AsyncRead, AsyncReadExt};

const VERSION: u32 = 0x8001_0000;
pub const CALL: u8 = 1;
pub const REPLY: u8 = 2;
const STOP: u8 = 0;
const I32: u8 = 8;
const I64: u8 = 10;
const TEXT: u8 = 11;
const STRUCT: u8 = 12;
const MAP: u8 = 13;
const SET: u8 = 14;
const LIST: u8 = 15;
const MAX_DEPTH: usize = 32;
/// Of one message in memory.
const MAX_BYTES: usize = 128 * 1024 * 1024;

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// A number or a boolean: its type and its bytes.
    Fixed(u8, Vec<u8>),
    Text(Vec<u8>),
    Struct(Fields),
    /// The types of its keys and values, and those by turns.
    Map([u8; 2], Vec<Value>),
    /// A list or a set, the type of its items, and those.
    Sequence([u8; 2], Vec<Value>),
}

/// A struct's fields by their ids.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Fields(pub BTreeMap<i16, Value>);

pub struct Message {
    pub kind: u8,
    pub method: String,
    pub body: Fields,
}

impl Fields {
    pub fn with(mut self, id: i16, value: impl Into<Value>) -> Self {
        self.0.insert(id, value.into());
        self
    }

    pub fn text(&self, id: i16) -> Option<&str> {
        self.0.get(&id)?.text()
    }

    pub fn number(&self, id: i16) -> Option<i64> {
        match self.0.get(&id)? {
            Value::Fixed(I32, bytes) => Some(i32::from_be_bytes(bytes[..].try_into().ok()?).into()),
            Value::Fixed(I64, bytes) => Some(i64::from_be_bytes(bytes[..].try_into().ok()?)),
            _ => None,
        }
    }

    pub fn fields(&self, id: i16) -> Option<&Self> {
        self.0.get(&id)?.fields()
    }

    pub fn items(&self, id: i16) -> &[Value] {
        if let Some(Value::Sequence(_, items)) = self.0.get(&id) { items } else { &[] }
    }

    pub fn strings(&self, id: i16) -> Properties {
        let Some(Value::Map(_, parts)) = self.0.get(&id) else { return Properties::new() };
        let pair = |[key, value]: &[Value; 2]| Some((key.text()?.into(), value.text()?.into()));
        parts.as_chunks().0.iter().filter_map(pair).collect()
    }
}

impl Value {
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(bytes) = self { str::from_utf8(bytes).ok() } else { None }
    }

    pub fn fields(&self) -> Option<&Fields> {
        if let Self::Struct(fields) = self { Some(fields) } else { None }
    }

    fn kind(&self) -> u8 {
        match self {
            Self::Fixed(kind, _) | Self::Sequence([kind, _], _) => *kind,
            Self::Text(_) => TEXT,
            Self::Struct(_) => STRUCT,
            Self::Map(..) => MAP,
        }
    }

    fn write(&self, out: &mut Vec<u8>) {
        let length = |count: usize| u32::try_from(count).unwrap_or(u32::MAX).to_be_bytes();
        match self {
            Self::Fixed(_, bytes) => out.extend(bytes),
            Self::Text(bytes) => out.extend(length(bytes.len()).iter().chain(bytes)),
            Self::Struct(fields) => {
                for (id, value) in &fields.0 {
                    out.push(value.kind());
                    out.extend(id.to_be_bytes());
                    value.write(out);
                }
                out.push(STOP);
            }
            Self::Map(kinds, parts) => {
                out.extend(kinds.iter().chain(&length(parts.len() / 2)));
                parts.iter().for_each(|part| part.write(out));
            }
            Self::Sequence([_, kind], items) => {
                out.extend([*kind].iter().chain(&length(items.len())));
                items.iter().for_each(|item| item.write(out));
            }
        }
    }
}

macro_rules! conversions {
    ($($from:ty: |$it:ident| $value:expr;)*) => {$(
        impl From<$from> for Value {
            fn from($it: $from) -> Self {
                $value
            }
        }
    )*};
}

conversions! {
    bool: |it| Self::Fixed(2, vec![it.into()]);
    i32: |it| Self::Fixed(I32, it.to_be_bytes().into());
    i64: |it| Self::Fixed(I64, it.to_be_bytes().into());
    &str: |it| Self::Text(it.into());
    Fields: |it| Self::Struct(it);
    Vec<Fields>: |it| Self::Sequence([LIST, STRUCT], it.into_iter().map(Self::Struct).collect());
    &[i32]: |it| Self::Sequence([LIST, I32], it.iter().map(|it| (*it).into()).collect());
    &[String]: |it| Self::Sequence([LIST, TEXT], it.iter().map(|it| it.as_str().into()).collect());
    Properties: |it| {
        let parts = it.into_iter().flat_map(<[String; 2]>::from);
        Self::Map([TEXT; 2], parts.map(|part| Self::Text(part.into())).collect())
    };
}

impl Message {
    pub fn into_bytes(self) -> Vec<u8> {
        let mut out = (VERSION | u32::from(self.kind)).to_be_bytes().to_vec();
        // One call is under way at a time, so its sequence number is always the same.
        for part in [Value::Text(self.method.into()), 0.into(), self.body.into()] {
            part.write(&mut out);
        }
        out
    }

    pub async fn read(source: &mut (impl AsyncRead + Unpin + Send)) -> io::Result<Self> {
        let [a, b, _, kind] = source.read_u32().await?.to_be_bytes();
        if u32::from_be_bytes([a, b, 0, 0]) != VERSION {
            return Err(invalid("it is not Thrift's plain binary protocol"));
        }
        let mut reader = Reader { source, room: MAX_BYTES };
        let method = reader.value(TEXT, 0).await?.text().unwrap_or_default().to_owned();
        reader.value(I32, 0).await?;
        Ok(Self { kind, method, body: reader.fields(0).await? })
    }
}

struct Reader<'a, R> {
    source: &'a mut R,
    room: usize,
}

impl<R: AsyncRead + Unpin + Send> Reader<'_, R> {
    async fn value(&mut self, kind: u8, depth: usize) -> io::Result<Value> {
        self.spend(2 * size_of::<Value>())?;
        if depth > MAX_DEPTH {
            return Err(invalid("it nests too deeply"));
        }
        Ok(match kind {
            2 | 3 => Value::Fixed(kind, self.bytes(1).await?),
            6 => Value::Fixed(kind, self.bytes(2).await?),
            I32 => Value::Fixed(kind, self.bytes(4).await?),
            4 | I64 => Value::Fixed(kind, self.bytes(8).await?),
            TEXT => {
                let length = self.source.read_u32().await?;
                Value::Text(self.bytes(length as usize).await?)
            }
            STRUCT => Value::Struct(Box::pin(self.fields(depth)).await?),
            MAP => {
                let kinds = self.source.read_u16().await?.to_be_bytes();
                Value::Map(kinds, Box::pin(self.items(&kinds, depth)).await?)
            }
            SET | LIST => {
                let of = self.source.read_u8().await?;
                Value::Sequence([kind, of], Box::pin(self.items(&[of], depth)).await?)
            }
            _ => return Err(invalid("it has a type that Thrift has not")),
        })
    }

    async fn fields(&mut self, depth: usize) -> io::Result<Fields> {
        let mut fields = Fields::default();
        loop {
            match self.source.read_u8().await? {
                STOP => return Ok(fields),
                kind => {
                    let id = self.source.read_i16().await?;
                    fields.0.insert(id, self.value(kind, depth + 1).await?);
                }
            }
        }
    }

    async fn items(&mut self, kinds: &[u8], depth: usize) -> io::Result<Vec<Value>> {
        let mut items = Vec::new();
        for _ in 0..self.source.read_u32().await? {
            for kind in kinds {
                items.push(self.value(*kind, depth + 1).await?);
            }
        }
        Ok(items)
    }

    async fn bytes(&mut self, length: usize) -> io::Result<Vec<u8>> {
        self.spend(length)?;
        let mut bytes = vec![0; length];
        self.source.read_exact(&mut bytes).await?;
        Ok(bytes)
    }

    fn spend(&mut self, bytes: usize) -> io::Result<()> {
        self.room = self.room.checked_sub(bytes).ok_or_else(|| invalid("it is too large"))?;
        Ok(())
    }
}

fn invalid(fault: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, fault)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(body: Fields) -> Vec<u8> {
        Message { kind: REPLY, method: "m".into(), body }.into_bytes()
    }

    #[tokio::test]
    async fn fields_that_nobody_knows_survive_and_no_cut_reads_as_whole() {
        let unknown = Value::Sequence([SET, 4], vec![Value::Fixed(4, vec![7; 8])]);
        let parameters = Properties::from([("k".into(), "v".into())]);
        let body = Fields::default().with(9, parameters).with(99, unknown).with(2, -5_i64);
        let bytes = reply(body.clone());
        assert_eq!(Message::read(&mut &bytes[..]).await.unwrap().body, body);
        for length in 0..bytes.len() {
            assert!(Message::read(&mut &bytes[..length]).await.is_err());
        }
    }

    #[tokio::test]
    async fn a_hostile_message_is_refused() {
        let mut head = reply(Fields::default());
        head.pop();
        for (tail, fault) in [
            (vec![TEXT, 0, 1, 255, 255, 255, 255], "too large"),
            ([STRUCT, 0, 1].repeat(100), "too deeply"),
            (vec![LIST, 0, 1, 1, 255, 255, 255, 255], "a type"),
        ] {
            let bytes = [head.clone(), tail].concat();
            let error = Message::read(&mut &bytes[..]).await.err().unwrap();
            assert!(error.to_string().contains(fault), "{error}");
        }
    }
}
