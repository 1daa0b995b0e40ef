//! The table routes.

use http::StatusCode;
use http::header::IF_NONE_MATCH;
use serac_core::{
    Caller, LoadOptions, LoadResult, MetricsKind, Registration, Snapshots, TableCommit,
    TableDefinition,
};
use serac_iceberg::TableChange;
use serac_model::{Address, Error, Kind, Result};
use serac_protocol::{
    CommitTableRequest, CommitTransactionRequest, CreateTableRequest, MetricsRequest,
    RegisterTableRequest,
};

use super::metadata::{commit_reply, table_reply, tagged};
use super::storage::delegation;
use crate::web::identifiers;
use crate::{Reply, Request};

fn change_of(commit: CommitTableRequest) -> Result<TableChange> {
    match (commit.requirements, commit.updates) {
        // To answer 200 would acknowledge whatever the client meant to send.
        (None, None) => Err(Error::illegal("A commit needs requirements or updates")),
        (requirements, updates) => Ok(TableChange {
            requirements: requirements.unwrap_or_default(),
            updates: updates.unwrap_or_default(),
        }),
    }
}

pub async fn list_tables(caller: &Caller, request: &Request) -> Result<Reply> {
    let namespace = request.namespace_address()?;
    identifiers(&namespace, caller.list_tables(&namespace, &request.paging()?).await?)
}

pub async fn create_table(caller: &Caller, request: &Request) -> Result<Reply> {
    let body: CreateTableRequest = request.metadata_json()?;
    let address = request.child_address(Kind::Table, body.name)?;
    let definition = TableDefinition {
        schema: body.schema,
        partition_spec: body.partition_spec,
        write_order: body.write_order,
        location: body.location.filter(|location| !location.is_empty()),
        properties: body.properties.unwrap_or_default(),
    };
    let table = match body.stage_create.unwrap_or(false) {
        true => caller.stage_table(&address, &definition, delegation(request)).await?,
        false => caller.create_table(&address, &definition, delegation(request)).await?,
    };
    table_reply(request, &address, table)
}

pub async fn register_table(caller: &Caller, request: &Request) -> Result<Reply> {
    let RegisterTableRequest { name, metadata_location, overwrite } = request.json()?;
    let address = request.child_address(Kind::Table, name)?;
    let registration = Registration { metadata_location, overwrite: overwrite.unwrap_or(false) };
    let table = caller.register_table(&address, &registration, delegation(request)).await?;
    table_reply(request, &address, table)
}

pub async fn load_table(caller: &Caller, request: &Request) -> Result<Reply> {
    let snapshots = match request.query("snapshots").map(str::to_ascii_lowercase).as_deref() {
        None | Some("" | "all") => Snapshots::All,
        Some("refs") => Snapshots::Refs,
        Some(other) => {
            let why = format!("Unrecognized snapshots: {other}. Use all or refs");
            return Err(Error::illegal(why));
        }
    };
    let load = LoadOptions {
        snapshots,
        delegation: delegation(request),
        known_tags: known_tags(request)?,
    };
    let address = request.table_address()?;
    Ok(match caller.load_table(&address, &load).await? {
        LoadResult::Table(table) => table_reply(request, &address, *table)?,
        LoadResult::NotModified(tag) => tagged(Reply::empty(StatusCode::NOT_MODIFIED), &tag),
    })
}

pub async fn table_exists(caller: &Caller, request: &Request) -> Result<Reply> {
    caller.table_exists(&request.table_address()?).await.map(|()| Reply::no_content())
}

pub async fn commit_table(caller: &Caller, request: &Request) -> Result<Reply> {
    let change = change_of(request.metadata_json()?)?;
    caller.commit_table(&request.table_address()?, &change).await.and_then(commit_reply)
}

pub async fn commit_transaction(caller: &Caller, request: &Request) -> Result<Reply> {
    let (CommitTransactionRequest { table_changes }, catalog) =
        (request.metadata_json()?, request.catalog()?);
    let commits = table_changes.into_iter().map(|mut commit| {
        let table = commit.identifier.take();
        let table = table.ok_or_else(|| Error::illegal("Each table change needs an identifier"))?;
        let table = Address::object(Kind::Table, &catalog, &table);
        Ok(TableCommit { table, change: change_of(commit)? })
    });
    let commits = commits.collect::<Result<Vec<_>>>()?;
    caller.commit_transaction(&commits).await.map(|()| Reply::no_content())
}

pub async fn drop_table(caller: &Caller, request: &Request) -> Result<Reply> {
    let purge = request.flag("purgeRequested")?;
    caller.drop_table(&request.table_address()?, purge).await.map(|()| Reply::no_content())
}

pub async fn unregister_table(caller: &Caller, request: &Request) -> Result<Reply> {
    caller.unregister_table(&request.table_address()?).await.and_then(commit_reply)
}

pub async fn rename_table(caller: &Caller, request: &Request) -> Result<Reply> {
    let (from, to) = request.rename_addresses(Kind::Table)?;
    caller.rename(&from, &to).await.map(|()| Reply::no_content())
}

pub async fn report_metrics(caller: &Caller, request: &Request) -> Result<Reply> {
    let MetricsRequest { report_type } = request.metadata_json()?;
    let report = match report_type.to_ascii_lowercase().replace('_', "-").as_str() {
        "scan-report" => MetricsKind::Scan,
        "commit-report" => MetricsKind::Commit,
        _ => return Err(Error::illegal(format!("Unknown report-type: {report_type}"))),
    };
    caller.report_metrics(&request.table_address()?, report).await.map(|()| Reply::no_content())
}

fn known_tags(request: &Request) -> Result<Vec<String>> {
    let header = request.header(IF_NONE_MATCH).unwrap_or_default();
    let tags = header.split(',').map(str::trim).filter(|tag| !tag.is_empty());
    let unquoted = |tag: &str| {
        let quoted = tag.strip_prefix("W/").unwrap_or(tag);
        let inner = quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let invalid = || Error::illegal(format!("If-None-Match takes quoted ETags, and not {tag}"));
        inner.map(str::to_owned).ok_or_else(invalid)
    };
    tags.map(unquoted).collect()
}
