//! How clients ask for access to a table's files, and how it is handed to them.

use serac_core::{Caller, GrantedAccess, RequestedAccess, StorageAccess};
use serac_iceberg::Properties;
use serac_model::{Address, Location, Result};
use serac_platform::percent::encode;
use serac_protocol::{FileAccess, StorageCredential, StorageCredentialList};
use serac_storage::{Credential, refresh_key};

use crate::{Reply, Request};

pub async fn load_credentials(caller: &Caller, request: &Request) -> Result<Reply> {
    let vended = caller.table_credentials(&request.table_address()?).await?;
    let vended = vended.map(|(prefix, credential)| storage_credential(&prefix, &credential));
    Reply::json(&StorageCredentialList { storage_credentials: Vec::from_iter(vended) })
}

pub async fn sign_request(caller: &Caller, request: &Request) -> Result<Reply> {
    let signed = caller.sign(&request.table_address()?, request.json()?).await?;
    // Java would otherwise be free to reuse a signature, under a key that leaves out the headers.
    Ok(Reply::json(&signed)?.with_header(http::header::CACHE_CONTROL, "no-cache"))
}

pub fn delegation(request: &Request) -> RequestedAccess {
    let Some(header) = request.header("x-iceberg-access-delegation") else {
        // DuckDB loses the header when it signs with SigV4, and still uses what is vended.
        let is_duckdb = request.header("user-agent").is_some_and(|it| it.starts_with("duckdb/"));
        return RequestedAccess {
            credentials: is_duckdb && request.is_below_iam(),
            signing: false,
        };
    };
    let lists = |mode: &str| {
        header.split(',').any(|it| it.trim().replace('_', "-").eq_ignore_ascii_case(mode))
    };
    // Clients older than the list send `true`.
    RequestedAccess {
        credentials: lists("vended-credentials") || lists("true"),
        signing: lists("remote-signing"),
    }
}

/// The fields that follow the metadata in a table's reply.
pub fn file_access(request: &Request, table: &Address, access: &StorageAccess) -> FileAccess {
    let mut config = Properties::from_iter(access.config.iter().cloned());
    let mut fields = FileAccess::default();
    // ClickHouse doubles a table's path unless the endpoint ends in a slash.
    if request.header("user-agent").is_some_and(|agent| agent.starts_with("ClickHouse/"))
        && let Some(endpoint) = config.get_mut("s3.endpoint")
        && !endpoint.ends_with('/')
    {
        endpoint.push('/');
    }
    match &access.granted {
        GrantedAccess::Nothing => {}
        GrantedAccess::Credential { prefix, credential } => {
            config.extend(secrets(credential));
            config.insert(
                refresh_key(prefix.cloud()).into(),
                route_of(request, table, "credentials"),
            );
            fields.storage_credentials = Some(vec![storage_credential(prefix, credential)]);
        }
        GrantedAccess::Signing => {
            let endpoint = route_of(request, table, "sign");
            let settings = [
                ("s3.remote-signing-enabled", "true"),
                ("signer.endpoint", &endpoint),
                ("s3.signer.endpoint", &endpoint),
                // PyIceberg signs only through fsspec.
                ("s3.signer", "S3V4RestSigner"),
                ("py-io-impl", "pyiceberg.io.fsspec.FsspecFileIO"),
                // Tables with equal settings share one S3 client there, and with it the signer of
                // the last one opened. This setting tells them apart, and is never sent to S3.
                ("client.session-token", &endpoint),
            ];
            config.extend(settings.map(|(key, value)| (key.into(), value.into())));
            fields.remote_signing_config = Some(Properties::new());
        }
    }
    FileAccess { config: Some(config), ..fields }
}

fn storage_credential(prefix: &Location, credential: &Credential) -> StorageCredential {
    StorageCredential { prefix: prefix.to_string(), config: secrets(credential).collect() }
}

fn secrets(credential: &Credential) -> impl Iterator<Item = (String, String)> {
    credential.config.iter().map(|(key, secret)| (key.clone(), secret.expose().into()))
}

/// Relative to the catalog's URL, which only the client knows for certain.
fn route_of(request: &Request, table: &Address, last: &str) -> String {
    let (catalog, name) = (encode(&table.catalog), encode(table.name()));
    let namespace = encode(&request.join_namespace(&table.object_name().namespace));
    format!("v1/{catalog}/namespaces/{namespace}/tables/{name}/{last}")
}
