//! Serac's web console: pages rendered on the server, from the operations that the API calls.
//!
//! `pages/` has a module per page, and `templates/` its HTML. `web/` is what every page goes
//! through: the session, the checks on a form, and the headers. `parts/` has what pages are put
//! together from, and `metadata/` reads a table's file for display.
//!
//! Every page lies directly below `/console/` and takes names in its query, so links between
//! pages are relative and hold under any stage. A form posts to its own page.

mod metadata;
mod pages;
mod parts;
mod web;

use http::Method;
use serac_api::{Base, Route};

use crate::pages::{
    account, activity, browse, catalog_roles, catalogs, dropped, new_catalog, principal_roles,
    principals, records, settings, sign_in, table, view,
};
use crate::web::{PageRoute, assets};

/// A page's routes: its path, what shows it, and what takes its forms.
macro_rules! screen {
    ($path:literal, $show:path $(, $act:path)?) => {
        PageRoute::new(concat!("/console/", $path), |visit| Box::pin($show(visit)))
            $(.with_forms(|visit| Box::pin($act(visit))))?
    };
}

#[rustfmt::skip]
pub fn routes() -> Vec<Route> {
    let screens = [
        screen!("catalogs", catalogs::show),
        screen!("new-catalog", new_catalog::show, new_catalog::act),
        screen!("browse", browse::show),
        screen!("table", table::show, table::act),
        screen!("view", view::show),
        screen!("generic-table", records::generic_table),
        screen!("policy", records::policy),
        screen!("dropped", dropped::show, dropped::act),
        screen!("settings", settings::show, settings::act),
        screen!("catalog-roles", catalog_roles::list, catalog_roles::create),
        screen!("catalog-role", catalog_roles::show, catalog_roles::act),
        screen!("principals", principals::list, principals::create),
        screen!("principal", principals::show, principals::act),
        screen!("principal-roles", principal_roles::list, principal_roles::create),
        screen!("principal-role", principal_roles::show, principal_roles::act),
        screen!("activity", activity::show),
        screen!("account", account::show, account::act),
        screen!("{*unknown}", pages::unknown),
    ];
    let root = Base::Root;
    let others = [
        root.open(Method::GET, "/console", web::enter),
        root.open(Method::GET, "/console/assets/{file}", assets::get_asset),
        root.open(Method::GET, "/console/sign-in", sign_in::show_sign_in),
        root.open(Method::POST, "/console/sign-in", sign_in::sign_in),
        root.open(Method::GET, "/console/provider", sign_in::go_to_provider),
        root.open(Method::GET, "/console/callback", sign_in::return_from_provider),
        root.open(Method::POST, "/console/sign-out", sign_in::sign_out),
        root.open(Method::POST, "/console/theme", web::choose_theme),
    ];
    screens.into_iter().flat_map(PageRoute::routes).chain(others).collect()
}
