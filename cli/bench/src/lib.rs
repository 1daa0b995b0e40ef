//! Puts load on any Iceberg REST catalog, and times its replies.

mod history;
mod pace;
mod target;
mod workload;

pub use history::History;
pub use pace::{Pace, Samples};
pub use target::Target;
pub use workload::{Bench, Sizes, Workload};
