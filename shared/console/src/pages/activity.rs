//! The realm's journal.

use serac_model::Result;

use crate::parts::{ChangeList, Head, Page, Section};
use crate::web::PageRequest;

pub async fn show(request: &PageRequest<'_>) -> Result<Page> {
    let head = Head::section(Section::Activity, "").about("Who changed what in this realm.");
    Ok(head.page(ChangeList::of(request, None).await))
}
