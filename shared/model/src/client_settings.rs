//! Properties that tell a client which code to load, where to connect, or with what credentials.
//!
//! Clients mix other people's properties into their own configuration:
//!
//! - PyIceberg, and Polars through it, configures file access with all of a table's properties.
//! - Iceberg's Java library loads a table's location provider, and copies all its properties into
//!   the Hadoop configuration of the Parquet and ORC writers.
//! - Flink takes a table's properties as the options of its source and sink, and of the catalog
//!   of a table that is made with `CREATE TABLE … LIKE`.
//! - DuckDB ignores the case of a property's key.
//! - Every client takes a catalog's properties as the defaults of its own configuration.

pub(crate) const KEYS: &[&str] = &[
    // The catalog, which is also the remote signer, and the way to log in to it.
    "uri",
    "token",
    "credential",
    "credentials.uri",
    "oauth2-server-uri",
    "auth",
    "auth.manager",
    "auth.type",
    // Other services.
    "azure.keyvault.url",
    "dynamodb.endpoint",
    "glue.endpoint",
    "kms.endpoint",
    // Where PyIceberg looks for a path that has no scheme.
    "DEFAULT_SCHEME",
    "DEFAULT_NETLOC",
    // Flink's.
    "catalog-type",
    "hadoop-conf-dir",
    "hive-conf-dir",
    "src-catalog",
];

pub(crate) const PREFIXES: &[&str] = &[
    // Object stores and file systems.
    "adlfs.",
    "adls.",
    "ecs.",
    "fs.",
    "gcp.auth.",
    "gcs.",
    "hdfs.",
    "hf.",
    "oss.",
    "s3.",
    // The AWS client's. Users have properties of their own under `client.`.
    "client.access-key",
    "client.assume-role",
    "client.credentials",
    "client.factory",
    "client.profile",
    "client.refresh-credentials",
    "client.region",
    "client.role-",
    "client.secret",
    "client.session-token",
    // HTTP, and remote signing.
    "header.",
    "http-client.",
    "rest.",
    "signer.",
    // Codec classes, key services and lock services.
    "encryption.kms",
    "flink-maintenance.lock.",
    "hadoop.",
    "io.compression.",
    "orc.key.",
    "parquet.crypto.",
    "parquet.encryption.",
];

/// With these, in upper or lower case, Flink can open a table through another connector.
pub(crate) const CONNECTOR_KEYS: [&str; 2] = ["connector", "connector.type"];

/// The folders that writers use. The location rules check them, but only in this spelling.
pub(crate) const WRITE_PATHS: [&str; 2] = ["write.data.path", "write.metadata.path"];

/// Older names for `write.data.path`. They could send other writers' files to any host.
pub const LEGACY_DATA_PATHS: [&str; 2] = ["write.object-storage.path", "write.folder-storage.path"];

pub fn is_client_setting(key: &str) -> bool {
    // As Hadoop's configuration trims its keys.
    let key = key.trim_matches(|c| c <= ' ');
    let names_class = key.ends_with("-impl")
        || key.ends_with(".impl")
        || key.starts_with("parquet.") && key.ends_with(".class");
    names_class
        || KEYS.contains(&key)
        || CONNECTOR_KEYS.iter().any(|known| key.eq_ignore_ascii_case(known))
        || WRITE_PATHS.iter().any(|path| key != *path && key.eq_ignore_ascii_case(path))
        || LEGACY_DATA_PATHS.contains(&key)
        || PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// Whether a catalog's property would give such a setting to its new tables or views.
pub fn is_inherited_client_setting(key: &str) -> bool {
    let prefixes = ["table-default.", "table-override.", "view-default.", "view-override."];
    prefixes.iter().filter_map(|prefix| key.strip_prefix(prefix)).any(is_client_setting)
}
