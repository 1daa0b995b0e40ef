//! Brings the table to where a newcomer can start: a realm, root's credentials and a catalog.
//! The process may die after any step, so each one finds out whether it is still needed.

use std::sync::Arc;

use anyhow::{Context, Result};
use http::Method;
use serac_api::Api;
use serac_core::{Admin, Credentials, ROOT_CREDENTIALS, Services, TokenError};
use serac_model::{CATALOG_ADMIN, OperatorLimits, Privilege, Realm, RealmSettings};
use serac_protocol::{Grant, GrantRequest, Securable};
use serde_json::{Value, json};

use super::folder::DataDir;
use super::root::{self, RootClient};
use super::{BUCKET, DEMO_CATALOG, REGION, STORAGE_ROLE};

pub struct Seeder<'a> {
    pub admin: &'a Admin,
    pub serac: &'a Arc<Services>,
    pub api: &'a Api,
    /// The embedded S3's endpoint.
    pub s3: &'a str,
}

/// What a local realm starts with. It may reach the embedded S3, wherever that listens.
pub fn realm_settings(s3: &str) -> RealmSettings {
    let mut limits = OperatorLimits::local();
    allow(&mut limits, s3);
    RealmSettings { limits, ..RealmSettings::default() }
}

fn allows(limits: &OperatorLimits, endpoint: &str) -> bool {
    limits.check_url("", endpoint).is_ok()
}

/// On any port, since the embedded S3 may have to change its own.
fn allow(limits: &mut OperatorLimits, endpoint: &str) {
    if !allows(limits, endpoint) {
        let (host, _port) = endpoint.rsplit_once(':').unwrap_or_default();
        limits.outbound_hosts.push(host.to_owned());
    }
}

impl Seeder<'_> {
    /// Returns root's credentials.
    pub async fn run(&self, realm: &str, folder: &mut DataDir) -> Result<Credentials> {
        // First, because an instance remembers a realm's settings once it has used them.
        self.follow_s3(folder).await?;
        let (realm, root) = match self.admin.realm(realm).await? {
            Some(realm) => (realm.value.clone(), self.recover_root(&realm).await?),
            None => self.create_realm(realm).await?,
        };
        if folder.saved.seeded != Some(realm.id) {
            self.create_demo(&realm, &root).await.context("cannot create the demo catalog")?;
            folder.saved.seeded = Some(realm.id);
        }
        folder.save_state()?;
        Ok(root)
    }

    async fn create_realm(&self, name: &str) -> Result<(Realm, Credentials)> {
        let root = Credentials::random(self.serac.platform());
        let realm = self.admin.create_realm(name, realm_settings(self.s3), &root).await?;
        self.admin.secrets().put(realm.id, ROOT_CREDENTIALS, &root.to_secret()).await?;
        Ok((realm, root))
    }

    /// The stored credentials, or else a further secret. The one in use stays valid.
    async fn recover_root(&self, realm: &Realm) -> Result<Credentials> {
        let stored = self.admin.secrets().get(realm.id, ROOT_CREDENTIALS).await?;
        match stored.and_then(|secret| serde_json::from_str(secret.expose()).ok()) {
            Some(root) => match root::token(self.serac, &realm.name, &root).await {
                Err(TokenError::UnauthorizedClient(_)) => {}
                _ => return Ok(root),
            },
            // Another data folder made this realm, and has its private keys.
            None => drop(self.admin.rotate_signing_key(&realm.name).await?),
        }
        let root = self.admin.replace_root_secret(&realm.name, true).await?;
        self.admin.secrets().put(realm.id, ROOT_CREDENTIALS, &root.to_secret()).await?;
        Ok(root)
    }

    /// Points the catalogs at the embedded S3, if it has had to move.
    async fn follow_s3(&self, folder: &mut DataDir) -> Result<()> {
        let mut former = folder.saved.s3_endpoints.clone();
        former.retain(|endpoint| endpoint != self.s3);
        if !former.is_empty() {
            folder.saved.s3_endpoints.push(self.s3.to_owned());
            folder.save_state()?;
        }
        for endpoint in former {
            self.move_s3(&endpoint).await?;
        }
        folder.saved.s3_endpoints = vec![self.s3.to_owned()];
        Ok(())
    }

    /// A realm that could reach the embedded S3 at `from` may reach it at its new host too.
    async fn move_s3(&self, from: &str) -> Result<()> {
        for realm in self.admin.realms().await? {
            let limits = &realm.settings.limits;
            if !realm.deleting && allows(limits, from) && !allows(limits, self.s3) {
                let widen = |settings: &mut RealmSettings| {
                    allow(&mut settings.limits, self.s3);
                    Ok(())
                };
                self.admin.configure(&realm.name, widen, None).await?;
            }
        }
        Ok(self.admin.move_s3_endpoint(from, self.s3).await?)
    }

    async fn create_demo(&self, realm: &Realm, root: &Credentials) -> Result<()> {
        let root = RootClient::log_in(self.serac, self.api, &realm.name, root).await?;
        let location = format!("s3://{BUCKET}/{DEMO_CATALOG}");
        let catalog = json!({ "catalog": {
            "type": "INTERNAL",
            "name": DEMO_CATALOG,
            "properties": { "default-base-location": location },
            "storageConfigInfo": {
                "storageType": "S3",
                "allowedLocations": [location],
                "roleArn": STORAGE_ROLE,
                "region": REGION,
                "endpoint": self.s3,
                "pathStyleAccess": true,
            },
        }});
        let path = format!("/catalogs/{DEMO_CATALOG}");
        if root.manage(Method::POST, "/catalogs", catalog).await?.is_none() {
            // An earlier data folder made it, for an S3 that is gone.
            let found = root.manage(Method::GET, &path, Value::Null).await?;
            let storage = &found.unwrap_or_default()["storageConfigInfo"];
            if let Some(endpoint) = storage["endpoint"].as_str()
                && storage["roleArn"] == STORAGE_ROLE
            {
                self.move_s3(endpoint).await?;
            }
        }
        let grant = Grant { on: Securable::Catalog, privilege: Privilege::CatalogManageContent };
        let path = format!("{path}/catalog-roles/{CATALOG_ADMIN}/grants");
        root.manage(Method::PUT, &path, json!(GrantRequest { grant })).await.map(drop)
    }
}
