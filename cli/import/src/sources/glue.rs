//! The AWS Glue Data Catalog, through Glue's own API.

use anyhow::Result;
use serac_client::{cell, items};
use serac_model::{Kind, Properties};
use serac_platform::{JsonService, Platform};
use serde_json::{Value, json};

use super::aws::{AwsReader, variable};
use super::{ListRequest, Page, Source, SourceEntry};

/// The most that Glue allows.
const PAGE_SIZE: usize = 100;

pub struct Glue {
    reader: AwsReader,
    catalog_id: Option<String>,
}

impl Glue {
    pub fn new(platform: Platform, catalog_id: Option<String>) -> Result<Self> {
        let endpoint = variable("AWS_ENDPOINT_URL_GLUE").or(variable("AWS_ENDPOINT_URL"));
        let reader = AwsReader::new(platform, |it| JsonService::glue(it, endpoint.as_deref()))?;
        Ok(Self { reader, catalog_id })
    }

    async fn read(&self, operation: &str, mut input: Value) -> Result<Value> {
        if let Some(id) = &self.catalog_id {
            input["CatalogId"] = json!(id);
        }
        self.reader.read(&format!("AWSGlue.{operation}"), &input).await
    }
}

impl Source for Glue {
    fn listed_kinds(&self) -> Vec<Kind> {
        vec![Kind::Table]
    }

    async fn list(&self, ListRequest { namespace, token, .. }: &ListRequest) -> Result<Page> {
        let mut input = json!({ "MaxResults": PAGE_SIZE });
        if let Some(token) = token {
            input["NextToken"] = json!(token);
        }
        let reply = match namespace.first() {
            None => self.read("GetDatabases", input).await?,
            Some(database) => {
                input["DatabaseName"] = json!(database);
                self.read("GetTables", input).await?
            }
        };
        let database = |it: &Value| SourceEntry::new(Kind::Namespace, &[], &cell(&it["Name"]));
        let table = |it: &Value| {
            let [marker, file] =
                ["table_type", "metadata_location"].map(|key| it["Parameters"][key].as_str());
            SourceEntry::marked(namespace, &cell(&it["Name"]), marker, file)
        };
        let databases = items(&reply["DatabaseList"]).iter().map(database);
        let entries = databases.chain(items(&reply["TableList"]).iter().map(table)).collect();
        Ok(Page { entries, next: reply["NextToken"].as_str().map(str::to_owned) })
    }

    async fn properties(&self, namespace: &[String]) -> Result<Properties> {
        let reply = self.read("GetDatabase", json!({ "Name": namespace.first() })).await?;
        let database = &reply["Database"];
        let parameters = database["Parameters"].as_object().into_iter().flatten();
        let fields =
            [("comment", &database["Description"]), ("location", &database["LocationUri"])];
        let all = parameters.map(|(key, value)| (key.as_str(), value)).chain(fields);
        Ok(all.filter_map(|(key, value)| Some((key.into(), value.as_str()?.into()))).collect())
    }
}
