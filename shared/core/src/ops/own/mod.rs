//! The operations that neither Iceberg nor Polaris has.

mod access;
mod adopt;
mod history;
mod import;
mod mounts;
mod standing;
mod undrop;

pub use access::{Explanation, GrantChain, Reader, Readers};
pub use adopt::{Adopted, AdoptionState, AdoptionStep, LeftBehind};
pub use history::{ChangeRecord, Changes};
pub use import::{ImportMode, ImportOutcome, ImportReply};
pub use mounts::{NewMount, ShownMount};
pub use standing::{CallerCatalogInfo, CallerInfo, TableStorageInfo};
pub use undrop::{DroppedObject, DroppedObjects, Restored};
