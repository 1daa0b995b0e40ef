//! The items that hold a realm's facts, and how they refer to each other.

use serac_model::{
    Binding, Catalog, CatalogRole, ClaimSpace, Dropped, Error, GenericTable, HolderRole, Id, Kind,
    Location, Namespace, Node, Person, Policy, Principal, PrincipalRole, Result, SemanticModel,
    Stub, Table,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::dynamodb::Item;
use crate::item::{decode, encode};
use crate::key::RawKey;
use crate::{Record, Stored};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Source {
    Principal(Principal),
    Person(Person),
    PrincipalRole(PrincipalRole),
    CatalogRole(CatalogRole),
    Binding(Binding),
    Catalog(Box<Catalog>),
    Namespace(Namespace),
    Table(Box<Table>),
    GenericTable(GenericTable),
    Policy(Policy),
    SemanticModel(SemanticModel),
    Stub(Stub),
    /// A dropped table or view. It has no id, place or parent in the inventory.
    Dropped(Box<Dropped>),
}

/// Runs `$body` on the record, whatever its type.
macro_rules! with_record {
    ($source:expr, |$it:ident| $body:expr) => {
        match $source {
            Source::Principal($it) => $body,
            Source::Person($it) => $body,
            Source::PrincipalRole($it) => $body,
            Source::CatalogRole($it) => $body,
            Source::Binding($it) => $body,
            Source::Namespace($it) => $body,
            Source::GenericTable($it) => $body,
            Source::Policy($it) => $body,
            Source::SemanticModel($it) => $body,
            Source::Stub($it) => $body,
            Source::Catalog(boxed) => {
                let $it = &**boxed;
                $body
            }
            Source::Dropped(boxed) => {
                let $it = &**boxed;
                $body
            }
            Source::Table(boxed) => {
                let $it = &**boxed;
                $body
            }
        }
    };
}

impl Source {
    pub fn read(key: &RawKey, item: &Value) -> Result<Stored<Self>> {
        let value = match key.kind() {
            "principal" => Self::Principal(decode(item)?.value),
            "person" => Self::Person(decode(item)?.value),
            "principal-role" => Self::PrincipalRole(decode(item)?.value),
            "catalog-role" => Self::CatalogRole(decode(item)?.value),
            "binding" => Self::Binding(decode(item)?.value),
            "dropped" => Self::Dropped(decode(item)?.value),
            _ if item.get("stub_in").is_some() => Self::Stub(decode(item)?.value),
            _ => match decode::<Node>(item)?.address.kind {
                Kind::Catalog => Self::Catalog(decode(item)?.value),
                Kind::Namespace => Self::Namespace(decode(item)?.value),
                Kind::Table | Kind::View => Self::Table(decode(item)?.value),
                Kind::GenericTable => Self::GenericTable(decode(item)?.value),
                Kind::Policy => Self::Policy(decode(item)?.value),
                Kind::SemanticModel => Self::SemanticModel(decode(item)?.value),
            },
        };
        if with_record!(&value, |it| it.key().raw) != *key {
            return Err(Error::internal(format!("The key of {} is another's", value.label())));
        }
        Ok(Stored { value, revision: decode::<serde::de::IgnoredAny>(item)?.revision })
    }

    pub fn encode(&self) -> Result<Item> {
        with_record!(self, |it| encode(it))
    }

    pub fn node(&self) -> Option<&Node> {
        match self {
            Self::Catalog(it) => Some(&it.node),
            Self::Namespace(it) => Some(&it.node),
            Self::Table(it) => Some(&it.node),
            Self::GenericTable(it) => Some(&it.node),
            Self::Policy(it) => Some(&it.node),
            Self::SemanticModel(it) => Some(&it.node),
            Self::Stub(it) => Some(&it.node),
            _ => None,
        }
    }

    pub fn dropped_node(&self) -> Option<&Node> {
        if let Self::Dropped(it) = self { Some(&it.table.node) } else { None }
    }

    /// A table or view, live or dropped.
    pub fn table(&self) -> Option<&Table> {
        match self {
            Self::Table(it) => Some(it),
            Self::Dropped(it) => Some(&it.table),
            _ => None,
        }
    }

    pub fn id(&self) -> Option<Id> {
        match self {
            Self::Principal(it) => Some(it.id),
            Self::Person(it) => Some(it.id),
            Self::PrincipalRole(it) => Some(it.id),
            Self::CatalogRole(it) => Some(it.id),
            _ => self.node().map(|node| node.id),
        }
    }

    /// The catalog or namespace that this lies in.
    pub fn parent(&self) -> Option<Id> {
        match self {
            Self::CatalogRole(it) => Some(it.catalog_id),
            Self::Catalog(_) => None,
            _ => self.node().map(|node| node.parent),
        }
    }

    pub fn label(&self) -> String {
        match (self, self.node()) {
            (Self::Principal(it), _) => format!("principal {}", it.name),
            (Self::Person(it), _) => it.name(),
            (Self::PrincipalRole(it), _) => format!("principal role {}", it.name),
            (Self::CatalogRole(it), _) => format!("catalog role {}.{}", it.catalog, it.name),
            (Self::Binding(it), _) => {
                format!("the binding of principal role {} in {}", it.principal_role, it.catalog)
            }
            (Self::Dropped(it), _) => format!("dropped {}", label(&it.table.node.address)),
            (_, node) => node.map(|node| label(&node.address)).unwrap_or_default(),
        }
    }

    pub fn folders(&self) -> Vec<(ClaimSpace, HolderRole, Location)> {
        let (space, role) = match self {
            Self::Catalog(_) => (ClaimSpace::Catalogs, HolderRole::Exclusive),
            Self::Namespace(Namespace { node, mount: None, .. }) => {
                (ClaimSpace::Content, HolderRole::Container { parent: node.parent })
            }
            _ => (ClaimSpace::Content, HolderRole::Exclusive),
        };
        let folders = match self {
            Self::Catalog(it) => Location::outermost(it.storage.allowed().unwrap_or_default()),
            Self::Namespace(Namespace { mount: Some(mount), .. }) => mount.folders.clone(),
            Self::Namespace(it) => vec![it.location.clone()],
            Self::Table(it) => it.pointer.folders.clone(),
            Self::GenericTable(it) => it.folders.clone(),
            _ => Vec::new(),
        };
        folders.into_iter().map(|folder| (space, role, folder)).collect()
    }

    /// Whether this is a mount under adoption, whose folders already hold native tables.
    pub fn is_being_adopted(&self) -> bool {
        matches!(self, Self::Namespace(Namespace { mount: Some(it), .. }) if it.adoption.is_some())
    }

    pub fn is_being_deleted(&self) -> bool {
        match self {
            Self::PrincipalRole(it) => it.deleting,
            Self::CatalogRole(it) => it.deleting,
            Self::Policy(it) => it.deleting,
            _ => false,
        }
    }

    /// The ids of the roles and policies that this names, and of a binding's two ends.
    pub fn edges(&self) -> Vec<Id> {
        match (self, self.node().or(self.dropped_node())) {
            (Self::Principal(it), _) => it.roles.keys().copied().collect(),
            (Self::Binding(it), _) => {
                [it.principal_role, it.catalog_id].iter().chain(&it.roles).copied().collect()
            }
            (_, Some(Node { grants, policies, .. })) => {
                grants.keys().copied().chain(policies.values().map(|it| it.policy)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// This without its edges to the ids that are `gone`, unless that leaves nothing of it.
    pub fn without(mut self, gone: &[Id]) -> Option<Self> {
        let node = match &mut self {
            Self::Principal(it) => {
                it.roles.retain(|role, _| !gone.contains(role));
                return Some(self);
            }
            Self::Binding(it) => {
                it.roles.retain(|role| !gone.contains(role));
                let loose = gone.contains(&it.principal_role) || gone.contains(&it.catalog_id);
                return (!loose && !it.roles.is_empty()).then_some(self);
            }
            Self::Person(_) | Self::PrincipalRole(_) | Self::CatalogRole(_) => return Some(self),
            Self::Catalog(it) => &mut it.node,
            Self::Namespace(it) => &mut it.node,
            Self::Table(it) => &mut it.node,
            Self::GenericTable(it) => &mut it.node,
            Self::Policy(it) => &mut it.node,
            Self::SemanticModel(it) => &mut it.node,
            Self::Stub(it) => &mut it.node,
            Self::Dropped(it) => &mut it.table.node,
        };
        node.grants.retain(|role, _| !gone.contains(role));
        node.policies.retain(|_, attachment| !gone.contains(&attachment.policy));
        Some(self)
    }

    /// Whether the same items are derived from both. An ordinary commit changes none of them.
    pub fn derives_as(&self, other: &Self) -> bool {
        let sign_ins = |source: &Self| match source {
            Self::Principal(it) => Some((it.client_id.clone(), it.iam_roles.clone())),
            _ => None,
        };
        let is_stub = |it: &Self| matches!(it, Self::Stub(_));
        let shape =
            |it: &Self| (is_stub(it), it.id(), it.parent(), it.edges(), it.folders(), sign_ins(it));
        shape(self) == shape(other)
    }
}

pub(crate) fn label(address: &serac_model::Address) -> String {
    let name = [std::slice::from_ref(&address.catalog), &address.path].concat().join(".");
    format!("{} {name}", address.kind)
}
