//! How a table wants its data files written.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use parquet::basic::{
    Compression, GzipLevel, LogicalType, Repetition, TimeUnit, Type as Physical, ZstdLevel,
};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::{SchemaDescriptor, Type as ParquetType, TypePtr};
use serac_iceberg::avro::ids::{LAST_UPDATED_SEQUENCE_NUMBER, ROW_ID};

use super::arrays;
use super::metrics::{self, Leaf};
use super::read::Columns;
use super::sort::Order;
use crate::limits::{COLUMNS, MIB, ROW_GROUP_BYTES, SORT_BYTES};
use crate::stop::{Result, ensure, leave};
use crate::table::{Field, NAME_MAPPING, Primitive, Table, Type, sanitize};

pub struct Format {
    /// Those of the current schema. From version 3 on, the two of row lineage follow.
    pub columns: Arc<Columns>,
    pub has_lineage: bool,
    pub arrow: SchemaRef,
    pub parquet: SchemaDescriptor,
    pub properties: WriterProperties,
    /// In the order of Parquet's columns.
    pub leaves: Vec<Leaf>,
    pub order: Option<Order>,
    pub sort_order_id: i64,
    /// How much is sorted at once.
    pub sort_bytes: u64,
}

impl Format {
    pub fn of(table: &Table, target_bytes: u64) -> Result<Self> {
        let format = table.property("write.format.default").unwrap_or("parquet");
        ensure!(format.eq_ignore_ascii_case("parquet"), "The table's file format is {format}");
        let (mut fields, has_lineage) = (table.schema.fields.clone(), table.version >= 3);
        if has_lineage {
            let sequence_number = "_last_updated_sequence_number";
            fields.push(Field::new(ROW_ID, "_row_id", false, Primitive::Long));
            fields.push(Field::new(
                LAST_UPDATED_SEQUENCE_NUMBER,
                sequence_number,
                false,
                Primitive::Long,
            ));
        }
        let arrow = Arc::new(Schema::new(arrays::fields(&fields)?));
        let root =
            ParquetType::group_type_builder("table").with_fields(columns(&fields)?).build()?;
        let parquet = SchemaDescriptor::new(Arc::new(root));
        ensure!(parquet.num_columns() <= COLUMNS, "The table has more than {COLUMNS} columns");
        let order = Order::of(table)?;
        let leaves = metrics::leaves(table, &fields, order.as_ref());
        let mapping = table.property(NAME_MAPPING).and_then(|json| serde_json::from_str(json).ok());
        Ok(Self {
            columns: Arc::new(Columns { fields, mapping }),
            has_lineage,
            arrow,
            properties: properties(table, &parquet, &leaves)?,
            parquet,
            leaves,
            order,
            sort_order_id: table.sort_order_id,
            sort_bytes: SORT_BYTES.min(4 * target_bytes),
        })
    }
}

fn properties(
    table: &Table,
    parquet: &SchemaDescriptor,
    leaves: &[Leaf],
) -> Result<WriterProperties> {
    let size =
        |key, default: u64, most: u64| table.number(key).unwrap_or(default).clamp(1, most) as usize;
    let mut builder = WriterProperties::builder()
        .set_compression(compression(table)?)
        .set_max_row_group_row_count(None)
        .set_max_row_group_bytes(Some(size(
            "write.parquet.row-group-size-bytes",
            128 * MIB,
            ROW_GROUP_BYTES,
        )))
        .set_data_page_size_limit(size("write.parquet.page-size-bytes", MIB, 8 * MIB))
        .set_data_page_row_count_limit(size("write.parquet.page-row-limit", 20_000, 1_000_000))
        .set_dictionary_page_size_limit(size("write.parquet.dict-size-bytes", 2 * MIB, 8 * MIB));
    for (column, leaf) in parquet.columns().iter().zip(leaves) {
        let (path, name) = (column.path(), &leaf.name);
        if matches!(leaf.kind, Primitive::Float | Primitive::Double | Primitive::Uuid) {
            // See `use_type_defined_order`. Java compares UUIDs as signed, and would skip rows.
            builder = builder.set_column_statistics_enabled(path.clone(), EnabledStatistics::None);
        }
        if table.is_set(&format!("write.parquet.bloom-filter-enabled.column.{name}")) {
            let chance = table.number(&format!("write.parquet.bloom-filter-fpp.column.{name}"));
            let chance = chance.filter(|chance| (1e-6..1.0).contains(chance)).unwrap_or(0.01);
            builder = builder.set_column_bloom_filter_fpp(path.clone(), chance);
        }
    }
    Ok(builder.build())
}

fn compression(table: &Table) -> Result<Compression> {
    let codec = table.property("write.parquet.compression-codec").unwrap_or("zstd");
    let level = table.number::<i32>("write.parquet.compression-level");
    let invalid = |_| leave!("The table's compression level does not suit {codec}");
    Ok(match codec.to_ascii_lowercase().as_str() {
        "zstd" => Compression::ZSTD(ZstdLevel::try_new(level.unwrap_or(3)).map_err(invalid)?),
        "gzip" => {
            let level = level.map_or(6, i32::cast_unsigned);
            Compression::GZIP(GzipLevel::try_new(level).map_err(invalid)?)
        }
        "snappy" => Compression::SNAPPY,
        // Parquet has deprecated the framing of `lz4`, and DuckDB cannot read it.
        "lz4" | "lz4_raw" => Compression::LZ4_RAW,
        "uncompressed" | "none" => Compression::UNCOMPRESSED,
        _ => return Err(leave!("The table's compression codec is {codec}")),
    })
}

fn columns(fields: &[Field]) -> Result<Vec<TypePtr>> {
    let names: HashSet<_> = fields.iter().map(|field| sanitize(&field.name)).collect();
    ensure!(names.len() == fields.len(), "Two columns would have the same name in Parquet");
    ensure!(!fields.is_empty(), "Parquet cannot store a struct without columns");
    fields.iter().map(column).collect()
}

/// The Parquet type that Iceberg's specification prescribes.
fn column(field: &Field) -> Result<TypePtr> {
    let name = sanitize(&field.name);
    let repetition = if field.required { Repetition::REQUIRED } else { Repetition::OPTIONAL };
    let (logical, repeated) = match &field.kind {
        Type::Primitive(kind) => {
            let (physical, logical, length) = primitive(*kind);
            let mut column = ParquetType::primitive_type_builder(&name, physical)
                .with_logical_type(logical)
                .with_length(length)
                .with_repetition(repetition)
                .with_id(Some(field.id));
            if let Primitive::Decimal { precision, scale } = *kind {
                column = column.with_precision(precision.into()).with_scale(scale.into());
            }
            return Ok(Arc::new(column.build()?));
        }
        Type::List(_) => (Some(LogicalType::List), Some("list")),
        Type::Map(_) => (Some(LogicalType::Map), Some("key_value")),
        Type::Struct(_) | Type::Other(_) => (None, None),
    };
    let mut children = columns(field.children())?;
    if let Some(name) = repeated {
        let group = ParquetType::group_type_builder(name).with_repetition(Repetition::REPEATED);
        children = vec![Arc::new(group.with_fields(children).build()?)];
    }
    let group = ParquetType::group_type_builder(&name)
        .with_logical_type(logical)
        .with_repetition(repetition)
        .with_id(Some(field.id));
    Ok(Arc::new(group.with_fields(children).build()?))
}

/// The last is the length of a fixed type, and otherwise -1.
fn primitive(kind: Primitive) -> (Physical, Option<LogicalType>, i32) {
    match kind {
        Primitive::Boolean => (Physical::BOOLEAN, None, -1),
        Primitive::Int => (Physical::INT32, None, -1),
        Primitive::Long => (Physical::INT64, None, -1),
        Primitive::Float => (Physical::FLOAT, None, -1),
        Primitive::Double => (Physical::DOUBLE, None, -1),
        Primitive::Decimal { precision, scale } => {
            let logical = Some(LogicalType::decimal(scale.into(), precision.into()));
            let length = Primitive::decimal_bytes(precision) as i32;
            match precision {
                ..=9 => (Physical::INT32, logical, -1),
                10..=18 => (Physical::INT64, logical, -1),
                _ => (Physical::FIXED_LEN_BYTE_ARRAY, logical, length),
            }
        }
        Primitive::Date => (Physical::INT32, Some(LogicalType::Date), -1),
        Primitive::Time => (Physical::INT64, Some(LogicalType::time(false, TimeUnit::MICROS)), -1),
        Primitive::Timestamp { utc, nanos } => {
            let unit = if nanos { TimeUnit::NANOS } else { TimeUnit::MICROS };
            (Physical::INT64, Some(LogicalType::timestamp(utc, unit)), -1)
        }
        Primitive::String => (Physical::BYTE_ARRAY, Some(LogicalType::String), -1),
        Primitive::Uuid => (Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::Uuid), 16),
        Primitive::Fixed(length) => (Physical::FIXED_LEN_BYTE_ARRAY, None, length),
        Primitive::Binary => (Physical::BYTE_ARRAY, None, -1),
    }
}
