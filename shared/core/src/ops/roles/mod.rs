//! Principal roles, catalog roles, who holds them, and their grants.
//!
//! Each fact that decides access lives in one item, and has a [`Link`](serac_store::Link) that
//! leads back to it from the role. The two are written together, and the item decides.

pub mod administrators;
mod assignments;
mod bindings;
pub mod catalog_roles;
mod explain;
pub mod grants;
mod principal_roles;
