//! The least that is a Parquet file: one row group, one plain page a column, and no nulls.
//! The `parquet` crate would add minutes to every build for the sake of a sample.

const MAGIC: &[u8] = b"PAR1";
const PLAIN: i32 = 0;
const RLE: i32 = 3;

pub struct Column {
    pub id: i32,
    pub name: &'static str,
    pub required: bool,
    pub doc: &'static str,
    pub values: Values,
}

pub enum Values {
    Int(Vec<i32>),
    Double(Vec<f64>),
    Text(Vec<&'static str>),
    /// Microseconds since the epoch.
    Instant(Vec<i64>),
}

/// A value in Thrift's compact protocol, in which Parquet writes its metadata.
enum Thrift {
    True,
    I32(i32),
    I64(usize),
    Text(&'static str),
    /// Of one type, and not empty.
    List(Vec<Thrift>),
    /// By rising field id, with gaps of at most 15.
    Struct(Vec<(u8, Thrift)>),
}

use Thrift::{I32, I64, List, Struct, Text, True};

/// The columns must be of one length.
pub fn write(columns: &[Column]) -> Vec<u8> {
    let rows = columns.first().map_or(0, |column| column.values.len());
    let mut file = MAGIC.to_vec();
    let chunks: Vec<_> = columns.iter().map(|column| column.write_chunk(&mut file)).collect();
    let root = Struct(vec![(4, Text("table")), (5, I32(columns.len() as i32))]);
    let schema = [root].into_iter().chain(columns.iter().map(Column::schema_element)).collect();
    let group = Struct(vec![(1, List(chunks)), (2, I64(file.len() - MAGIC.len())), (3, I64(rows))]);

    let start = file.len();
    Struct(vec![(1, I32(1)), (2, List(schema)), (3, I64(rows)), (4, List(vec![group]))])
        .write(&mut file);
    file.extend(((file.len() - start) as u32).to_le_bytes());
    file.extend(MAGIC);
    file
}

impl Column {
    pub fn required(id: i32, name: &'static str, doc: &'static str, values: Values) -> Self {
        Self { id, name, required: true, doc, values }
    }

    fn schema_element(&self) -> Thrift {
        let repetition = I32(i32::from(!self.required));
        let mut fields =
            vec![(1, self.values.physical_type()), (3, repetition), (4, Text(self.name))];
        let (id, unit) = ((9, I32(self.id)), |id| Struct(vec![(id, Struct(Vec::new()))]));
        // Field 6 is the converted type, and field 10 the logical type that succeeds it.
        match self.values {
            Values::Int(_) | Values::Double(_) => fields.push(id),
            Values::Text(_) => fields.extend([(6, I32(0)), id, (10, unit(1))]),
            Values::Instant(_) => {
                let utc_micros = Struct(vec![(1, True), (2, unit(2))]);
                fields.extend([(6, I32(10)), id, (10, Struct(vec![(8, utc_micros)]))]);
            }
        }
        Struct(fields)
    }

    /// Appends the page, and returns the `ColumnChunk` that leads to it.
    fn write_chunk(&self, file: &mut Vec<u8>) -> Thrift {
        let (start, rows) = (file.len(), self.values.len());
        let mut page = Vec::new();
        if !self.required {
            // Definition levels: a single run that says "present".
            let mut run = Vec::new();
            varint(&mut run, (rows as u64) << 1);
            run.push(1);
            page.extend((run.len() as u32).to_le_bytes());
            page.extend(run);
        }
        self.values.write(&mut page);
        let size = page.len() as i32;
        let data = vec![(1, I32(rows as i32)), (2, I32(PLAIN)), (3, I32(RLE)), (4, I32(RLE))];
        Struct(vec![(1, I32(0)), (2, I32(size)), (3, I32(size)), (5, Struct(data))]).write(file);
        file.extend(page);

        let metadata = vec![
            (1, self.values.physical_type()),
            (2, List(vec![I32(PLAIN), I32(RLE)])),
            (3, List(vec![Text(self.name)])),
            (4, I32(0)),
            (5, I64(rows)),
            (6, I64(file.len() - start)),
            (7, I64(file.len() - start)),
            (9, I64(start)),
        ];
        Struct(vec![(2, I64(start)), (3, Struct(metadata))])
    }
}

impl Values {
    pub fn len(&self) -> usize {
        match self {
            Self::Int(values) => values.len(),
            Self::Double(values) => values.len(),
            Self::Text(values) => values.len(),
            Self::Instant(values) => values.len(),
        }
    }

    pub fn iceberg_type(&self) -> &'static str {
        match self {
            Self::Int(_) => "int",
            Self::Double(_) => "double",
            Self::Text(_) => "string",
            Self::Instant(_) => "timestamptz",
        }
    }

    fn physical_type(&self) -> Thrift {
        I32(match self {
            Self::Int(_) => 1,
            Self::Instant(_) => 2,
            Self::Double(_) => 5,
            Self::Text(_) => 6,
        })
    }

    fn write(&self, page: &mut Vec<u8>) {
        match self {
            Self::Int(values) => page.extend(values.iter().flat_map(|it| it.to_le_bytes())),
            Self::Double(values) => page.extend(values.iter().flat_map(|it| it.to_le_bytes())),
            Self::Instant(values) => page.extend(values.iter().flat_map(|it| it.to_le_bytes())),
            Self::Text(values) => {
                for text in values {
                    page.extend((text.len() as u32).to_le_bytes());
                    page.extend(text.bytes());
                }
            }
        }
    }
}

impl Thrift {
    fn type_code(&self) -> u8 {
        match self {
            True => 1,
            I32(_) => 5,
            I64(_) => 6,
            Text(_) => 8,
            List(_) => 9,
            Struct(_) => 12,
        }
    }

    fn write(&self, out: &mut Vec<u8>) {
        match self {
            True => {}
            // Zigzag, for numbers that are never negative.
            I32(number) => varint(out, (*number as u64) << 1),
            I64(number) => varint(out, (*number as u64) << 1),
            Text(text) => {
                varint(out, text.len() as u64);
                out.extend(text.bytes());
            }
            List(items) => {
                out.push(
                    (items.len().min(15) as u8) << 4 | items.first().map_or(0, Self::type_code),
                );
                if items.len() >= 15 {
                    varint(out, items.len() as u64);
                }
                items.iter().for_each(|item| item.write(out));
            }
            Struct(fields) => {
                let mut last = 0;
                for (id, value) in fields {
                    out.push((id - last) << 4 | value.type_code());
                    value.write(out);
                    last = *id;
                }
                out.push(0);
            }
        }
    }
}

fn varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}
