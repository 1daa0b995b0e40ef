//! The flags that set properties, and the update that every management entity shares.

use anyhow::{Context, Result};
use clap::Args;
use serac_client::{Client, Route};
use serac_model::Properties;
use serac_model::properties::looks_secret;
use serac_protocol::{EntityInfo, PropertiesUpdate};
use serde_json::Value;

use crate::output::warn;

#[derive(Args)]
pub struct NewProperties {
    /// Set a property. Can be repeated
    #[arg(long = "set", visible_alias = "property", value_name = "KEY=VALUE", value_parser = pair)]
    pairs: Vec<(String, String)>,
}

#[derive(Args)]
pub struct PropertyChanges {
    #[command(flatten)]
    pub set: NewProperties,
    /// Remove a property. Can be repeated
    #[arg(long, value_name = "KEY")]
    pub unset: Vec<String>,
}

pub fn pair(text: &str) -> Result<(String, String)> {
    let (key, value) = text.split_once('=').context("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

impl NewProperties {
    /// Warns of secrets on the way, since `readers` will be able to read them.
    pub fn shown_to(&self, readers: &str) -> Properties {
        for (key, _) in self.pairs.iter().filter(|(key, value)| looks_secret(key, value)) {
            warn(&format!("the property {key} looks like a secret, and {readers} can read it"));
        }
        self.pairs.iter().cloned().collect()
    }
}

impl PropertyChanges {
    /// The body of a management update, which replaces the whole map.
    pub fn applied_to(&self, entity: &EntityInfo, readers: &str) -> PropertiesUpdate {
        let mut properties = entity.properties.clone();
        for key in &self.unset {
            if properties.remove(key).is_none() {
                warn(&format!("{} has no property {key}", entity.name));
            }
        }
        properties.extend(self.set.shown_to(readers));
        PropertiesUpdate { current_entity_version: entity.entity_version, properties }
    }

    /// Updates a principal or a role.
    pub async fn update(&self, client: &Client, route: &Route) -> Result<Value> {
        client.put(route, &self.applied_to(&client.load(route).await?, ADMINISTRATORS)).await
    }
}

pub const ADMINISTRATORS: &str = "every administrator";
