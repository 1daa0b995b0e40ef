//! The reply that lists tables, views, generic tables or policies.

use serac_core::NamePage;
use serac_model::{Address, NamespacePath, ObjectName, Result};
use serac_protocol::IdentifierList;

use super::Reply;

pub(crate) fn identifiers(namespace: &Address, listed: NamePage) -> Result<Reply> {
    let named = |name: String| ObjectName::new(NamespacePath(namespace.path.clone()), name);
    let identifiers = listed.names.into_iter().map(named).collect();
    Reply::json(&IdentifierList { identifiers, next_page_token: listed.next_token })
}
