//! Creating a catalog, and trying its storage.

use askama::Template;
use serac_model::{Address, CATALOG_ADMIN, Catalog, Error, Privilege, Result, StorageConfig};
use serac_protocol::{Grant, NewCatalog, Securable};
use serde_json::{Value, json};

use super::settings::StorageCheck;
use crate::parts::{Head, Page, Problem, Section};
use crate::web::{FormResult, Html, Link, PageRequest};

/// A kind of storage, with the fields of `storageConfigInfo` that the form asks for.
struct Backend {
    name: &'static str,
    label: &'static str,
    /// Each with its label and an example.
    texts: &'static [(&'static str, &'static str, &'static str)],
    switches: &'static [(&'static str, &'static str)],
}

#[rustfmt::skip]
const BACKENDS: [Backend; 3] = [
    Backend {
        name: "S3",
        label: "S3",
        texts: &[
            ("roleArn", "Role that Serac assumes", "arn:aws:iam::123456789012:role/lake"),
            ("region", "Region", "us-east-1"),
            ("externalId", "External id, if the role asks for one", ""),
            ("endpoint", "Endpoint, if the store is not AWS's", "https://s3.example.com"),
            ("endpointInternal", "Endpoint for Serac itself, if it differs", ""),
            ("stsEndpoint", "STS endpoint, if it differs", ""),
            ("currentKmsKey", "KMS key for new files, if any", ""),
        ],
        switches: &[
            ("pathStyleAccess", "Put the bucket in the path, not in the host"),
            ("stsUnavailable", "The store has no STS"),
        ],
    },
    Backend {
        name: "AZURE",
        label: "Azure",
        texts: &[("tenantId", "Tenant id", "")],
        switches: &[("hierarchical", "The account has a hierarchical namespace")],
    },
    Backend {
        name: "GCS",
        label: "Google Cloud Storage",
        texts: &[("gcsServiceAccount", "Service account that Serac impersonates", "")],
        switches: &[],
    },
];

#[derive(Template)]
#[template(path = "new_catalog.html")]
struct Form<'a> {
    request: &'a PageRequest<'a>,
    /// The storage of the catalog that `like` in the query names.
    example: Value,
}

#[derive(Template)]
#[template(path = "catalog_created.html")]
struct Created {
    catalog: Address,
    /// Why its administrators were not given its tables, if they were to be.
    not_granted: Option<Problem>,
    check: StorageCheck,
}

pub async fn show(request: &PageRequest<'_>) -> Result<Page> {
    let head = Head::section(Section::Catalogs, "");
    if let Some(created) = request.report() {
        let head = head.below("", request.field("name").trim()).kind("Catalog", "catalog");
        return Ok(head.page(Ok(created.clone())));
    }
    let example = example(request).await?;
    head.below("", "New catalog").with(&Form { request, example })
}

/// All of its storage settings but its folders, or null.
async fn example(request: &PageRequest<'_>) -> Result<Value> {
    Ok(match request.query("like") {
        "" => Value::Null,
        catalog => {
            let storage = request.caller.get_catalog(catalog).await?.storage;
            json!(StorageConfig { allowed_locations: Vec::new(), ..storage })
        }
    })
}

pub async fn act(request: &PageRequest<'_>) -> Result<FormResult> {
    let catalog = request.caller.create_catalog(&read(request, example(request).await?)?).await?;
    let name = catalog.name();
    let mut not_granted = None;
    if !request.field("content").is_empty() {
        let grant = Grant { on: Securable::Catalog, privilege: Privilege::CatalogManageContent };
        not_granted =
            request.shown(request.caller.add_grant(name, CATALOG_ADMIN, &grant).await).err();
    }
    let check = StorageCheck::run(request, name).await;
    Html::of(&Created { catalog: Address::catalog(name), not_granted, check })
        .map(FormResult::Report)
}

/// Lays the form over the example, so that settings which it has no field for are kept.
fn read(request: &PageRequest<'_>, example: Value) -> Result<NewCatalog> {
    let backend = BACKENDS.iter().find(|it| it.name == request.field("storageType"));
    let backend = backend.ok_or_else(|| Error::illegal("Choose a kind of storage"))?;
    let given = |field: &str| Some(request.field(field).trim()).filter(|text| !text.is_empty());
    let is_alike = example["storageType"] == backend.name;
    let mut storage = if is_alike { example } else { json!({ "storageType": backend.name }) };
    for field in backend.texts.iter().map(|(field, ..)| *field).chain(["storageName"]) {
        if given(field).is_some() || storage.get(field).is_some() {
            storage[field] = given(field).into();
        }
    }
    for (field, _) in backend.switches {
        if given(field).is_some() || storage.get(field).is_some() {
            storage[field] = given(field).is_some().into();
        }
    }
    let catalog = json!({
        "name": request.field("name").trim(),
        "properties": { Catalog::BASE_LOCATION: request.field("location").trim() },
        "storageConfigInfo": storage,
    });
    serde_json::from_value(catalog)
        .map_err(|error| Error::illegal(format!("The storage is not fully described: {error}")))
}

impl Form<'_> {
    fn is_new(&self) -> bool {
        self.request.action().is_empty()
    }

    /// What was typed, if the form has come back, or else what the example has.
    fn value(&self, field: &str) -> &str {
        match &self.example[field] {
            _ if !self.is_new() => self.request.field(field),
            Value::Bool(true) => "on",
            value => value.as_str().unwrap_or_default(),
        }
    }

    fn is_chosen(&self, backend: &Backend) -> bool {
        match self.value("storageType") {
            "" => backend.name == BACKENDS[0].name,
            chosen => backend.name == chosen,
        }
    }
}
