//! The table of Iceberg's own `DynamoDbCatalog`, as Java and PyIceberg write it.
//!
//! An item's keys are `identifier` (`NAMESPACE`, or `a.b.orders`) and `namespace` (`a.b`), and each
//! property is an attribute `p.KEY`.

use anyhow::{Context, Result};
use serac_client::items;
use serac_model::{Kind, Properties};
use serac_platform::{JsonService, Platform};
use serde_json::{Value, json};

use super::aws::AwsReader;
use super::{ListRequest, Page, Source, SourceEntry};

const NAMESPACE: &str = "NAMESPACE";
const PAGE_SIZE: usize = 500;

pub struct DynamoDb {
    reader: AwsReader,
    table: String,
}

impl DynamoDb {
    pub fn new(platform: Platform, table: String) -> Result<Self> {
        Ok(Self { reader: AwsReader::new(platform, JsonService::dynamodb)?, table })
    }

    async fn read(&self, operation: &str, mut input: Value) -> Result<Value> {
        (input["TableName"], input["ConsistentRead"]) = (json!(self.table), json!(true));
        self.reader.read(&format!("DynamoDB_20120810.{operation}"), &input).await
    }
}

impl Source for DynamoDb {
    /// One scan gives everything. The index by namespace may lag, and has no pointers.
    fn listed_kinds(&self) -> Vec<Kind> {
        Vec::new()
    }

    async fn list(&self, listing: &ListRequest) -> Result<Page> {
        let mut input = json!({ "Limit": PAGE_SIZE });
        if let Some(key) = &listing.token {
            input["ExclusiveStartKey"] = key.parse()?;
        }
        let reply = self.read("Scan", input).await?;
        let entries = items(&reply["Items"]).iter().map(entry).collect::<Option<_>>();
        let entries = entries.with_context(|| {
            format!("{} lacks the keys `identifier` and `namespace` of a catalog", self.table)
        })?;
        let next = reply.get("LastEvaluatedKey").filter(|key| key.is_object());
        Ok(Page { entries, next: next.map(Value::to_string) })
    }

    async fn properties(&self, namespace: &[String]) -> Result<Properties> {
        let key =
            json!({ "identifier": { "S": NAMESPACE }, "namespace": { "S": namespace.join(".") } });
        let reply = self.read("GetItem", json!({ "Key": key })).await?;
        let attributes = reply["Item"].as_object().into_iter().flatten();
        let property = |(name, value): (&String, &Value)| {
            let key = match name.strip_prefix("p.")? {
                // Java's name for it.
                "default_location" => "location",
                key => key,
            };
            Some((key.to_owned(), value["S"].as_str()?.to_owned()))
        };
        Ok(attributes.filter_map(property).collect())
    }
}

fn entry(item: &Value) -> Option<SourceEntry> {
    let text = |name: &str| item[name]["S"].as_str();
    let (identifier, namespace) = (text("identifier")?, text("namespace")?);
    let levels: Vec<String> = namespace.split('.').map(str::to_owned).collect();
    if identifier == NAMESPACE {
        let (name, parents) = levels.split_last()?;
        return Some(SourceEntry::new(Kind::Namespace, parents, name));
    }
    let name = identifier.strip_prefix(&format!("{namespace}.")).unwrap_or(identifier);
    let marker = text("p.table_type").or(Some("iceberg"));
    Some(SourceEntry::marked(&levels, name, marker, text("p.metadata_location")))
}
