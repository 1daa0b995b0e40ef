//! A [`Secret`] cannot be serialized. The few fields that must carry one opt in by naming one of
//! these functions in `serialize_with`.

use serac_model::{Authentication, Connection, Secret};
use serde::ser::Error;
use serde::{Serialize, Serializer};

pub fn exposed<S: Serializer>(secret: &Secret, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(secret.expose())
}

pub fn optional<S: Serializer>(secret: &Option<Secret>, out: S) -> Result<S::Ok, S::Error> {
    secret.as_ref().map(Secret::expose).serialize(out)
}

/// Writes a connection with the secret that its own `Serialize` leaves out.
pub fn connection<S: Serializer>(connection: &Connection, out: S) -> Result<S::Ok, S::Error> {
    let mut json = serde_json::to_value(connection).map_err(S::Error::custom)?;
    if let Some(secret) = connection.authentication.secret() {
        let is_bearer = matches!(connection.authentication, Authentication::Bearer { .. });
        let field = if is_bearer { "bearerToken" } else { "clientSecret" };
        json["authenticationParameters"][field] = secret.expose().into();
    }
    json.serialize(out)
}

pub fn optional_connection<S: Serializer>(
    given: &Option<Connection>,
    out: S,
) -> Result<S::Ok, S::Error> {
    match given {
        Some(given) => connection(given, out),
        None => out.serialize_none(),
    }
}
