//! Manifest lists and manifests.

mod entry;
mod list;
mod merge;
mod schemas;
mod writer;

pub use self::entry::{Content, File, FileKey, Scanner};
pub use self::list::{List, Manifest, ManifestKey};
pub use self::merge::{Merged, Merger};
pub use self::writer::{Status, Writer};
