//! Log lines for what leaves no change behind: credentials that went out.

use serac_storage::{Credential, Scope};

use super::Caller;

pub(super) fn vended(caller: &Caller, scope: &Scope<'_>, credential: &Credential) {
    let folders: Vec<_> =
        scope.folders.iter().map(|folder| folder.location().to_string()).collect();
    tracing::info!(
        audit = "vended",
        request_id = scope.request_id,
        realm = caller.realm.name,
        principal = scope.principal,
        catalog = scope.table.catalog,
        table = %scope.table,
        access = ?scope.access,
        folders = folders.join(" "),
        expires_ms = credential.expires.0,
        "Vended storage credentials"
    );
}
