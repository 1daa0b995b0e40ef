//! Polaris's notifications. They are in this slice because they read metadata files.

use serac_core::{Caller, Notification};
use serac_model::{ErrorKind, Result};
use serde::Deserialize;

use crate::{Reply, Request};

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct NotificationRequest {
    notification_type: NotificationType,
    payload: Option<Payload>,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum NotificationType {
    Create,
    Update,
    Drop,
    Validate,
}

/// The URL names the table and the file is the truth, so the other fields are not read.
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Payload {
    metadata_location: Option<String>,
    timestamp: Option<i64>,
}

pub async fn send_notification(caller: &Caller, request: &Request) -> Result<Reply> {
    let NotificationRequest { notification_type, payload } = request.json()?;
    let Payload { metadata_location, timestamp } = payload.unwrap_or_default();
    let file = metadata_location.ok_or_else(|| {
        ErrorKind::InvalidValue.because("Invalid value: payload must have metadata-location")
    });
    let notification = match notification_type {
        NotificationType::Create | NotificationType::Update => {
            Notification::Changed { metadata_location: file?, timestamp }
        }
        NotificationType::Drop => Notification::Dropped,
        NotificationType::Validate => Notification::Validate { metadata_location: file? },
    };
    caller.notify(&request.table_address()?, &notification).await?;
    Ok(Reply::no_content())
}
