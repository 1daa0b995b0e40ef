//! BigQuery Metastore: a dataset for each namespace, and a pointer that is swapped by ETag.

use std::collections::BTreeSet;

use async_trait::async_trait;
use http::Method;
use serac_model::{Error, ErrorKind, Kind, NamespacePath, ObjectName, Properties, Result};
use serde_json::{Map, Value, json};

use crate::connection::Effect;
use crate::exchange::{JsonClient, RemoteRequest, Reply, segment};
use crate::parameters::{self, LOCATION, database, missing, strings};
use crate::{Metastore, RemoteCatalog, RemoteEntry, Swap, Writer};

pub const URI: &str = "https://bigquery.googleapis.com";
const PROJECT: &str = "gcp.bigquery.project-id";
const DATASET_OPTIONS: &str = "externalCatalogDatasetOptions";
const TABLE_OPTIONS: &str = "externalCatalogTableOptions";
const DEFAULT_FOLDER: &str = "defaultStorageLocationUri";

pub struct BigQuery {
    client: JsonClient,
    datasets: String,
    project: String,
    /// Of new datasets.
    region: String,
    warehouse: Option<String>,
}

/// A dataset or a table, as BigQuery sent it.
struct Resource(Map<String, Value>);

pub fn project(properties: &Properties) -> Result<&str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-.:".contains(&byte);
    let project = properties.get(PROJECT).filter(|it| it.bytes().all(is_plain));
    let project = project.filter(|it| it.starts_with(|c: char| c.is_ascii_alphanumeric()));
    project.map(String::as_str).ok_or_else(|| {
        Error::illegal(format!("A BigQuery connection needs a project in the property {PROJECT}"))
    })
}

impl Resource {
    fn options(&self, key: &str) -> Map<String, Value> {
        self.0.get(key).and_then(Value::as_object).cloned().unwrap_or_default()
    }

    fn etag(&self) -> Result<&str> {
        let etag = self.0.get("etag").and_then(Value::as_str).filter(|etag| !etag.is_empty());
        etag.ok_or_else(|| Effect::Reads.in_doubt("gave no etag, so no change can be made safely"))
    }

    fn namespace_properties(&self) -> Properties {
        let options = self.options(DATASET_OPTIONS);
        let mut properties = strings(options.get("parameters"));
        let folder = options.get(DEFAULT_FOLDER).and_then(Value::as_str);
        properties.extend(folder.map(|folder| (LOCATION.to_owned(), folder.to_owned())));
        properties
    }
}

impl BigQuery {
    pub fn new(client: JsonClient, uri: &str, properties: &Properties) -> Result<Self> {
        let project = project(properties)?.to_owned();
        Ok(Self {
            client,
            datasets: format!("{uri}/bigquery/v2/projects/{project}/datasets"),
            region: properties.get("gcp.bigquery.location").map_or("us", |it| it).to_owned(),
            warehouse: properties.get("warehouse").cloned(),
            project,
        })
    }

    fn dataset(&self, path: &NamespacePath, absent: ErrorKind) -> Result<String> {
        Ok(format!("{}/{}", self.datasets, id(database(path, absent)?)?))
    }

    fn table(&self, name: &ObjectName) -> Result<String> {
        let dataset = self.dataset(&name.namespace, ErrorKind::NoSuchTable)?;
        Ok(format!("{dataset}/tables/{}", id(&name.name)?))
    }

    async fn get(&self, url: &str, kind: Kind) -> Result<Resource> {
        self.client.get(url.to_owned(), missing(kind)).await?.json().map(Resource)
    }

    async fn create_table(&self, name: &ObjectName, swap: Swap<'_>) -> Result<()> {
        id(&name.name)?;
        let url = self.dataset(&name.namespace, ErrorKind::NoSuchNamespace)? + "/tables";
        let mut parameters = Properties::new();
        swap.apply(&mut parameters)?;
        let class = |name| format!("org.apache.iceberg.mr.hive.HiveIceberg{name}");
        let table = json!({
            "tableReference": {
                "projectId": self.project,
                "datasetId": name.namespace.to_string(),
                "tableId": name.name,
            },
            TABLE_OPTIONS: {
                "parameters": parameters,
                "storageDescriptor": {
                    "locationUri": swap.after.metadata.location(),
                    "inputFormat": class("InputFormat"),
                    "outputFormat": class("OutputFormat"),
                    "serdeInfo": { "serializationLibrary": class("SerDe") },
                },
            },
        });
        let call = RemoteRequest::new(Method::POST, url, ErrorKind::NoSuchNamespace);
        self.client.change(call.with(table)).await
    }
}

#[async_trait]
impl RemoteCatalog for BigQuery {
    /// A listing does not tell which tables are Iceberg's, so it has them all.
    async fn list(&self, kind: Kind, parent: &NamespacePath) -> Result<Vec<String>> {
        let absent = ErrorKind::NoSuchNamespace;
        let (url, field, name) = match (kind, parent.is_root()) {
            (Kind::Namespace, true) => {
                (self.datasets.clone(), "datasets", "/datasetReference/datasetId")
            }
            (Kind::Table, false) => {
                (self.dataset(parent, absent)? + "/tables", "tables", "/tableReference/tableId")
            }
            (_, true) => return Ok(Vec::new()),
            (_, false) => return self.namespace(parent).await.map(|_| Vec::new()),
        };
        let read = |reply: &Reply| {
            let page: Value = reply.json()?;
            let listed = page[field].as_array().into_iter().flatten();
            let names = listed.filter_map(|it| it.pointer(name)?.as_str().map(str::to_owned));
            Ok((names.collect(), page["nextPageToken"].as_str().map(str::to_owned)))
        };
        self.client.list(&format!("{url}?maxResults=1000"), absent, read).await
    }

    async fn namespace(&self, path: &NamespacePath) -> Result<Properties> {
        let url = self.dataset(path, ErrorKind::NoSuchNamespace)?;
        Ok(self.get(&url, Kind::Namespace).await?.namespace_properties())
    }

    async fn create_namespace(&self, path: &NamespacePath, properties: &Properties) -> Result<()> {
        let name = database(path, ErrorKind::BadRequest)?;
        id(name)?;
        let properties = parameters::with_location(properties, self.warehouse.as_deref(), name);
        let dataset = json!({
            "datasetReference": { "projectId": self.project, "datasetId": name },
            "location": self.region,
            DATASET_OPTIONS: dataset_options(properties),
        });
        let call = RemoteRequest::new(Method::POST, self.datasets.clone(), ErrorKind::BadRequest);
        self.client.change(call.with(dataset)).await
    }

    async fn update_namespace(
        &self,
        path: &NamespacePath,
        updates: &Properties,
        removals: &BTreeSet<String>,
    ) -> Result<()> {
        let url = self.dataset(path, ErrorKind::NoSuchNamespace)?;
        let seen = self.get(&url, Kind::Namespace).await?;
        let properties = parameters::updated(seen.namespace_properties(), updates, removals);
        // A patch would merge the parameters, and so could not remove one.
        let mut dataset = seen.0.clone();
        dataset.insert(DATASET_OPTIONS.into(), dataset_options(properties));
        let call =
            RemoteRequest::new(Method::PUT, url, ErrorKind::NoSuchNamespace).with(json!(dataset));
        self.client.change(RemoteRequest { etag: Some(seen.etag()?), ..call }).await
    }

    async fn drop_namespace(&self, path: &NamespacePath) -> Result<()> {
        let url = self.dataset(path, ErrorKind::NoSuchNamespace)?;
        let request = RemoteRequest::new(Method::DELETE, url, ErrorKind::NoSuchNamespace);
        self.client.change(request).await
    }

    async fn load(&self, kind: Kind, name: &ObjectName, _: bool) -> Result<RemoteEntry> {
        if kind == Kind::View {
            return Err(missing(kind).because("BigQuery Metastore has no Iceberg views"));
        }
        let table = self.get(&self.table(name)?, kind).await?;
        parameters::entry(kind, &strings(table.options(TABLE_OPTIONS).get("parameters")))
    }

    async fn drop_object(&self, kind: Kind, name: &ObjectName, purge: bool) -> Result<()> {
        parameters::refuse_purge(purge)?;
        // To delete one of BigQuery's own tables would delete its data.
        self.load(kind, name, false).await?;
        let request = RemoteRequest::new(Method::DELETE, self.table(name)?, missing(kind));
        self.client.change(request).await
    }

    async fn rename(&self, _: Kind, _: &ObjectName, _: &ObjectName) -> Result<()> {
        Err(ErrorKind::Unsupported.because("BigQuery Metastore cannot rename"))
    }

    fn writer(&self) -> Writer<'_> {
        Writer::Serac(self)
    }
}

#[async_trait]
impl Metastore for BigQuery {
    async fn swap(&self, name: &ObjectName, swap: Swap<'_>) -> Result<()> {
        if swap.before.is_none() {
            return self.create_table(name, swap).await;
        }
        let url = self.table(name)?;
        let seen = self.get(&url, Kind::Table).await?;
        let mut options = seen.options(TABLE_OPTIONS);
        let before = strings(options.get("parameters"));
        let mut after = before.clone();
        swap.apply(&mut after)?;
        // In a patch, null removes a key.
        let keys = before.keys().chain(after.keys());
        let patched = keys.map(|key| (key.clone(), json!(after.get(key))));
        options.insert("parameters".into(), patched.collect());

        // Without a schema, BigQuery takes it from the metadata file.
        let patch = json!({ TABLE_OPTIONS: options, "schema": null });
        let call = RemoteRequest::new(Method::PATCH, url, ErrorKind::NoSuchTable).with(patch);
        let call = call.on_conflict(ErrorKind::Contended);
        self.client.change(RemoteRequest { etag: Some(seen.etag()?), ..call }).await
    }
}

fn dataset_options(mut properties: Properties) -> Value {
    let folder = properties.remove(LOCATION);
    let mut options = json!({ "parameters": properties });
    if let Some(folder) = folder {
        options[DEFAULT_FOLDER] = folder.into();
    }
    options
}

/// BigQuery reads these characters as a project, a partition, a time or a method.
fn id(name: &str) -> Result<String> {
    if name.contains(['.', ':', '$', '@', '*']) {
        return Err(Error::illegal(format!("BigQuery takes no name like {name:?}")));
    }
    segment(name)
}
