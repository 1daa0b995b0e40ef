//! Who a change is made by.

use serac_model::{Error, Id, Result};

/// Who acts. History and events name it as the author of each change.
#[derive(Debug, Clone)]
pub enum Actor {
    Principal {
        id: Id,
        name: String,
    },
    /// A background job, by name.
    Job(&'static str),
    /// Someone who runs `serac realm` commands with AWS credentials.
    Operator,
}

impl Actor {
    /// No principal's name can start with `system$`.
    pub fn name(&self) -> String {
        match self {
            Self::Principal { name, .. } => name.clone(),
            Self::Job(name) => format!("system${name}"),
            Self::Operator => "system$operator".to_owned(),
        }
    }

    pub fn principal_id(&self) -> Result<Id> {
        match self {
            Self::Principal { id, .. } => Ok(*id),
            _ => Err(Error::internal(format!("{} is not a principal", self.name()))),
        }
    }
}
