//! Whether a connection is well formed, and one that its realm may have.

use serac_model::{Authentication, Connection, Error, Realm, Result, Service, limits, properties};
use url::Url;

use crate::connection::{HEADER, timeout};
use crate::{bigquery, hive};

/// Properties are shown to readers, so no header that could hold a secret is among them.
const HEADERS: [&str; 2] = ["polaris-realm", "x-goog-user-project"];
const SECRET_WORDS: [&str; 4] = ["credential", "password", "secret", "token"];
/// Secrets Manager's limit.
const SECRET_BYTES: usize = 64 * 1024;

/// The connection's URI, without a trailing slash.
pub fn base_uri(connection: &Connection) -> Result<&str> {
    match (&connection.uri, &connection.service) {
        (Some(uri), _) => Ok(uri.trim_end_matches('/')),
        (None, Service::Bigquery) => Ok(bigquery::URI),
        (None, _) => Err(Error::illegal("A connection needs a uri")),
    }
}

/// Validates a connection as a request gives it, with its secret.
pub fn validate(connection: &Connection, realm: &Realm) -> Result<()> {
    check_properties(connection)?;
    let uri = base_uri(connection)?;
    match (&connection.service, &connection.authentication) {
        (Service::Hive { .. }, Authentication::Implicit) => {
            return hive::hosts(uri)?.iter().try_for_each(|(host, port)| {
                realm.settings.limits.check_metastore(&realm.name, host, *port)
            });
        }
        (Service::Hive { .. }, _) => {
            return Err(Error::illegal("A Hive Metastore takes only IMPLICIT authentication"));
        }
        (Service::Bigquery, Authentication::Implicit | Authentication::Gcp) => {
            bigquery::project(&connection.properties)?;
            check_is_google(uri, realm)?;
        }
        (Service::Bigquery, _) => {
            return Err(Error::illegal("BigQuery takes only GCP or IMPLICIT authentication"));
        }
        (_, Authentication::Gcp) => check_is_google(uri, realm)?,
        (_, Authentication::Oauth { token_uri, .. }) => {
            token_uri.iter().try_for_each(|uri| check_url("tokenUri", uri, realm))?;
            check_secret("clientSecret", connection)?;
        }
        (_, Authentication::Bearer { .. }) => check_secret("bearerToken", connection)?,
        (_, Authentication::Sigv4(role)) => {
            realm.settings.limits.check_role(&realm.name, &role.role_arn)?;
        }
        (_, Authentication::Implicit) => {}
    }
    check_url("uri", uri, realm)
}

fn check_properties(connection: &Connection) -> Result<()> {
    properties::check_plain(&connection.properties)?;
    timeout(connection)?;
    if serde_json::to_vec(connection).map_or(0, |json| json.len()) > limits::TEXT_BYTES {
        let limit = limits::TEXT_BYTES / 1024;
        return Err(Error::illegal(format!("A connection may take {limit} KB")));
    }
    for (key, value) in &connection.properties {
        let lower = key.to_ascii_lowercase();
        let fault = match lower.strip_prefix(HEADER) {
            Some(name) if !HEADERS.contains(&name) => {
                format!("the only headers are {}", HEADERS.join(" and "))
            }
            Some(_) if http::HeaderValue::from_str(value).is_err() => "it is no header".to_owned(),
            None if SECRET_WORDS.iter().any(|word| lower.contains(word)) => {
                "it would be shown to readers. Put secrets in authenticationParameters".to_owned()
            }
            _ => continue,
        };
        return Err(Error::illegal(format!("Invalid connection property {key:?}: {fault}")));
    }
    Ok(())
}

fn check_secret(field: &str, connection: &Connection) -> Result<()> {
    let secret = connection.authentication.secret().map_or("", |secret| secret.expose());
    if (1..=SECRET_BYTES).contains(&secret.len()) && !secret.contains(char::is_control) {
        return Ok(());
    }
    Err(Error::illegal(format!("The connection needs a {field}: one line of at most 64 KB")))
}

/// Whether a path can be added to it, and every parser finds the same host in it.
pub(crate) fn is_plain_url(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_graphic() && !b"\\?#".contains(&byte))
        && text.parse::<http::Uri>().is_ok()
}

fn check_url(field: &str, text: &str, realm: &Realm) -> Result<()> {
    if !is_plain_url(text) {
        return Err(Error::illegal(format!("{field} must be a URL with no query or fragment")));
    }
    realm.settings.limits.check_url(&realm.name, text)
}

/// The realm's Google token opens all that its identity can, so no other host may see it.
pub(crate) fn check_is_google(uri: &str, realm: &Realm) -> Result<()> {
    let custom = realm.settings.vending.gcs.token_endpoint.as_deref();
    let custom = custom.and_then(|it| Url::parse(it).ok()).map(|it| it.origin());
    let is_google = Url::parse(uri).is_ok_and(|url| {
        let is_api = url.host_str().is_some_and(|host| host.ends_with(".googleapis.com"));
        (url.scheme() == "https" && is_api) || custom == Some(url.origin())
    });
    if is_google {
        return Ok(());
    }
    Err(Error::illegal("Google credentials are sent only to https://*.googleapis.com"))
}
