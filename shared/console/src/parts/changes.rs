//! Who changed what, newest first.

use askama::Template;
use serac_model::{Address, Result};
use serac_protocol::{ChangeRecord, Changes};

use super::{Pager, format};
use crate::web::{Html, PageRequest};

#[derive(Template)]
#[template(path = "parts/changes.html")]
pub struct ChangeList {
    changes: Vec<ChangeRecord>,
    pager: Pager,
    is_of_realm: bool,
}

impl ChangeList {
    const ROWS: i64 = 50;

    pub async fn of_realm(request: &PageRequest<'_>) -> Result<Html> {
        let changes = request.caller.realm_changes(&request.paging(Self::ROWS)).await?;
        Self::render(request, changes, true)
    }

    pub async fn of(request: &PageRequest<'_>, address: &Address) -> Result<Html> {
        let changes = request.caller.history(address, None, &request.paging(Self::ROWS)).await?;
        Self::render(request, changes, false)
    }

    /// Without the qualifiers of Polaris's names, which the detail makes plain.
    fn action(&self, change: &ChangeRecord) -> String {
        let qualifiers = ["_DIRECT", "_WITHOUT_PURGE", "_TO_CATALOG_ROLE", "_FROM_CATALOG_ROLE"];
        let plain = qualifiers.iter().find_map(|it| Some(change.action.split_once(it)?.0));
        format::words(plain.unwrap_or(&change.action))
    }

    fn render(request: &PageRequest<'_>, changes: Changes, is_of_realm: bool) -> Result<Html> {
        let next = changes.next_page_token.map(|token| request.here().with("page", token));
        let pager = Pager::by_token(request, next);
        Html::of(&Self { changes: changes.changes, pager, is_of_realm })
    }
}
