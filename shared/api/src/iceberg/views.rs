//! The view routes.

use serac_core::{Caller, ViewDefinition};
use serac_iceberg::{Properties, Schema, ViewChange, ViewRequirement, ViewUpdate, ViewVersion};
use serac_model::{Kind, Result};
use serde::Deserialize;

use super::identifiers;
use super::metadata::view_reply;
use crate::{Reply, Request};

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct CreateRequest {
    name: String,
    schema: Schema,
    view_version: ViewVersion,
    location: Option<String>,
    properties: Option<Properties>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct RegisterRequest {
    name: String,
    metadata_location: String,
}

#[derive(Deserialize)]
struct CommitRequest {
    requirements: Option<Vec<ViewRequirement>>,
    updates: Vec<ViewUpdate>,
}

pub async fn list_views(caller: &Caller, request: &Request) -> Result<Reply> {
    let namespace = request.namespace_address()?;
    identifiers(&namespace, caller.list_views(&namespace, &request.paging()?).await?)
}

pub async fn create_view(caller: &Caller, request: &Request) -> Result<Reply> {
    let body: CreateRequest = request.metadata_json()?;
    let definition = ViewDefinition {
        schema: body.schema,
        version: body.view_version,
        location: body.location.filter(|location| !location.is_empty()),
        properties: body.properties.unwrap_or_default(),
    };
    caller
        .create_view(&request.child_address(Kind::View, body.name)?, &definition)
        .await
        .map(view_reply)
}

pub async fn register_view(caller: &Caller, request: &Request) -> Result<Reply> {
    let RegisterRequest { name, metadata_location } = request.json()?;
    caller
        .register_view(&request.child_address(Kind::View, name)?, &metadata_location)
        .await
        .map(view_reply)
}

pub async fn load_view(caller: &Caller, request: &Request) -> Result<Reply> {
    caller.load_view(&request.view_address()?).await.map(view_reply)
}

pub async fn view_exists(caller: &Caller, request: &Request) -> Result<Reply> {
    caller.view_exists(&request.view_address()?).await.map(|()| Reply::no_content())
}

pub async fn replace_view(caller: &Caller, request: &Request) -> Result<Reply> {
    let CommitRequest { requirements, updates } = request.metadata_json()?;
    let change = ViewChange { requirements: requirements.unwrap_or_default(), updates };
    caller.replace_view(&request.view_address()?, &change).await.map(view_reply)
}

pub async fn drop_view(caller: &Caller, request: &Request) -> Result<Reply> {
    caller.drop_view(&request.view_address()?).await.map(|()| Reply::no_content())
}

pub async fn rename_view(caller: &Caller, request: &Request) -> Result<Reply> {
    let (from, to) = request.rename_addresses(Kind::View)?;
    caller.rename(&from, &to).await.map(|()| Reply::no_content())
}
