//! The metadata that a reply carries.

use serac_model::{Location, Result};

use crate::context::{Document, ReadContext};
use crate::tables::{Metadata, MetadataFile};

/// The snapshots that a client asks for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Snapshots {
    #[default]
    All,
    /// Only those that a branch or tag points at.
    Refs,
}

/// A table's or view's metadata.
pub struct LoadedMetadata {
    /// Absent for a staged create.
    pub metadata_location: Option<Location>,
    pub document: Document,
}

impl LoadedMetadata {
    pub(crate) fn after_change<M: Metadata>(context: &ReadContext, file: &MetadataFile<M>) -> Self {
        let document = file.document_that_fits(context.reply_limit());
        Self { metadata_location: Some(file.location.clone()), document }
    }

    pub(crate) fn on_request<M: Metadata>(
        context: &ReadContext,
        file: &MetadataFile<M>,
        snapshots: Snapshots,
    ) -> Result<Self> {
        let document = match snapshots {
            Snapshots::All => &file.document,
            Snapshots::Refs => file.short_document(),
        };
        context.reply_limit().check(document)?;
        Ok(Self { metadata_location: Some(file.location.clone()), document: document.clone() })
    }
}
