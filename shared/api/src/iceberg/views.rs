//! The view routes.

use serac_core::{Caller, ViewDefinition};
use serac_iceberg::ViewChange;
use serac_model::{Kind, Result};
use serac_protocol::{CommitViewRequest, CreateViewRequest, RegisterViewRequest};

use super::metadata::view_reply;
use crate::web::identifiers;
use crate::{Reply, Request};

pub async fn list_views(caller: &Caller, request: &Request) -> Result<Reply> {
    let namespace = request.namespace_address()?;
    identifiers(&namespace, caller.list_views(&namespace, &request.paging()?).await?)
}

pub async fn create_view(caller: &Caller, request: &Request) -> Result<Reply> {
    let body: CreateViewRequest = request.metadata_json()?;
    let definition = ViewDefinition {
        schema: body.schema,
        version: body.view_version,
        location: body.location.filter(|location| !location.is_empty()),
        properties: body.properties.unwrap_or_default(),
    };
    let address = request.child_address(Kind::View, body.name)?;
    view_reply(caller.create_view(&address, &definition).await?)
}

pub async fn register_view(caller: &Caller, request: &Request) -> Result<Reply> {
    let RegisterViewRequest { name, metadata_location } = request.json()?;
    let address = request.child_address(Kind::View, name)?;
    view_reply(caller.register_view(&address, &metadata_location).await?)
}

pub async fn load_view(caller: &Caller, request: &Request) -> Result<Reply> {
    caller.load_view(&request.view_address()?).await.and_then(view_reply)
}

pub async fn view_exists(caller: &Caller, request: &Request) -> Result<Reply> {
    caller.view_exists(&request.view_address()?).await.map(|()| Reply::no_content())
}

pub async fn replace_view(caller: &Caller, request: &Request) -> Result<Reply> {
    let CommitViewRequest { requirements, updates } = request.metadata_json()?;
    let change = ViewChange { requirements: requirements.unwrap_or_default(), updates };
    caller.replace_view(&request.view_address()?, &change).await.and_then(view_reply)
}

pub async fn drop_view(caller: &Caller, request: &Request) -> Result<Reply> {
    caller.drop_view(&request.view_address()?).await.map(|()| Reply::no_content())
}

pub async fn rename_view(caller: &Caller, request: &Request) -> Result<Reply> {
    let (from, to) = request.rename_addresses(Kind::View)?;
    caller.rename(&from, &to).await.map(|()| Reply::no_content())
}
