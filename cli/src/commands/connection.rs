//! The flags that describe a connection to a remote catalog.

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args};
use serde_json::{Map, Value, json};

use super::properties::pair;
use crate::input::{argument, ask_secret};
use crate::output::cell;

const SECRET: &str = "SERAC_REMOTE_SECRET";

#[derive(Args)]
#[command(next_help_heading = "Remote catalog", group(ArgGroup::new("service").multiple(true)))]
pub struct RemoteFlags {
    /// An Iceberg REST catalog's URI, or thrift://HOST:PORT for a Hive Metastore
    #[arg(long, value_name = "URI", group = "service")]
    remote: Option<String>,
    /// BigQuery Metastore, in this Google Cloud project. --remote can name another endpoint
    #[arg(long, value_name = "PROJECT", group = "service")]
    remote_bigquery: Option<String>,
    /// REST: its warehouse setting. Hive and BigQuery: the folder for new namespaces
    #[arg(long, value_name = "NAME", requires = "service")]
    remote_warehouse: Option<String>,
    /// Sign in with OAuth. The secret comes from SERAC_REMOTE_SECRET or standard input
    #[arg(long, value_name = "ID", group = "proof", requires = "remote")]
    remote_client_id: Option<String>,
    /// OAuth: a scope, such as PRINCIPAL_ROLE:ALL for Polaris or Serac. Can be repeated
    #[arg(long, value_name = "SCOPE", requires = "remote_client_id")]
    remote_scope: Vec<String>,
    /// OAuth: the token endpoint, if it is not the catalog's own
    #[arg(long, value_name = "URL", requires = "remote_client_id")]
    remote_token_uri: Option<String>,
    /// Send a bearer token, from SERAC_REMOTE_SECRET or standard input
    #[arg(long, group = "proof", requires = "remote")]
    remote_bearer: bool,
    /// Sign with SigV4, as this role
    #[arg(long, value_name = "ARN", group = "proof", requires_all = ["remote", "remote_region"])]
    remote_role_arn: Option<String>,
    /// SigV4: the remote's Region
    #[arg(long, value_name = "REGION", requires = "remote_role_arn")]
    remote_region: Option<String>,
    /// SigV4: glue or s3tables
    #[arg(long, value_name = "NAME", requires = "remote_role_arn")]
    remote_service: Option<String>,
    /// SigV4: the external id that the role's trust policy asks for
    #[arg(long, value_name = "ID", requires = "remote_role_arn")]
    remote_external_id: Option<String>,
    /// Use the realm's identity on Google Cloud
    #[arg(long, group = "proof", requires = "service")]
    remote_google: bool,
    /// A property of the connection, such as timeout-ms=3000. Can be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair, requires = "service")]
    remote_property: Vec<(String, String)>,
}

impl RemoteFlags {
    /// A `connectionConfigInfo`, if the flags name a remote.
    pub fn connection(&self) -> Result<Option<Value>> {
        let mut properties: Map<_, _> =
            self.remote_property.iter().map(|(key, value)| (key.clone(), json!(value))).collect();
        let mut connection = match (&self.remote, &self.remote_bigquery) {
            (None, None) => return Ok(None),
            (_, Some(project)) => {
                properties.insert("gcp.bigquery.project-id".into(), json!(project));
                properties
                    .extend(self.remote_warehouse.iter().map(|it| ("warehouse".into(), json!(it))));
                json!({ "connectionType": "BIGQUERY", "uri": self.remote })
            }
            (Some(uri), _) if uri.starts_with("thrift:") => {
                json!({ "connectionType": "HIVE", "uri": uri, "warehouse": self.remote_warehouse })
            }
            (Some(uri), _) => json!({
                "connectionType": "ICEBERG_REST",
                "uri": uri,
                "remoteCatalogName": self.remote_warehouse,
            }),
        };
        connection["properties"] = properties.into();
        connection["authenticationParameters"] = self.authentication()?;
        Ok(Some(connection))
    }

    fn authentication(&self) -> Result<Value> {
        Ok(if let Some(client_id) = &self.remote_client_id {
            json!({
                "authenticationType": "OAUTH",
                "clientId": client_id,
                "clientSecret": secret("The remote's client secret")?,
                "tokenUri": self.remote_token_uri,
                "scopes": self.remote_scope,
            })
        } else if let Some(role) = &self.remote_role_arn {
            json!({
                "authenticationType": "SIGV4",
                "roleArn": role,
                "signingRegion": self.remote_region,
                "signingName": self.remote_service,
                "externalId": self.remote_external_id,
            })
        } else if self.remote_bearer {
            json!({ "authenticationType": "BEARER", "bearerToken": secret("The remote's token")? })
        } else {
            json!({ "authenticationType": if self.remote_google { "GCP" } else { "IMPLICIT" } })
        })
    }
}

/// Never from a flag, which other users of the machine could see.
fn secret(prompt: &str) -> Result<String> {
    let Some(given) = std::env::var_os(SECRET) else {
        return Ok(ask_secret(prompt)?.expose().to_owned());
    };
    ensure!(!given.is_empty(), "{SECRET} is empty");
    given.to_str().map(argument).with_context(|| format!("{SECRET} is not UTF-8"))
}

/// One line about a connection that the server has shown.
pub fn summary(connection: &Value) -> String {
    let parts =
        [&connection["connectionType"], &connection["uri"], &connection["remoteCatalogName"]];
    let shown: Vec<_> = parts.into_iter().filter(|part| !part.is_null()).map(cell).collect();
    let proof = cell(&connection["authenticationParameters"]["authenticationType"]);
    format!("{} ({proof})", shown.join(" "))
}
