//! Principals and roles.
//!
//! Each is created with a property that names its source. One that has the same name without that
//! property is somebody else, and must not be given the access of its namesake.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, stream};
use serac_client::{Route, cell, items};
use serac_model::{ROOT, SERVICE_ADMIN};
use serac_protocol::{
    CredentialReset, ImportOutcome, ImportReply, PrincipalRoleRequest, Reference,
};
use serde_json::{Value, json};

use super::{Polaris, supported};
use crate::{Import, ItemKind};

const IMPORTED_FROM: &str = "imported-from";

pub(super) struct Identities<'a> {
    pub import: &'a Import,
    pub source: &'a Polaris,
    origin: String,
    /// The source's principal roles that Serac has too.
    roles: BTreeSet<String>,
}

/// What [`Identities::copy`] found or made.
pub(super) struct Copied {
    pub done: ImportReply,
    /// Absent in a dry run that would have created it.
    entity: Option<Value>,
}

impl<'a> Identities<'a> {
    pub async fn import(import: &'a Import, source: &'a Polaris) -> Result<Self> {
        let client = source.session.client().await;
        let origin = [client.url()].into_iter().chain(client.realm()).collect::<Vec<_>>().join("#");
        let mut this = Self { import, source, origin, roles: BTreeSet::new() };

        let all = Route::management("principal-roles");
        let roles = source.session.get(&all).await.context("cannot list the source's roles")?;
        for role in items(&roles["roles"]) {
            let name = cell(&role["name"]);
            let copied = this.copy(&all, "principalRole", role, SERVICE_ADMIN).await;
            if import.tally.record(ItemKind::PrincipalRole, &name, copied.map(|it| it.done)) {
                this.roles.insert(name);
            }
        }

        let principals = source.session.get(&Route::management("principals")).await;
        let principals = principals.context("cannot list the source's principals")?;
        let each = stream::iter(items(&principals["principals"])).map(async |principal| {
            let name = cell(&principal["name"]);
            let done = this.import_principal(principal).await;
            if import.tally.record(ItemKind::Principal, &name, done)
                && let Err(error) = this.import_roles_of(&name).await
            {
                import.tally.record(ItemKind::Assignment, &format!("roles to {name}"), Err(error));
            }
        });
        each.buffer_unordered(import.concurrency).collect::<()>().await;
        Ok(this)
    }

    /// Creates a principal or role in the collection `all`, unless an import has done so.
    /// Every realm or catalog has the one that is `built_in`.
    pub async fn copy(
        &self,
        all: &Route,
        field: &str,
        theirs: &Value,
        built_in: &str,
    ) -> Result<Copied> {
        let (name, origin) = (cell(&theirs["name"]), &self.origin);
        if name == built_in {
            return Ok(Copied { done: ImportOutcome::Unchanged.into(), entity: None });
        }
        if let Some(ours) = self.import.find(&all.at(&name)).await? {
            ensure!(
                ours["properties"][IMPORTED_FROM] == **origin,
                "Serac has its own of this name. If the two are the same, give Serac's the \
                 property {IMPORTED_FROM}={origin}"
            );
            return Ok(Copied { done: ImportOutcome::Unchanged.into(), entity: Some(ours) });
        }
        let (mut properties, warnings) = supported(theirs, |_| false);
        properties.insert(IMPORTED_FROM.to_owned(), origin.clone());
        let mut new = json!({ "name": name, "properties": properties });
        if theirs["federated"] == true {
            new["federated"] = true.into();
        }
        let created = self.import.create(all, &json!({ field: new })).await?;
        let entity = created.map(|reply| reply.get(field).unwrap_or(&reply).clone());
        Ok(Copied { done: ImportReply { warnings, ..ImportOutcome::Created.into() }, entity })
    }

    /// It keeps its client id. Polaris has only a hash of its secret, so it gets a new one.
    async fn import_principal(&self, theirs: &Value) -> Result<ImportReply> {
        let all = Route::management("principals");
        let Copied { mut done, entity } = self.copy(&all, "principal", theirs, ROOT).await?;
        // Taking the client id raises the version, so this also finishes what a run left undone.
        let is_unfinished =
            |ours: &Value| ours["entityVersion"] == 1 && ours["clientId"] != theirs["clientId"];
        if theirs["clientId"].is_null() || !entity.as_ref().is_some_and(is_unfinished) {
            return Ok(done);
        }
        let name = cell(&theirs["name"]);
        let id =
            CredentialReset { client_id: Some(cell(&theirs["clientId"])), client_secret: None };
        let reset = self.import.create(&all.at(&name).at("reset"), &id).await;
        match (reset.context("cannot give it its client id")?, self.source.credentials.as_ref()) {
            (Some(mut reply), Some(mut file)) => {
                reply["credentials"]["principal"] = name.into();
                let line = format!("{}\n", reply["credentials"]);
                file.write_all(line.as_bytes()).context("cannot write its credentials")?;
            }
            (Some(_), None) => {
                done.warnings.push("It needs a secret from `serac principal reset`".to_owned());
            }
            (None, _) => {}
        }
        Ok(done)
    }

    async fn import_roles_of(&self, principal: &str) -> Result<()> {
        let route = Route::management("principals").at(principal).at("principal-roles");
        let label = |role: &String| format!("{role} to {principal}");
        let assign = async |role: &String| {
            self.check_role(role)?;
            let body = PrincipalRoleRequest { principal_role: Reference { name: role.clone() } };
            self.import.put(&route, &body).await
        };
        let held = self.role_names(&route, &route).await?;
        self.reconcile(ItemKind::Assignment, held, label, assign).await;
        Ok(())
    }

    pub fn check_role(&self, role: &str) -> Result<()> {
        ensure!(self.roles.contains(role), "the import of the principal role {role} failed");
        Ok(())
    }

    /// The roles that the source lists at one route, and Serac at the other.
    pub async fn role_names(&self, theirs: &Route, ours: &Route) -> Result<[BTreeSet<String>; 2]> {
        let theirs = self.source.session.get(theirs).await.context("cannot read the source")?;
        let ours = self.import.find(ours).await?.unwrap_or_default();
        Ok([theirs, ours]
            .map(|it| items(&it["roles"]).iter().map(|it| cell(&it["name"])).collect()))
    }

    /// Adds what only the source has, except in a sync, which must not undo a revocation. What
    /// only Serac has is reported, and stays.
    pub async fn reconcile<T: Ord>(
        &self,
        item: ItemKind,
        [theirs, ours]: [BTreeSet<T>; 2],
        label: impl Fn(&T) -> String,
        add: impl AsyncFn(&T) -> Result<()>,
    ) {
        for each in theirs.union(&ours) {
            let result = match (theirs.contains(each), ours.contains(each)) {
                (true, true) => Ok(ImportOutcome::Unchanged.into()),
                (true, false) if self.import.sync => Ok(ImportOutcome::Behind
                    .noting("It may have been revoked in Serac. To add it, import without --sync")),
                (true, false) => add(each).await.map(|()| ImportOutcome::Created.into()),
                (false, _) => Ok(ImportOutcome::Ahead.noting("The source does not have it")),
            };
            self.import.tally.record(item, &label(each), result);
        }
    }
}
