use serac_core::Caller;
use serac_model::Result;

use super::CATALOG;
use super::shapes::{Shown, list};
use crate::Base::Management;
use crate::web::lenient::Body;
use crate::{Reply, Request, Route};

pub fn routes() -> Vec<Route> {
    vec![
        Management.get("/catalogs", list_catalogs),
        Management.post("/catalogs", create_catalog),
        Management.get("/catalogs/{catalogName}", get_catalog),
        Management.put("/catalogs/{catalogName}", update_catalog),
        Management.delete("/catalogs/{catalogName}", delete_catalog),
    ]
}

async fn list_catalogs(caller: &Caller, _: &Request) -> Result<Reply> {
    list("catalogs", &caller.list_catalogs().await?)
}

async fn create_catalog(caller: &Caller, request: &Request) -> Result<Reply> {
    let new = Body::of(request)?.unwrapped("catalog")?;
    Reply::created(&caller.create_catalog(&new).await?.shown())
}

async fn get_catalog(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.get_catalog(&request.segment(CATALOG)?).await?.shown())
}

async fn update_catalog(caller: &Caller, request: &Request) -> Result<Reply> {
    let update = Body::of(request)?.whole()?;
    Reply::json(&caller.update_catalog(&request.segment(CATALOG)?, &update).await?.shown())
}

async fn delete_catalog(caller: &Caller, request: &Request) -> Result<Reply> {
    caller.delete_catalog(&request.segment(CATALOG)?).await?;
    Ok(Reply::no_content())
}
