//! Operations on a table below a mount. Each starts with a permit that its caller has obtained.

pub mod commit;
pub mod create;
pub mod drop;
pub mod load;
