//! Types, evolved schemas and metrics.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field};
use parquet::basic::{ColumnOrder, LogicalType, Type as Physical};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use serde_json::{Value as Json, json};

use crate::rig::batches::{by_id, column, field};
use crate::rig::*;

fn footer(table: &Table) -> ParquetMetaData {
    let body = table.store.get(text(&table.only_file()["file_path"]));
    ParquetMetaDataReader::new().parse_and_finish(&body).unwrap()
}

fn array(values: impl Array + 'static) -> ArrayRef {
    Arc::new(values)
}

fn decimals(values: Vec<i128>, precision: u8) -> Decimal128Array {
    Decimal128Array::from(values).with_precision_and_scale(precision, 2).unwrap()
}

fn fixed(values: &[&[u8]]) -> FixedSizeBinaryArray {
    FixedSizeBinaryArray::try_from_iter(values.iter()).unwrap()
}

/// Each primitive type with two values, the JSON of the first, and the bytes of their bounds.
fn primitives() -> Vec<(&'static str, ArrayRef, Json, Json)> {
    let ints = |a: i32, b: i32| json!([a.to_le_bytes(), b.to_le_bytes()]);
    let longs = |a: i64, b: i64| json!([a.to_le_bytes(), b.to_le_bytes()]);
    let (micros, nanos) =
        (TimestampMicrosecondArray::from(vec![-1, 5]), TimestampNanosecondArray::from(vec![-1, 5]));
    vec![
        ("boolean", array(BooleanArray::from(vec![true, false])), json!(true), json!([[0], [1]])),
        ("int", array(Int32Array::from(vec![3, -4])), json!(3), ints(-4, 3)),
        ("long", array(Int64Array::from(vec![i64::MIN, 1])), json!(i64::MIN), longs(i64::MIN, 1)),
        (
            "float",
            array(Float32Array::from(vec![0.1, -2.0])),
            json!(0.1),
            json!([(-2f32).to_le_bytes(), 0.1f32.to_le_bytes()]),
        ),
        (
            "double",
            array(Float64Array::from(vec![0.0, -0.0])),
            json!(0.0),
            json!([(-0f64).to_le_bytes(), 0f64.to_le_bytes()]),
        ),
        (
            "decimal(9, 2)",
            array(decimals(vec![-128, 128], 9)),
            json!("-1.28"),
            json!([[128], [0, 128]]),
        ),
        (
            "decimal(18,2)",
            array(decimals(vec![0, -129], 18)),
            json!("0.00"),
            json!([[255, 127], [0]]),
        ),
        (
            "decimal(38,2)",
            array(decimals(vec![-1, 1 << 64], 38)),
            json!("-0.01"),
            json!([[255], [1, 0, 0, 0, 0, 0, 0, 0, 0]]),
        ),
        ("date", array(Date32Array::from(vec![-1, 9])), json!("1969-12-31"), ints(-1, 9)),
        (
            "time",
            array(Time64MicrosecondArray::from(vec![1_000_001, 2])),
            json!("00:00:01.000001"),
            longs(2, 1_000_001),
        ),
        ("timestamp", array(micros.clone()), json!("1969-12-31T23:59:59.999999"), longs(-1, 5)),
        (
            "timestamptz",
            array(micros.with_timezone("UTC")),
            json!("1969-12-31T23:59:59.999999+00:00"),
            longs(-1, 5),
        ),
        (
            "timestamp_ns",
            array(nanos.clone()),
            json!("1969-12-31T23:59:59.999999999"),
            longs(-1, 5),
        ),
        (
            "timestamptz_ns",
            array(nanos.with_timezone("UTC")),
            json!("1969-12-31T23:59:59.999999999+00:00"),
            longs(-1, 5),
        ),
        (
            "string",
            array(StringArray::from(vec!["é", ""])),
            json!("é"),
            json!([[], "é".as_bytes()]),
        ),
        (
            "binary",
            array(BinaryArray::from_vec(vec![&[255], &[1, 2]])),
            json!("ff"),
            json!([[1, 2], [255]]),
        ),
        ("fixed[2]", array(fixed(&[&[200, 0], &[1, 2]])), json!("C800"), json!([[1, 2], [200, 0]])),
        (
            "uuid",
            array(fixed(&[&[0xee; 16], &[1; 16]])),
            json!("eeeeeeee-eeee-eeee-eeee-eeeeeeeeeeee"),
            json!([null, null]),
        ),
    ]
}

#[tokio::test]
async fn every_primitive_keeps_its_values_and_gets_its_default_and_bounds() {
    let mut table = Table::new(3);
    let (mut fields, mut columns) = (vec![optional(50, "void", "unknown")], Vec::new());
    for (id, (kind, values, default, _)) in (10..).zip(primitives()) {
        let mut json = optional(id, &format!("c {id}"), kind);
        json["initial-default"] = default;
        fields.push(json);
        columns.push((field(id, &format!("old{id}"), values.data_type()), values));
    }
    table.set_schema(fields);
    table.append_columns(columns);
    table.append_columns(vec![column(1, "dropped", Int64Array::from(vec![7]))]);
    table.compact().await;

    let file = table.only_file();
    let batch = table.read(&file);
    for (id, (kind, values, _, bounds)) in (10..).zip(primitives()) {
        let expected = arrow_select::concat::concat(&[&values, &values.slice(0, 1)]).unwrap();
        assert_eq!(by_id(&batch, id), Some(&expected), "{kind}");
        let found = ["lower_bounds", "upper_bounds"].map(|name| metric(&file, name, id));
        assert_eq!(json!(found), bounds, "{kind}");
    }
    let footer = footer(&table);
    let columns = footer.file_metadata().schema_descr().columns();
    let decimals = [5, 6, 7].map(|at| columns[at].physical_type());
    assert_eq!(decimals, [Physical::INT32, Physical::INT64, Physical::FIXED_LEN_BYTE_ARRAY]);
    assert_eq!(columns[17].logical_type_ref(), Some(&LogicalType::Uuid));
    assert!(footer.row_group(0).column(17).statistics().is_none());
    let orders = footer.file_metadata().column_orders().unwrap();
    assert!(orders.iter().all(|order| matches!(order, ColumnOrder::TYPE_DEFINED_ORDER(_))));
}

fn record(columns: Vec<(Field, ArrayRef)>, valid: Option<Vec<bool>>) -> StructArray {
    let (fields, columns): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
    StructArray::new(fields.into(), columns, valid.map(NullBuffer::from))
}

/// Three rows: a list of two, a null and an empty list.
fn list((element, values): (Field, ArrayRef)) -> ListArray {
    let valid = Some(NullBuffer::from(vec![true, false, true]));
    ListArray::new(Arc::new(element), OffsetBuffer::from_lengths([2, 0, 0]), values, valid)
}

fn required((field, values): (Field, ArrayRef)) -> (Field, ArrayRef) {
    (field.with_nullable(false), values)
}

#[tokio::test]
async fn nested_columns_follow_their_ids_through_every_kind_of_change() {
    // Each takes the field id to write, so that one file can go without.
    let old = |id: fn(i32) -> i32| {
        let inner = record(
            vec![required(column(id(14), "x", Float32Array::from(vec![1.5, 9.0, -2.5])))],
            None,
        );
        let point = vec![
            column(id(11), "gone", Int32Array::from(vec![7, 7, 7])),
            required(column(id(12), "n", Int32Array::from(vec![1, 99, 3]))),
            required(column(id(13), "inner", inner)),
        ];
        let item =
            record(vec![column(id(22), "price", decimals(vec![5, 6], 5))], Some(vec![true, false]));
        let pairs = vec![
            required(column(id(31), "key", StringArray::from(vec!["a", "b"]))),
            column(id(32), "value", Int32Array::from(vec![Some(1), None])),
        ];
        let pairs = record(pairs, None);
        let entries = Arc::new(Field::new("key_value", pairs.data_type().clone(), false));
        vec![
            column(id(10), "point", record(point, Some(vec![true, false, true]))),
            column(id(20), "items", list(column(id(21), "element", item))),
            column(
                id(30),
                "tags",
                MapArray::new(entries, OffsetBuffer::from_lengths([0, 2, 0]), pairs, None, false),
            ),
        ]
    };
    let mut table = Table::new(2);
    table.append_columns(old(|id| id));
    table.append_columns(old(|_| 0));
    let mapped = |id: i32, name: &str, fields: Json| json!({ "field-id": id, "names": ["later", name], "fields": fields });
    let leaf = |id, name| mapped(id, name, json!([]));
    let mapping = json!([
        mapped(10, "point", json!([leaf(12, "n"), mapped(13, "inner", json!([leaf(14, "x")]))])),
        mapped(20, "items", json!([mapped(21, "element", json!([leaf(22, "price")]))])),
        mapped(30, "tags", json!([leaf(31, "key"), leaf(32, "value")])),
    ]);
    table.set("schema.name-mapping.default", &mapping.to_string());
    let needed = |id: i32, name: &str, kind: Json| json!({ "id": id, "name": name, "required": true, "type": kind });
    let of = |fields: Json| json!({ "type": "struct", "fields": fields });
    let inner = needed(13, "inner", of(json!([needed(14, "x", json!("double"))])));
    let item = of(json!([optional(23, "new", "string"), optional(22, "cost", "decimal(20,2)")]));
    table.set_schema([
        optional(30, "tags", json!({ "type": "map", "key-id": 31, "key": "string", "value-id": 32, "value": "long", "value-required": false })),
        optional(20, "items", json!({ "type": "list", "element-id": 21, "element": item, "element-required": false })),
        optional(10, "place", of(json!([inner, needed(12, "gone", json!("long")), optional(15, "n", "int")]))),
    ]);
    table.compact().await;

    let file = table.only_file();
    let (batch, footer) = (table.read(&file), footer(&table));
    let leaves = footer.file_metadata().schema_descr().columns().iter();
    let leaves: Vec<_> =
        leaves.map(|it| (it.self_type().get_basic_info().id(), it.path().string())).collect();
    let expected = [
        (31, "tags.key_value.key"),
        (32, "tags.key_value.value"),
        (23, "items.list.element.new"),
        (22, "items.list.element.cost"),
        (14, "place.inner.x"),
        (12, "place.gone"),
        (15, "place.n"),
    ];
    assert_eq!(leaves, expected.map(|(id, path)| (id, path.to_owned())));

    let tags = by_id(&batch, 30).unwrap().as_map();
    assert_eq!(tags.value_offsets(), [0, 0, 2, 2, 2, 4, 4]);
    assert_eq!(tags.values(), &array(Int64Array::from([Some(1), None].repeat(2))));
    let items = by_id(&batch, 20).unwrap().as_list::<i32>();
    assert_eq!((items.value_offsets(), items.null_count()), (&[0, 2, 2, 2, 4, 4, 4][..], 2));
    let items = items.values().as_struct();
    assert_eq!((items.null_count(), items.column(0).null_count()), (2, 4));
    assert_eq!(items.column(1).as_primitive::<Decimal128Type>().value(2), 5);
    let place = by_id(&batch, 10).unwrap().as_struct();
    assert_eq!((place.null_count(), place.column(2).null_count()), (2, 6));
    assert_eq!(place.column(0).as_struct().column(0).as_primitive::<Float64Type>().value(5), -2.5);

    // What lies under a null struct counts as null, and a list's elements have no bounds.
    assert_eq!(metric(&file, "upper_bounds", 12), json!(3i64.to_le_bytes()));
    assert_eq!(metric(&file, "upper_bounds", 14), json!(1.5f64.to_le_bytes()));
    assert_eq!([metric(&file, "value_counts", 14), metric(&file, "null_value_counts", 14)], [6, 2]);
    assert!(
        metric(&file, "upper_bounds", 22).is_null() && metric(&file, "column_sizes", 22).is_i64()
    );
}

#[tokio::test]
async fn a_migrated_file_gets_its_partitions_value_and_the_tables_types() {
    let mut table = Table::new(2);
    let mut part = optional(2, "part", "int");
    part["initial-default"] = 5.into();
    table.set_schema([optional(1, "id", "long"), part, optional(4, "at", "timestamptz")]);
    for id in [1, 2] {
        let at = TimestampMillisecondArray::from(vec![i64::from(id)]);
        let file = table.file_of(
            Some(7),
            vec![column(1, "id", Int16Array::from(vec![id])), column(4, "at", at)],
        );
        table.commit(vec![file]);
    }
    table.compact().await;
    let expected = [
        array(Int64Array::from(vec![1, 2])),
        array(Int32Array::from(vec![7, 7])),
        array(TimestampMicrosecondArray::from(vec![1000, 2000]).with_timezone("UTC")),
    ];
    assert_eq!(table.read(&table.only_file()).columns(), expected);
}

#[tokio::test]
async fn a_required_column_is_never_given_a_null() {
    for (id, reason) in [(3, "cannot be read as the table's schema"), (9, "lacks column `c`")] {
        let (mut table, _) = Table::with_files(2, 2);
        table.set_schema([json!({ "id": id, "name": "c", "required": true, "type": "string" })]);
        assert_says(&table.reasons().await, reason);
    }
}

/// The `data_file` of a merge of two files that each have these values in column 10.
async fn merged(kind: &str, values: ArrayRef, mode: &str) -> Json {
    let mut table = Table::new(2);
    table.set_schema([optional(10, "c", kind)]);
    table.set("write.metadata.metrics.column.c", mode);
    for _ in 0..2 {
        table.append_columns(vec![(field(10, "c", values.data_type()), values.clone())]);
    }
    table.compact().await;
    table.only_file()
}

#[tokio::test]
async fn truncated_bounds_still_enclose_the_values() {
    let bounds =
        |file: Json| json!([metric(&file, "lower_bounds", 10), metric(&file, "upper_bounds", 10)]);
    for (value, lower, upper) in [
        ("ab", "ab", Some("ab")),
        ("aéz", "aé", Some("aê")),
        ("a\u{d7ff}z", "a\u{d7ff}", Some("a\u{e000}")),
        ("a\u{10ffff}z", "a\u{10ffff}", Some("b")),
        ("\u{10ffff}\u{10ffff}z", "\u{10ffff}\u{10ffff}", None),
    ] {
        let file = merged("string", array(StringArray::from(vec![value])), "truncate(2)").await;
        assert_eq!(bounds(file), json!([lower.as_bytes(), upper.map(str::as_bytes)]), "{value}");
    }
    for (value, expected) in
        [([1, 255, 3], json!([[1, 255], [2]])), ([255; 3], json!([[255, 255], null]))]
    {
        let file =
            merged("binary", array(BinaryArray::from_vec(vec![&value])), "truncate(2)").await;
        assert_eq!(bounds(file), expected);
    }
}

#[tokio::test]
async fn nans_are_counted_and_kept_out_of_the_bounds() {
    let names =
        ["value_counts", "null_value_counts", "nan_value_counts", "lower_bounds", "upper_bounds"];
    let one = 1f64.to_le_bytes();
    for (values, expected) in [
        (vec![Some(f64::NAN), Some(1.0), None, Some(-f64::NAN)], json!([8, 2, 4, one, one])),
        (vec![Some(f64::NAN)], json!([2, 0, 2, null, null])),
    ] {
        let file = merged("double", array(Float64Array::from(values)), "full").await;
        assert_eq!(json!(names.map(|name| metric(&file, name, 10))), expected);
    }
}

#[tokio::test]
async fn each_column_has_the_metrics_that_the_table_asks_for() {
    let cases: [(&[_], _, _); 5] = [
        (&[], false, ["bounds", "bounds", "bounds"]),
        (&[("default", "none"), ("column.part", "counts")], false, ["none", "counts", "none"]),
        (&[("default", "counts"), ("column.id", "nonsense")], true, ["counts", "counts", "bounds"]),
        (&[("column.name", "none")], true, ["bounds", "bounds", "none"]),
        (&[("max-inferred-column-defaults", "1")], false, ["bounds", "none", "none"]),
    ];
    for (properties, is_sorted, expected) in cases {
        let (mut table, _) = Table::with_files(2, 2);
        for (key, value) in properties {
            table.set(&format!("write.metadata.metrics.{key}"), value);
        }
        if is_sorted {
            table.sort_by(&[(3, "identity", "asc", "nulls-last")]);
        }
        table.compact().await;
        let file = table.only_file();
        let has = |name, id| !metric(&file, name, id).is_null();
        let found = [1, 2, 3].map(|id| match (has("value_counts", id), has("lower_bounds", id)) {
            (_, true) => "bounds",
            (true, false) => "counts",
            (false, false) => "none",
        });
        assert_eq!(found, expected, "{properties:?}");
    }
}

#[tokio::test]
async fn an_arrow_schema_in_a_file_is_ignored() {
    let names = DictionaryArray::<Int8Type>::from_iter(["a", "a"]);
    assert_ne!(names.data_type(), &DataType::Utf8);
    assert_eq!(merged("string", array(names), "full").await["record_count"], 4);
}
