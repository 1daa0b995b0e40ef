//! A role's grants on dropped tables and views, which an undrop would bring back.

use anyhow::Result;
use http::StatusCode;
use serac_client::{Client, FullName, Route, Tolerate};
use serac_model::Kind;
use serde_json::{Value, json};

use crate::output::{cell, items};

/// The role's grants on all that was dropped under one name.
pub struct DroppedGrants<'a> {
    catalog: &'a str,
    role: &'a str,
    grants: Vec<Value>,
}

impl<'a> DroppedGrants<'a> {
    /// Finds none for a caller who may not list the role's grants.
    pub async fn on(client: &Client, name: &'a FullName, role: &'a str) -> Result<Self> {
        let mut grants = Vec::new();
        if name.as_object().is_some() {
            let route = Route::catalog_roles(&name.catalog).at(role).at("grants");
            let reply = client.get(&route).await.tolerate(StatusCode::NOT_FOUND);
            let reply = reply.tolerate(StatusCode::FORBIDDEN)?.flatten().unwrap_or_default();
            grants = items(&reply["droppedGrants"]).to_vec();
            grants.retain(|grant| super::listing::name_in(&name.catalog, grant) == *name);
        }
        Ok(Self { catalog: &name.catalog, role, grants })
    }

    pub fn kind(&self) -> Option<Kind> {
        self.grants.first().map(|it| if it["type"] == "view" { Kind::View } else { Kind::Table })
    }

    /// Revokes those that are like `wanted`, and returns them.
    pub async fn revoke(&self, client: &Client, wanted: &Value) -> Result<Vec<Value>> {
        let is_wanted =
            |it: &&Value| ["type", "privilege"].iter().all(|key| it[key] == wanted[key]);
        let mut revoked = Vec::new();
        for grant in self.grants.iter().filter(is_wanted) {
            let dropped =
                Route::serac(self.catalog).at("dropped").at(&cell(&grant["dropped"]["id"]));
            let body = json!({ "catalog-role": self.role, "privilege": grant["privilege"] });
            client.post(&dropped.at("revoke"), &body).await?;
            revoked.push(grant.clone());
        }
        Ok(revoked)
    }
}
