use serac_core::Caller;
use serac_model::Result;
use serac_protocol::{CatalogInfo, CatalogList};

use super::CATALOG;
use crate::Base::Management;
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
    let catalogs = caller.list_catalogs().await?.iter().map(CatalogInfo::from).collect();
    Reply::json(&CatalogList { catalogs })
}

async fn create_catalog(caller: &Caller, request: &Request) -> Result<Reply> {
    let new = request.wrapped_json("catalog")?;
    Reply::created(&CatalogInfo::from(&caller.create_catalog(&new).await?))
}

async fn get_catalog(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&CatalogInfo::from(&caller.get_catalog(&request.segment(CATALOG)?).await?))
}

async fn update_catalog(caller: &Caller, request: &Request) -> Result<Reply> {
    let (update, name) = (request.lenient_json()?, request.segment(CATALOG)?);
    Reply::json(&CatalogInfo::from(&caller.update_catalog(&name, &update).await?))
}

async fn delete_catalog(caller: &Caller, request: &Request) -> Result<Reply> {
    caller.delete_catalog(&request.segment(CATALOG)?).await.map(|()| Reply::no_content())
}
