//! Serac's operations: resolve, authorize, act.
//!
//! [`gate`] owns every client of DynamoDB and storage, and lends them only through a permit.
//! [`ops`] has a function for each API call, and `content` has the rules that those share.

mod content;
mod gate;
mod ops;
mod work;

pub use content::document::Document;
pub use content::paging::{Listed, Paging};
pub use gate::auth::*;
pub use gate::*;
pub use ops::governance::*;
pub use ops::iceberg::*;
pub use ops::management::*;
pub use ops::own::*;
