//! Polaris's notifications, by which the owner of an external catalog reports changes to its tables.

use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct NotificationRequest {
    pub notification_type: NotificationType,
    pub payload: Option<NotificationPayload>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum NotificationType {
    Create,
    Update,
    Drop,
    Validate,
}

/// The URL names the table and the metadata file has the rest, so Polaris's other fields are ignored.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct NotificationPayload {
    pub metadata_location: Option<String>,
    pub timestamp: Option<i64>,
}
