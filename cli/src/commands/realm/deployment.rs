//! Finding a deployment's table: by flags, by the functions' own variables, or `serac dev`'s.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use serac_client::LocalStack;
use serac_core::{Admin, Settings};
use serac_dev::REALM_DEFAULTS;
use serac_model::{Realm, RealmSettings};
use serac_platform::Platform;

const TABLE: &str = "SERAC_TABLE";

#[derive(Args)]
#[command(next_help_heading = "Deployment")]
pub struct DeploymentArgs {
    /// The DynamoDB table [default: SERAC_TABLE, or else that of `serac dev` in this folder]
    #[arg(long, global = true, value_name = "NAME")]
    table: Option<String>,
    /// Its region [default: as for the AWS CLI]
    #[arg(long, global = true)]
    region: Option<String>,
    /// What the names of its secrets start with [default: SERAC_SECRET_PREFIX, or serac/TABLE]
    #[arg(long, global = true, value_name = "PREFIX")]
    secret_prefix: Option<String>,
    /// In place of AWS's DynamoDB [default: AWS_ENDPOINT_URL_DYNAMODB]
    #[arg(long, global = true, value_name = "URL")]
    dynamodb_endpoint: Option<String>,
    /// In place of AWS's Secrets Manager [default: AWS_ENDPOINT_URL_SECRETS_MANAGER]
    #[arg(long, global = true, value_name = "URL")]
    secrets_endpoint: Option<String>,
    /// Work on the `serac dev` that uses this folder
    // Under the id `data_dir` it would inherit the default of `serac dev`.
    #[arg(id = "stack_dir", long = "data-dir", global = true, value_name = "DIR")]
    #[arg(conflicts_with = "table")]
    data_dir: Option<PathBuf>,
}

pub struct Deployment {
    pub admin: Admin,
    pub platform: Platform,
    pub settings: Settings,
    /// What a new realm starts with.
    pub realm_defaults: RealmSettings,
}

impl DeploymentArgs {
    pub async fn open(self) -> Result<Deployment> {
        let mut variables = self.variables()?;
        for (name, flag) in [
            (TABLE, self.table),
            ("AWS_REGION", self.region),
            ("SERAC_SECRET_PREFIX", self.secret_prefix),
            ("AWS_ENDPOINT_URL_DYNAMODB", self.dynamodb_endpoint),
            ("AWS_ENDPOINT_URL_SECRETS_MANAGER", self.secrets_endpoint),
        ] {
            variables.extend(flag.map(|value| (name.to_owned(), value)));
        }
        let settings = Settings::from_variables(&|name| variables.get(name).cloned())?;
        let defaults = variables.get(REALM_DEFAULTS).map(|json| serde_json::from_str(json));
        let defaults =
            defaults.transpose().with_context(|| format!("{REALM_DEFAULTS} is malformed"))?;
        let platform = Platform::system(settings.aws.clone()).await;
        platform.aws.region().context("no AWS region is set: give --region, or set AWS_REGION")?;
        let admin = Admin::new(&platform, &settings);
        Ok(Deployment { admin, platform, settings, realm_defaults: defaults.unwrap_or_default() })
    }

    /// The local stack's variables are never mixed with the shell's, which may name real AWS.
    fn variables(&self) -> Result<BTreeMap<String, String>> {
        let named = self.table.is_some() || std::env::var(TABLE).is_ok_and(|it| !it.is_empty());
        if named && self.data_dir.is_none() {
            let text =
                std::env::vars_os().map(|(k, v)| k.into_string().ok().zip(v.into_string().ok()));
            return Ok(text.flatten().collect());
        }
        let local = LocalStack::find(self.data_dir.as_deref())?.context(
            "there is no table to work on: give --table, set SERAC_TABLE, or start `serac dev` here",
        )?;
        Ok(local.function_env)
    }
}

impl Deployment {
    pub async fn realm(&self, name: &str) -> Result<Realm> {
        let missing = || format!("the table {} has no realm named {name}", self.settings.table);
        Ok(self.admin.realm(name).await?.with_context(missing)?.value)
    }
}
