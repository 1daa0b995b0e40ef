//! Polaris's notifications. They are in this slice because they read metadata files.

use serac_core::{Caller, Notification};
use serac_model::{ErrorKind, Result};
use serac_protocol::{NotificationPayload, NotificationRequest, NotificationType};

use crate::{Reply, Request};

pub async fn send_notification(caller: &Caller, request: &Request) -> Result<Reply> {
    let NotificationRequest { notification_type, payload } = request.json()?;
    let NotificationPayload { metadata_location, timestamp } = payload.unwrap_or_default();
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
    caller.notify(&request.table_address()?, &notification).await.map(|()| Reply::no_content())
}
