use serde::{Deserialize, Deserializer};

use super::{ViewMetadata, ViewVersion};
use crate::{
    Error, Properties, Result, Schema,
    error::{ensure, invalid},
    json::{self, Object},
    properties,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ViewRequirement {
    AssertViewUuid { uuid: String },
}

impl<'de> Deserialize<'de> for ViewRequirement {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        json::deserialize_request(deserializer, |object| {
            let kind: String = object.required("type")?;
            ensure!(kind == "assert-view-uuid", "{kind}: unknown requirement type for a view");
            Ok(Self::AssertViewUuid { uuid: object.required("uuid")? })
        })
    }
}

impl ViewRequirement {
    pub(super) fn check(&self, view: &ViewMetadata) -> Result<()> {
        let Self::AssertViewUuid { uuid } = self;
        if uuid.eq_ignore_ascii_case(&view.uuid) {
            return Ok(());
        }
        Err(Error::Conflict(format!(
            "Requirement failed: view UUID does not match: expected {} != {uuid}",
            view.uuid
        )))
    }
}

/// A schema or version id of -1 means the one that the same change added last.
#[derive(Debug, Clone, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum ViewUpdate {
    AssignUuid { uuid: String },
    UpgradeFormatVersion { format_version: i32 },
    AddSchema { schema: Schema },
    SetLocation { location: String },
    SetProperties { updates: Properties },
    RemoveProperties { removals: Vec<String> },
    AddViewVersion { view_version: ViewVersion },
    SetCurrentViewVersion { view_version_id: i32 },
}

impl<'de> Deserialize<'de> for ViewUpdate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        json::deserialize_request(deserializer, |object| {
            let action: String = object.required("action")?;
            Self::read(&action, object).map_err(|error| error.within(action))
        })
    }
}

impl ViewUpdate {
    fn read(action: &str, object: &mut Object<'_>) -> Result<Self> {
        Ok(match action {
            "assign-uuid" => Self::AssignUuid { uuid: object.required("uuid")? },
            "upgrade-format-version" => {
                Self::UpgradeFormatVersion { format_version: object.required("format-version")? }
            }
            "add-schema" => Self::AddSchema { schema: object.part("schema")? },
            "set-location" => Self::SetLocation { location: object.required("location")? },
            "set-properties" => Self::SetProperties { updates: properties::read_updates(object)? },
            "remove-properties" => {
                Self::RemoveProperties { removals: properties::read_removals(object)? }
            }
            "add-view-version" => {
                Self::AddViewVersion { view_version: object.part("view-version")? }
            }
            "set-current-view-version" => {
                Self::SetCurrentViewVersion { view_version_id: object.required("view-version-id")? }
            }
            _ => return Err(invalid!("unknown update action for a view")),
        })
    }

    /// The update's name in the protocol.
    pub fn action(&self) -> &'static str {
        self.into()
    }
}
