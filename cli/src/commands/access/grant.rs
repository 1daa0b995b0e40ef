//! `serac grant` and `serac revoke`.

use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use clap::{Args, ValueEnum};
use http::StatusCode;
use serac_client::{AllowStatus, ApiError, Client, FullName, Route, cell};
use serac_model::{Address, Kind, Privilege};
use serac_protocol::{GrantRequest, Securable};
use serde_json::{Value, json};

use super::dropped::DroppedGrants;
use super::grantee::{Grantee, GranteeArgs};
use super::level::Level;
use crate::commands::ApiCommand;
use crate::commands::object::{Object, ObjectArgs};
use crate::output::Report;

#[derive(Args)]
pub struct Grant {
    /// read, write, manage, or privileges such as TABLE_LIST,TABLE_DROP
    access: Access,
    #[command(flatten)]
    object: ObjectArgs,
    #[command(flatten)]
    grantee: GranteeArgs,
}

#[derive(Args)]
pub struct Revoke {
    #[command(flatten)]
    grant: Grant,
}

#[derive(Clone, derive_more::Display)]
pub enum Access {
    #[display("{}", cell(_0))]
    Level(Level),
    #[display("{}", cell(_0))]
    Privileges(Vec<Privilege>),
}

impl ApiCommand for Grant {
    async fn run(self, client: &Client) -> Result<Report> {
        let object = self.object.resolve(client).await?;
        let (grants, sentence) = self.access.grant(client, &object, &self.grantee.one()?).await?;
        Ok(Report::new(grants).text(sentence))
    }
}

impl ApiCommand for Revoke {
    async fn run(self, client: &Client) -> Result<Report> {
        let Grant { access, object: typed, grantee } = self.grant;
        let (name, grantee) = (typed.object.clone(), grantee.one()?);
        let role = grantee.catalog_role();
        let dropped = DroppedGrants::on(client, &name, &role).await?;
        let object = typed.resolve_or(client, dropped.kind()).await?;
        let role = Route::catalog_roles(&name.catalog).at(&role);
        let (mut revoked, mut any_dropped) = (Vec::new(), false);
        if client.get(&role).await.allow_status(StatusCode::NOT_FOUND)?.is_some() {
            // Each level rests on those below it, so it takes the higher ones with it.
            for privilege in access.privileges(&object, |level, named| level >= named)? {
                let request = request(&object, privilege);
                let on_dropped = dropped.revoke(client, &request.grant).await?;
                let is_absent = |it: &ApiError| {
                    it.kind == "GRANT_NOT_FOUND"
                        || (it.status == StatusCode::NOT_FOUND && dropped.kind().is_some())
                };
                match client.post(&role.at("grants"), &request).await {
                    Err(error) if ApiError::of(&error).is_some_and(is_absent) => {}
                    result => revoked.push(result.map(|_| shown(&request))?),
                }
                any_dropped |= !on_dropped.is_empty();
                revoked.extend(on_dropped);
            }
        }
        ensure!(
            !revoked.is_empty(),
            "{grantee} has no grant of {access} on {object} itself: \
             `serac grants` shows where its access comes from"
        );
        let mut sentence = format!("Revoked {access} on {object} from {grantee}.");
        if any_dropped {
            sentence.push_str(" That includes what was dropped under this name.");
        }
        Ok(Report::new(revoked).text(sentence))
    }
}

impl Access {
    /// Gives the grants that were made, and a sentence about them.
    pub async fn grant(
        &self,
        client: &Client,
        object: &Object,
        grantee: &Grantee,
    ) -> Result<(Vec<Value>, String)> {
        let privileges = self.privileges(object, |level, named| level <= named)?;
        let catalog = &object.name.catalog;
        // So that a mistyped name leaves no roles behind.
        if object.kind == Kind::Namespace {
            let exists = client.exists(&object.name.namespace_route()).await?;
            ensure!(exists, "{object} does not exist");
        }
        grantee.prepare(client, catalog).await?;
        let route = Route::catalog_roles(catalog).at(&grantee.catalog_role()).at("grants");
        let requests: Vec<_> = privileges.into_iter().map(|it| request(object, it)).collect();
        for request in &requests {
            client.put(&route, request).await?;
        }
        Ok((
            requests.iter().map(shown).collect(),
            format!("Granted {self} on {object} to {grantee}."),
        ))
    }

    fn privileges(
        &self,
        object: &Object,
        include: fn(Level, Level) -> bool,
    ) -> Result<Vec<Privilege>> {
        let fits = |privilege: &Privilege| privilege.grantable_on(object.kind);
        match self {
            Self::Level(named) => {
                let applies = named.adds().iter().any(fits);
                ensure!(applies, "{self} does not apply to a {}", object.kind);
                let levels =
                    Level::value_variants().iter().filter(|level| include(**level, *named));
                Ok(levels.flat_map(|level| level.adds()).copied().filter(fits).collect())
            }
            Self::Privileges(privileges) => {
                for privilege in privileges {
                    ensure!(fits(privilege), "{privilege} does not apply to a {}", object.kind);
                }
                Ok(privileges.clone())
            }
        }
    }
}

fn request(object: &Object, privilege: Privilege) -> GrantRequest {
    let FullName { catalog, path } = object.name.clone();
    let on = Securable::at(&Address { kind: object.kind, catalog, path });
    GrantRequest { grant: serac_protocol::Grant { on, privilege } }
}

/// The grant as `--json` prints it, with the privilege second.
fn shown(request: &GrantRequest) -> Value {
    let mut json = json!(request.grant);
    if let Some(fields) = json.as_object_mut() {
        fields.shift_insert(1, "privilege".into(), json!(request.grant.privilege));
    }
    json
}

impl FromStr for Access {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Ok(level) = Level::from_str(text, true) {
            return Ok(Self::Level(level));
        }
        let privilege = |name: &str| {
            let known =
                Privilege::ALL.iter().find(|it| it.name().eq_ignore_ascii_case(name.trim()));
            known
                .copied()
                .with_context(|| format!("{name} is not read, write, manage or a privilege"))
        };
        text.split(',').map(privilege).collect::<Result<_>>().map(Self::Privileges)
    }
}
