//! What a job can do that a request cannot.

use std::ops::Deref;
use std::sync::{Arc, Once};

use futures_util::FutureExt;
use serac_model::{AllowedLocation, Error, Result};
use serac_platform::EventBus;
use serac_storage::Erasure;

use super::alarm;
use super::event::Event;
use crate::context::Context;

/// A [`Context`] that can also publish events and erase files for good.
pub struct JobContext {
    context: Context,
    events: Arc<EventBus>,
    /// A store that keeps one file's versions keeps those of thousands, and one alarm will do.
    versions_alarm: Once,
}

impl Deref for JobContext {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl JobContext {
    pub(super) fn new(context: Context, events: Arc<EventBus>) -> Self {
        Self { context, events, versions_alarm: Once::new() }
    }

    /// Deletes the file with all its versions. If the store keeps those, the alarm says so.
    pub async fn erase_file(&self, file: &AllowedLocation) -> Result<()> {
        let erasure = self.services().storage.erase(file, self.deadline()).boxed().await?;
        if let Erasure::VersionsKept(error) = erasure {
            let what = "A purge is deleting files whose old versions stay";
            self.versions_alarm.call_once(|| alarm(self, what, &error));
        }
        Ok(())
    }

    pub async fn publish(&self, event: &Event) -> Result<()> {
        let detail =
            serde_json::to_string(event).map_err(|error| Error::internal(error.to_string()))?;
        self.events.put(&event.kind, &detail, self.deadline()).boxed().await
    }
}
