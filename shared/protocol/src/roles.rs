//! Principal roles, which group principals, and catalog roles, which hold grants.

use serac_model::{CatalogRole, PrincipalRole};
use serde::{Deserialize, Serialize};

use crate::{EntityInfo, Named};

/// The body that creates a principal role, with a [`NewPrincipalRole`], or assigns one, with a
/// [`Reference`](crate::Reference).
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PrincipalRoleRequest<T> {
    pub principal_role: T,
}

/// The body that creates a catalog role, with a [`Named`], or assigns one, with a
/// [`Reference`](crate::Reference).
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CatalogRoleRequest<T> {
    pub catalog_role: T,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NewPrincipalRole {
    #[serde(flatten)]
    pub named: Named,
    /// An identity provider, and not this API, decides who holds it.
    #[serde(default)]
    pub federated: bool,
}

/// A role of either kind as the management API shows it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RoleInfo {
    #[serde(flatten)]
    pub entity: EntityInfo,
    /// Only a principal role has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub federated: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RoleList<T = RoleInfo> {
    pub roles: Vec<T>,
}

impl From<&PrincipalRole> for RoleInfo {
    fn from(role: &PrincipalRole) -> Self {
        let entity = EntityInfo::new(&role.name, &role.properties, role.version);
        Self { entity, federated: Some(role.federated) }
    }
}

impl From<&CatalogRole> for RoleInfo {
    fn from(role: &CatalogRole) -> Self {
        let entity = EntityInfo::new(&role.name, &role.properties, role.version);
        Self { entity, federated: None }
    }
}
