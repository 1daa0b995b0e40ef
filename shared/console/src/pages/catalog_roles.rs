//! Catalog roles and their grants.

use askama::Template;
use futures_util::future::join3;
use serac_core::DroppedRef;
use serac_model::{Address, CATALOG_ADMIN, Error, Kind, Result};
use serac_protocol::{DroppedSecurable, Grant, RoleGrants, Securable, parse_privilege};

use super::members::{Directory, DirectoryRow, Input, Member, Members};
use crate::parts::{Filter, Head, Page, PrivilegeOptions, Section, Window, format};
use crate::web::{Done, FormResult, Link, PageRequest};

const KIND: (&str, &str) = ("Catalog role", "key");
const SECURABLES: [Kind; 5] =
    [Kind::Catalog, Kind::Namespace, Kind::Table, Kind::View, Kind::Policy];

#[derive(Template)]
#[template(path = "catalog_role.html")]
struct Details<'a> {
    request: &'a PageRequest<'a>,
    filter: Filter,
    grants: Window<(Address, Grant, Option<DroppedSecurable>)>,
    privileges: PrivilegeOptions,
    holders: Members<'a>,
    can_delete: bool,
}

pub async fn list(request: &PageRequest<'_>) -> Result<Page> {
    let catalog = request.catalog()?;
    let entries =
        request.caller.list_catalog_roles(catalog).await?.into_iter().map(|it| DirectoryRow {
            link: Link::catalog_role(catalog, &it.name),
            note: if it.name == CATALOG_ADMIN { "Administers the catalog" } else { "" }.into(),
            name: it.name,
            version: it.version,
        });
    Head::section(Section::CatalogRoles, catalog)
        .about("A catalog role holds grants in this catalog. Principal roles hold catalog roles.")
        .with(&Directory::new(request, KIND, None, entries))
}

pub async fn create(request: &PageRequest<'_>) -> Result<FormResult> {
    let role =
        request.caller.create_catalog_role(request.catalog()?, &super::named(request)).await?;
    Ok(FormResult::Go(Link::catalog_role(&role.catalog, &role.name), Done::Created))
}

pub async fn show(request: &PageRequest<'_>) -> Result<Page> {
    let (caller, catalog, name) = (&request.caller, request.catalog()?, request.required("name")?);
    let (grants, holders, all) = join3(
        caller.list_grants(catalog, name),
        caller.list_holders_of_catalog_role(catalog, name),
        caller.list_principal_roles(),
    )
    .await;
    let filter = Filter::new(request, "Filter grants");
    let RoleGrants { grants, dropped_grants } = grants?;
    let dropped = dropped_grants.into_iter().map(|it| (it.grant, Some(it.dropped)));
    let grants = grants.into_iter().map(|grant| (grant, None)).chain(dropped);
    let grants = grants.map(|(grant, dropped)| (grant.on.address_in(catalog), grant, dropped));
    let grants = grants.filter(|(on, grant, dropped)| {
        filter.passes(&format!("{on} {} {}", grant.privilege, dropped.map_or("", |_| "dropped")))
    });
    let holders = holders.map(|all| {
        Window::sized(request, "holders", 50, all)
            .map(|it| Member::named(it.name, Link::principal_role))
    });
    let suggestions = all.into_iter().flatten().map(|it| it.name);
    let head = Head::section(Section::CatalogRoles, catalog).below(catalog, name);
    head.kind(KIND.0, KIND.1).with(&Details {
        request,
        grants: Window::of(request, grants),
        filter,
        privileges: PrivilegeOptions::on(&SECURABLES, request.field("privilege")),
        holders: Members {
            request,
            title: "Held by",
            icon: "role",
            if_none: "No principal role holds it, so its grants reach nobody.",
            actions: ["bind", "unbind"],
            inputs: vec![Input::new("holder", "Principal role", suggestions)],
            members: request.shown(holders),
        },
        can_delete: name != CATALOG_ADMIN,
    })
}

pub async fn act(request: &PageRequest<'_>) -> Result<FormResult> {
    let (caller, catalog, name) = (&request.caller, request.catalog()?, request.required("name")?);
    let holder = request.field("holder");
    let done = match request.action() {
        "grant" => {
            caller.add_grant(catalog, name, &typed_grant(request)?).await.and(Ok(Done::Granted))
        }
        "revoke" => {
            let grant = serde_json::from_str(request.field("grant"));
            let grant = grant.map_err(|_| Error::illegal("The form names no grant"))?;
            caller.revoke_grant(catalog, name, &grant).await.and(Ok(Done::Revoked))
        }
        "revoke-dropped" => {
            let id =
                request.field("id").parse().map_err(|_| Error::illegal("The form names no id"))?;
            let which = DroppedRef::Id { catalog: catalog.to_owned(), id };
            let privilege = parse_privilege(request.field("revoked"))?;
            caller.revoke_dropped(&which, name, Some(privilege)).await.and(Ok(Done::Revoked))
        }
        "bind" => caller.assign_catalog_role(holder, catalog, name).await.and(Ok(Done::Granted)),
        "unbind" => caller.revoke_catalog_role(holder, catalog, name).await.and(Ok(Done::Revoked)),
        "delete" => {
            caller.delete_catalog_role(catalog, name).await?;
            return Ok(FormResult::Go(Section::CatalogRoles.link(catalog), Done::Deleted));
        }
        _ => Err(request.unknown_action()),
    };
    Ok(request.done(done?))
}

fn typed_grant(request: &PageRequest<'_>) -> Result<Grant> {
    let kind = SECURABLES.into_iter().find(|kind| kind.noun() == request.field("kind"));
    let kind = kind.ok_or_else(|| Error::illegal("Choose what the grant is on"))?;
    let privilege = parse_privilege(request.field("privilege"))?;
    let path = match request.field("path").trim() {
        "" if kind == Kind::Catalog => return Ok(Grant { on: Securable::Catalog, privilege }),
        _ => super::typed_path(request, "path")?,
    };
    if kind == Kind::Catalog {
        // Someone who typed a name did not mean all of the catalog.
        return Err(Error::illegal("A grant on the catalog takes no name"));
    }
    if kind != Kind::Namespace && path.len() < 2 {
        return Err(Error::illegal("Write the name with its namespace, as sales.orders"));
    }
    let address = Address { kind, catalog: request.catalog()?.to_owned(), path };
    Ok(Grant { on: Securable::at(&address), privilege })
}

impl Details<'_> {
    fn as_field(&self, grant: &Grant) -> String {
        serde_json::json!(grant).to_string()
    }
}
