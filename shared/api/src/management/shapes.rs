//! How the management API shows each entity.

use serac_core::PrincipalWithCredentials;
use serac_model::{Catalog, CatalogRole, Principal, PrincipalRole, Properties, Result, Version};
use serde_json::{Value, json};

use crate::Reply;

pub trait Shown {
    fn shown(&self) -> Value;
}

/// 200 with `entities` under `key`.
pub fn list(key: &str, entities: &[impl Shown]) -> Result<Reply> {
    Reply::json(&json!({ key: entities.iter().map(Shown::shown).collect::<Value>() }))
}

fn entity(name: &str, properties: &Properties, version: Version) -> Value {
    json!({
        "name": name,
        "properties": properties,
        "createTimestamp": version.created,
        "lastUpdateTimestamp": version.updated,
        "entityVersion": version.number,
    })
}

impl Shown for Catalog {
    fn shown(&self) -> Value {
        let mut shown = entity(self.name(), &self.properties, self.version);
        shown["type"] = json!(self.catalog_kind);
        shown["storageConfigInfo"] = json!(self.storage);
        if let Some(mount) = &self.mount {
            shown["connectionConfigInfo"] = json!(mount.connection);
        }
        shown
    }
}

impl Shown for Principal {
    fn shown(&self) -> Value {
        let mut shown = entity(&self.name, &self.properties, self.version);
        shown["clientId"] = json!(self.client_id);
        shown
    }
}

impl Shown for PrincipalWithCredentials {
    fn shown(&self) -> Value {
        json!({
            "principal": self.principal.shown(),
            "credentials": {
                "clientId": self.credentials.client_id,
                "clientSecret": self.credentials.client_secret.expose(),
            },
        })
    }
}

impl Shown for PrincipalRole {
    fn shown(&self) -> Value {
        let mut shown = entity(&self.name, &self.properties, self.version);
        shown["federated"] = json!(self.federated);
        shown
    }
}

impl Shown for CatalogRole {
    fn shown(&self) -> Value {
        entity(&self.name, &self.properties, self.version)
    }
}
