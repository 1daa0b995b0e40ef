//! The flags that describe a connection to a remote catalog.

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args};
use serac_model::{Authentication, Connection, Properties, Secret, Service, SigningRole};

use super::properties::pair;
use crate::input::{argument, ask_secret};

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
    pub fn connection(&self) -> Result<Option<Connection>> {
        let mut properties: Properties = self.remote_property.iter().cloned().collect();
        let warehouse = self.remote_warehouse.clone();
        let service = match (&self.remote, &self.remote_bigquery) {
            (None, None) => return Ok(None),
            (_, Some(project)) => {
                properties.insert("gcp.bigquery.project-id".into(), project.clone());
                properties.extend(warehouse.map(|it| ("warehouse".into(), it)));
                Service::Bigquery
            }
            (Some(uri), _) if uri.starts_with("thrift:") => Service::Hive { warehouse },
            _ => Service::IcebergRest { remote_catalog_name: warehouse },
        };
        let (uri, authentication) = (self.remote.clone(), self.authentication()?);
        Ok(Some(Connection { service, uri, authentication, properties }))
    }

    fn authentication(&self) -> Result<Authentication> {
        Ok(if let Some(client_id) = self.remote_client_id.clone() {
            Authentication::Oauth {
                client_id,
                client_secret: Some(secret("The remote's client secret")?),
                token_uri: self.remote_token_uri.clone(),
                scopes: self.remote_scope.clone(),
            }
        } else if let Some(role_arn) = self.remote_role_arn.clone() {
            Authentication::Sigv4(SigningRole {
                role_arn,
                role_session_name: None,
                external_id: self.remote_external_id.clone(),
                signing_region: self.remote_region.clone().context("give --remote-region")?,
                signing_name: self.remote_service.clone(),
                session_policy: None,
            })
        } else if self.remote_bearer {
            Authentication::Bearer { bearer_token: Some(secret("The remote's token")?) }
        } else if self.remote_google {
            Authentication::Gcp
        } else {
            Authentication::Implicit
        })
    }
}

/// Never from a flag, which other users of the machine could see.
fn secret(prompt: &str) -> Result<Secret> {
    let Some(given) = std::env::var_os(SECRET) else { return ask_secret(prompt) };
    ensure!(!given.is_empty(), "{SECRET} is empty");
    given.to_str().map(argument).map(Secret::new).with_context(|| format!("{SECRET} is not UTF-8"))
}

/// One line about a connection that the server has shown.
pub fn summary(Connection { service, uri, authentication, .. }: &Connection) -> String {
    let catalog = match service {
        Service::IcebergRest { remote_catalog_name } => remote_catalog_name.as_deref(),
        Service::Hive { .. } | Service::Bigquery => None,
    };
    let parts = [Some(service.as_ref()), uri.as_deref(), catalog].into_iter().flatten();
    format!("{} ({})", Vec::from_iter(parts).join(" "), authentication.as_ref())
}
