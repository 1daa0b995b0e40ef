//! Rewrites the small Parquet files and manifests of a table.
