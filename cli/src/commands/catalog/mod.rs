//! `serac catalog`.

mod check;
mod storage;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serac_client::{Client, Route};
use serac_model::{CATALOG_ADMIN, Catalog, Privilege};
use serde_json::{Value, json};
use storage::StorageFlags;

use super::Job;
use super::connection::{RemoteFlags, summary};
use super::properties::{NewProperties, PropertyChanges};
use crate::output::{Report, cell, items, moment};

/// `/v1/config` gives a catalog's properties to anyone with a token.
const READERS: &str = "every principal with a role in the catalog";

#[derive(Subcommand)]
pub enum Action {
    /// List the realm's catalogs
    List,
    /// Show a catalog's storage and properties
    Show { name: String },
    /// Create a catalog
    Create(Box<Create>),
    /// Change a catalog's properties or storage
    Update(Box<Update>),
    /// Delete an empty catalog
    Delete { name: String },
    /// Try the catalog's storage as a client would, and say how to mend what fails
    Check { name: String },
}

#[derive(Args)]
pub struct Create {
    name: String,
    /// Where its tables go, such as s3://bucket/lake. The scheme chooses the cloud
    location: String,
    /// Start from the storage settings of this catalog
    #[arg(long, value_name = "CATALOG")]
    like: Option<String>,
    /// Another system owns the tables, and reports its commits as notifications
    #[arg(long)]
    external: bool,
    /// Do not let catalog_admin read and write the tables' data
    #[arg(long)]
    no_data_access: bool,
    #[command(flatten)]
    properties: NewProperties,
    #[command(flatten)]
    storage: StorageFlags,
    #[command(flatten)]
    remote: RemoteFlags,
}

#[derive(Args)]
pub struct Update {
    name: String,
    /// Where new tables go
    #[arg(long)]
    location: Option<String>,
    #[command(flatten)]
    changes: PropertyChanges,
    #[command(flatten)]
    storage: StorageFlags,
    #[command(flatten)]
    remote: RemoteFlags,
}

impl Job for Action {
    async fn run(self, client: &Client) -> Result<Report> {
        match self {
            Self::List => {
                let catalogs = items(&client.get(&catalogs()).await?["catalogs"]).to_vec();
                Ok(Report::listing(catalogs, ["name", "type", "location"], |it| {
                    let location = &it["properties"][Catalog::BASE_LOCATION];
                    [&it["name"], &it["type"], location].map(cell)
                }))
            }
            Self::Show { name } => Ok(show(&client.get(&catalogs().at(&name)).await?)),
            Self::Create(create) => create.run(client).await,
            Self::Update(update) => update.run(client).await,
            Self::Delete { name } => {
                client.delete(&catalogs().at(&name)).await?;
                Ok(Report::done(format!("Deleted catalog {name}.")))
            }
            Self::Check { name } => check::run(client, &name).await,
        }
    }
}

impl Job for Create {
    async fn run(self, client: &Client) -> Result<Report> {
        let mut storage = match &self.like {
            Some(other) => client.get(&catalogs().at(other)).await?["storageConfigInfo"].clone(),
            None => json!({ "storageType": storage::type_of(&self.location)? }),
        };
        storage["allowedLocations"] = json!([self.location]);
        self.storage.apply(&mut storage)?;
        let mut properties = self.properties.shown_to(READERS);
        properties.insert(Catalog::BASE_LOCATION.into(), self.location.as_str().into());
        let connection = self.remote.connection()?;
        let catalog = json!({
            "name": self.name,
            "type": if self.external || connection.is_some() { "EXTERNAL" } else { "INTERNAL" },
            "properties": properties,
            "storageConfigInfo": storage,
            "connectionConfigInfo": connection,
        });
        let created = client.post(&catalogs(), &json!({ "catalog": catalog })).await?;

        if !self.no_data_access {
            let grants = Route::catalog_roles(&self.name).at(CATALOG_ADMIN).at("grants");
            let grant = json!({ "type": "catalog", "privilege": Privilege::CatalogManageContent });
            let granted = client.put(&grants, &json!({ "grant": grant })).await;
            granted.context("the catalog was created, but catalog_admin has no data access")?;
        }
        let text = format!("Created catalog {} at {}.", self.name, self.location);
        Ok(Report::new(created).text(text))
    }
}

impl Job for Update {
    async fn run(self, client: &Client) -> Result<Report> {
        let unsets_location = self.changes.unset.iter().any(|key| key == Catalog::BASE_LOCATION);
        anyhow::ensure!(!unsets_location, "a catalog needs a location: change it with --location");
        let route = catalogs().at(&self.name);
        let catalog = client.get(&route).await?;
        let mut update = self.changes.applied_to(&catalog, READERS);
        if let Some(location) = self.location {
            update["properties"][Catalog::BASE_LOCATION] = location.into();
        }
        let mut storage = catalog["storageConfigInfo"].clone();
        self.storage.apply(&mut storage)?;
        if storage != catalog["storageConfigInfo"] {
            update["storageConfigInfo"] = storage;
        }
        update["connectionConfigInfo"] = json!(self.remote.connection()?);
        Ok(show(&client.put(&route, &update).await?))
    }
}

fn catalogs() -> Route {
    Route::management("catalogs")
}

fn show(catalog: &Value) -> Report {
    let storage = catalog["storageConfigInfo"].as_object().into_iter().flatten();
    let facts = [
        ("Catalog", cell(&catalog["name"])),
        ("Type", cell(&catalog["type"])),
        ("Created", moment(&catalog["createTimestamp"])),
        ("Updated", moment(&catalog["lastUpdateTimestamp"])),
    ];
    let remote = catalog.get("connectionConfigInfo").map(|it| ("Remote", summary(it)));
    Report::new(catalog.clone())
        .facts(facts.into_iter().chain(remote))
        .table(["storage", "value"], storage.map(|(key, value)| [key.clone(), cell(value)]))
        .properties(&catalog["properties"])
}
