//! A role's grants on dropped tables and views, which an undrop would bring back.

use anyhow::Result;
use http::StatusCode;
use serac_client::{AllowStatus, Client, FullName, Route, WithJson, cell};
use serac_model::Kind;
use serac_protocol::{DroppedGrant, Grant, RevokeDroppedRequest, RoleGrants};
use serde_json::Value;

/// The role's grants on all that was dropped under one name.
pub struct DroppedGrants<'a> {
    catalog: &'a str,
    role: &'a str,
    grants: Vec<WithJson<DroppedGrant>>,
}

impl<'a> DroppedGrants<'a> {
    /// Finds none for a caller who may not list the role's grants.
    pub async fn on(client: &Client, name: &'a FullName, role: &'a str) -> Result<Self> {
        let mut grants = Vec::new();
        if name.as_object().is_some() {
            let route = Route::catalog_roles(&name.catalog).at(role).at("grants");
            let reply = client.load::<RoleGrants<Value, _>>(&route).await;
            let reply = reply.allow_status(StatusCode::NOT_FOUND);
            let reply = reply.allow_status(StatusCode::FORBIDDEN)?.flatten();
            grants = reply.map(|it| it.dropped_grants).unwrap_or_default();
            grants.retain(|it: &WithJson<DroppedGrant>| it.grant.on.path() == name.path);
        }
        Ok(Self { catalog: &name.catalog, role, grants })
    }

    pub fn kind(&self) -> Option<Kind> {
        self.grants.first().map(|it| it.grant.on.kind())
    }

    /// Revokes those with the kind and privilege of `wanted`, and returns them as the server listed them.
    pub async fn revoke(&self, client: &Client, wanted: &Grant) -> Result<Vec<Value>> {
        let is_wanted =
            |it: &Grant| (it.on.kind(), it.privilege) == (wanted.on.kind(), wanted.privilege);
        let mut revoked = Vec::new();
        for held in self.grants.iter().filter(|it| is_wanted(&it.grant)) {
            let dropped = Route::serac(self.catalog).at("dropped").at(&cell(&held.dropped.id));
            let privilege = Some(wanted.privilege);
            let body = RevokeDroppedRequest { catalog_role: self.role.into(), privilege };
            client.post(&dropped.at("revoke"), &body).await?;
            revoked.push(held.json.clone());
        }
        Ok(revoked)
    }
}
