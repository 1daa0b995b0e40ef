//! A deployment's settings, which the functions get as environment variables.

use serac_model::{Error, Result};
use serac_platform::AwsSettings;

#[derive(Debug, Clone)]
pub struct Settings {
    pub table: String,
    /// Starts the name of each of the deployment's secrets.
    pub secret_prefix: String,
    /// The realm of a request with no `Polaris-Realm` header.
    pub default_realm: String,
    pub require_realm_header: bool,
    pub aws: AwsSettings,
}

impl Settings {
    pub const DEFAULT_REALM: &str = "POLARIS";

    pub fn from_environment() -> Result<Self> {
        Self::from_variables(&|name| std::env::var(name).ok())
    }

    pub fn from_variables(variable: &dyn Fn(&str) -> Option<String>) -> Result<Self> {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let wrong = |name: &str, should: &str| Error::illegal(format!("{name} must be {should}"));
        let spelled_with = |text: &str, extra: &[u8]| {
            text.bytes().all(|b| b.is_ascii_alphanumeric() || extra.contains(&b))
        };

        let table = variable("SERAC_TABLE")
            .filter(|name| (3..=255).contains(&name.len()) && spelled_with(name, b"_.-"))
            .ok_or_else(|| wrong("SERAC_TABLE", "set to the name of a DynamoDB table"))?;
        let secret_prefix =
            variable("SERAC_SECRET_PREFIX").unwrap_or_else(|| format!("serac/{table}"));
        if !spelled_with(&secret_prefix, b"/_+=.@-") {
            return Err(wrong("SERAC_SECRET_PREFIX", "made of letters, digits and /_+=.@-"));
        }
        let require_realm_header = variable("SERAC_REQUIRE_REALM_HEADER")
            .map_or(Ok(false), |value| value.parse())
            .map_err(|_| wrong("SERAC_REQUIRE_REALM_HEADER", "true or false"))?;
        for service in ["", "_DYNAMODB", "_S3", "_STS", "_SECRETS_MANAGER"] {
            let name = format!("AWS_ENDPOINT_URL{service}");
            let is_http = |url: &str| url.starts_with("http://") || url.starts_with("https://");
            if variable(&name).is_some_and(|url| !is_http(&url)) {
                return Err(wrong(&name, "an http or https URL"));
            }
        }
        Ok(Self {
            table,
            secret_prefix,
            default_realm: variable("SERAC_DEFAULT_REALM").unwrap_or(Self::DEFAULT_REALM.into()),
            require_realm_header,
            aws: AwsSettings::from_variables(&variable),
        })
    }
}
