//! The field ids that Iceberg's specification assigns.

// An entry of a manifest list.
pub const MANIFEST_PATH: i32 = 500;
pub const MANIFEST_LENGTH: i32 = 501;
pub const SPEC_ID: i32 = 502;
pub const ADDED_SNAPSHOT_ID: i32 = 503;
pub const ADDED_FILES: i32 = 504;
pub const EXISTING_FILES: i32 = 505;
pub const DELETED_FILES: i32 = 506;
pub const PARTITIONS: i32 = 507;
pub const CONTAINS_NULL: i32 = 509;
pub const LOWER_BOUND: i32 = 510;
pub const UPPER_BOUND: i32 = 511;
pub const ADDED_ROWS: i32 = 512;
pub const EXISTING_ROWS: i32 = 513;
pub const DELETED_ROWS: i32 = 514;
pub const MANIFEST_SEQUENCE_NUMBER: i32 = 515;
pub const MIN_SEQUENCE_NUMBER: i32 = 516;
pub const MANIFEST_CONTENT: i32 = 517;
pub const CONTAINS_NAN: i32 = 518;
pub const MANIFEST_KEY_METADATA: i32 = 519;
pub const MANIFEST_FIRST_ROW_ID: i32 = 520;

// An entry of a manifest.
pub const STATUS: i32 = 0;
pub const SNAPSHOT_ID: i32 = 1;
pub const DATA_FILE: i32 = 2;
pub const SEQUENCE_NUMBER: i32 = 3;
pub const FILE_SEQUENCE_NUMBER: i32 = 4;

// Its `data_file`.
pub const FILE_PATH: i32 = 100;
pub const FILE_FORMAT: i32 = 101;
pub const PARTITION: i32 = 102;
pub const RECORD_COUNT: i32 = 103;
pub const FILE_SIZE: i32 = 104;
pub const BLOCK_SIZE: i32 = 105;
pub const KEY_METADATA: i32 = 131;
pub const SPLIT_OFFSETS: i32 = 132;
pub const CONTENT: i32 = 134;
pub const EQUALITY_IDS: i32 = 135;
pub const SORT_ORDER_ID: i32 = 140;
pub const FIRST_ROW_ID: i32 = 142;
pub const REFERENCED_DATA_FILE: i32 = 143;
pub const CONTENT_OFFSET: i32 = 144;
pub const CONTENT_SIZE: i32 = 145;

/// A map from column id to a figure. Its value's id follows its key's.
#[derive(Clone, Copy)]
pub struct Metric {
    pub id: i32,
    pub key: i32,
}

pub const COLUMN_SIZES: Metric = Metric { id: 108, key: 117 };
pub const VALUE_COUNTS: Metric = Metric { id: 109, key: 119 };
pub const NULL_COUNTS: Metric = Metric { id: 110, key: 121 };
pub const NAN_COUNTS: Metric = Metric { id: 137, key: 138 };
pub const LOWER_BOUNDS: Metric = Metric { id: 125, key: 126 };
pub const UPPER_BOUNDS: Metric = Metric { id: 128, key: 129 };

// Columns of Parquet files.
pub const DELETED_PATH: i32 = 2_147_483_546;
pub const DELETED_POSITION: i32 = 2_147_483_545;
pub const ROW_ID: i32 = 2_147_483_540;
pub const LAST_UPDATED_SEQUENCE_NUMBER: i32 = 2_147_483_539;
