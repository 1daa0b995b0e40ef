//! Secrets Manager. The local stack serves the same API from a private file.

use aws_config::retry::RetryConfig;
use aws_sdk_secretsmanager::Client;
use aws_sdk_secretsmanager::error::{ProvideErrorMetadata, SdkError};
use serac_model::{Error, ErrorKind, RealmId, Result, Secret};

use crate::{Platform, describe};

#[derive(Clone)]
pub struct SecretStore {
    client: Client,
    prefix: String,
}

impl SecretStore {
    /// `prefix` starts the name of every secret of one deployment.
    pub fn new(platform: &Platform, prefix: &str) -> Self {
        // Each of these calls is safe to repeat.
        let mut config = aws_sdk_secretsmanager::config::Builder::from(&platform.aws)
            .retry_config(RetryConfig::standard());
        if let Some(endpoint) = &platform.aws_settings.secrets_endpoint {
            config = config.endpoint_url(endpoint);
        }
        Self { client: Client::from_conf(config.build()), prefix: prefix.to_owned() }
    }

    /// The secret's name in Secrets Manager.
    pub fn full_name(&self, realm: RealmId, name: &str) -> String {
        format!("{}/{realm}/{name}", self.prefix)
    }

    pub async fn get(&self, realm: RealmId, name: &str) -> Result<Option<Secret>> {
        self.get_by_id(&self.full_name(realm, name)).await
    }

    /// Reads a secret that Serac did not create, by its ARN or full name.
    pub async fn get_by_id(&self, id: &str) -> Result<Option<Secret>> {
        match self.client.get_secret_value().secret_id(id).send().await {
            Ok(output) => Ok(output.secret_string.map(Secret::new)),
            Err(error) if is_missing(&error) => Ok(None),
            Err(error) => Err(failure("read", id, &error)),
        }
    }

    pub async fn put(&self, realm: RealmId, name: &str, value: &Secret) -> Result<()> {
        let name = self.full_name(realm, name);
        let update = self.client.put_secret_value().secret_id(&name).secret_string(value.expose());
        match update.send().await {
            Ok(_) => Ok(()),
            Err(error) if is_missing(&error) => {
                let create = self.client.create_secret().name(&name).secret_string(value.expose());
                create.send().await.map(drop).map_err(|error| failure("create", &name, &error))
            }
            Err(error) => Err(failure("write", &name, &error)),
        }
    }

    pub async fn delete(&self, realm: RealmId, name: &str) -> Result<()> {
        let name = self.full_name(realm, name);
        let delete =
            self.client.delete_secret().secret_id(&name).force_delete_without_recovery(true);
        match delete.send().await {
            Err(error) if !is_missing(&error) => Err(failure("delete", &name, &error)),
            _ => Ok(()),
        }
    }
}

fn is_missing<E: ProvideErrorMetadata>(error: &SdkError<E>) -> bool {
    error.code() == Some("ResourceNotFoundException")
}

fn failure<E: std::error::Error + 'static>(verb: &str, name: &str, error: &SdkError<E>) -> Error {
    ErrorKind::Unavailable
        .because(format!("Could not {verb} the secret {name}: {}", describe(error)))
}
