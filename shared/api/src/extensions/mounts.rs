//! The routes of namespace mounts.

use serac_core::Caller;
use serac_model::Result;

use crate::{Reply, Request};

pub async fn put_mount(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.put_mount(&request.namespace_address()?, &request.json()?).await?)
}

pub async fn get_mount(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.get_mount(&request.namespace_address()?).await?)
}

pub async fn delete_mount(caller: &Caller, request: &Request) -> Result<Reply> {
    caller.delete_mount(&request.namespace_address()?).await.map(|()| Reply::no_content())
}

pub async fn adopt_mount(caller: &Caller, request: &Request) -> Result<Reply> {
    let step = request.optional_json()?.unwrap_or_default();
    Reply::json(&caller.adopt_mount(&request.namespace_address()?, &step).await?)
}

pub async fn cancel_adoption(caller: &Caller, request: &Request) -> Result<Reply> {
    caller.cancel_adoption(&request.namespace_address()?).await.map(|()| Reply::no_content())
}
