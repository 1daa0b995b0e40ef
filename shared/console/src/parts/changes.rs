//! Who changed what, newest first.

use askama::Template;
use serac_model::{Address, Result};
use serac_protocol::{ChangeRecord, Changes};

use super::{Html, Pager, format};
use crate::web::PageRequest;

#[derive(Template)]
#[template(path = "parts/changes.html")]
pub struct ChangeList {
    changes: Vec<ChangeRecord>,
    pager: Pager,
    is_of_realm: bool,
}

impl ChangeList {
    const ROWS: i64 = 50;

    pub async fn of_realm(visit: &PageRequest<'_>) -> Result<Html> {
        Self::render(visit, visit.caller.realm_changes(&visit.paging(Self::ROWS)).await?, true)
    }

    pub async fn of(visit: &PageRequest<'_>, address: &Address) -> Result<Html> {
        let changes = visit.caller.history(address, None, &visit.paging(Self::ROWS)).await?;
        Self::render(visit, changes, false)
    }

    /// Without the qualifiers of Polaris's names, which the detail makes plain.
    fn action(&self, change: &ChangeRecord) -> String {
        let qualifiers = ["_DIRECT", "_WITHOUT_PURGE", "_TO_CATALOG_ROLE", "_FROM_CATALOG_ROLE"];
        let plain = qualifiers.iter().find_map(|it| Some(change.action.split_once(it)?.0));
        format::words(plain.unwrap_or(&change.action))
    }

    fn render(visit: &PageRequest<'_>, changes: Changes, is_of_realm: bool) -> Result<Html> {
        let next = changes.next_page_token.map(|token| visit.here().with("page", token));
        let pager = Pager::by_token(visit, next);
        Html::of(&Self { changes: changes.changes, pager, is_of_realm })
    }
}
