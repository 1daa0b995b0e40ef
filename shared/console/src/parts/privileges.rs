//! Choosing a privilege.

use askama::Template;
use askama::filters::HtmlSafe;
use serac_model::Kind;
use serac_model::Privilege::{self, *};

const COMMON: [Privilege; 6] = [
    TableReadData,
    TableWriteData,
    TableFullMetadata,
    ViewReadProperties,
    CatalogManageContent,
    CatalogManageAccess,
];

/// The options of a `select`: the usual ones first, then the others by name.
#[derive(Template)]
#[template(path = "parts/privilege_options.html")]
pub struct PrivilegeOptions {
    groups: [(&'static str, Vec<Privilege>); 2],
    chosen: String,
}

impl HtmlSafe for PrivilegeOptions {}

impl PrivilegeOptions {
    /// Those that can be granted on one of `kinds`.
    pub fn on(kinds: &[Kind], chosen: &str) -> Self {
        let fits = |it: &Privilege| kinds.iter().any(|kind| it.grantable_on(*kind));
        let mut others: Vec<_> = Privilege::ALL.iter().copied().filter(fits).collect();
        others.retain(|privilege| !COMMON.contains(privilege));
        others.sort_unstable_by_key(|privilege| privilege.name());
        let common = COMMON.into_iter().filter(fits).collect();
        Self { groups: [("Common", common), ("Others", others)], chosen: chosen.to_owned() }
    }

    fn is_chosen(&self, privilege: &Privilege) -> bool {
        self.chosen == privilege.name()
    }
}
