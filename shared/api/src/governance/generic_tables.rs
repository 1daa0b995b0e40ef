use serac_core::Caller;
use serac_model::{Address, Kind, Result};
use serac_protocol::{GenericTableDefinition, GenericTableReply};

use crate::Base::Catalog;
use crate::web::identifiers;
use crate::{Reply, Request, Route};

pub fn routes() -> Vec<Route> {
    let all = "/polaris/v1/{prefix}/namespaces/{namespace}/generic-tables";
    let one = "/polaris/v1/{prefix}/namespaces/{namespace}/generic-tables/{generic-table}";
    vec![
        Catalog.get(all, list_generic_tables),
        Catalog.post(all, create_generic_table),
        Catalog.get(one, load_generic_table),
        Catalog.delete(one, drop_generic_table),
    ]
}

fn address(request: &Request) -> Result<Address> {
    Ok(Address::object(Kind::GenericTable, &request.catalog()?, &request.object("generic-table")?))
}

async fn list_generic_tables(caller: &Caller, request: &Request) -> Result<Reply> {
    let parent = request.namespace_address()?;
    identifiers(&parent, caller.list_generic_tables(&parent, &request.paging()?).await?)
}

async fn create_generic_table(caller: &Caller, request: &Request) -> Result<Reply> {
    let table: GenericTableDefinition = request.lenient_json()?;
    let address = request.child_address(Kind::GenericTable, table.name.clone())?;
    caller.create_generic_table(&address, &table).await?;
    Reply::json(&GenericTableReply { table })
}

async fn load_generic_table(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&GenericTableReply { table: caller.load_generic_table(&address(request)?).await? })
}

async fn drop_generic_table(caller: &Caller, request: &Request) -> Result<Reply> {
    caller.drop_generic_table(&address(request)?).await.map(|()| Reply::no_content())
}
