//! Events, in the JSON format of CloudEvents 1.0.

use serac_model::{Error, Millis, Realm, Result};
use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
pub struct Event {
    specversion: &'static str,
    /// The same each time that the event is sent.
    id: String,
    source: String,
    #[serde(rename = "type")]
    pub kind: String,
    subject: String,
    time: String,
    datacontenttype: &'static str,
    data: Value,
}

impl Event {
    pub(super) fn new(
        realm: &Realm,
        id: String,
        kind: &str,
        subject: String,
        at: Millis,
        data: impl Serialize,
    ) -> Result<Self> {
        Ok(Self {
            specversion: "1.0",
            source: format!("/serac/{}", realm.name),
            kind: format!("serac.{}", kind.to_ascii_lowercase()),
            time: jiff::Timestamp::from_millisecond(at.0).unwrap_or_default().to_string(),
            datacontenttype: "application/json",
            data: serde_json::to_value(data).map_err(|error| Error::internal(error.to_string()))?,
            id,
            subject,
        })
    }
}
