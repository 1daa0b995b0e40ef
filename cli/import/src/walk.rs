//! Goes through a source in parallel, with only a few pages of it in memory.

use std::collections::VecDeque;

use anyhow::{Context, Result};
use futures_util::future::Either;
use futures_util::stream::{FuturesUnordered, StreamExt};
use serac_model::Kind;

use super::Import;
use super::sources::{ListRequest, Page, Source, SourceEntry};

const PARALLEL_LISTINGS: usize = 4;

/// Visits each entry that the filter selects. Only a failure to list the top level ends the walk.
pub(super) async fn walk(
    import: &Import,
    source: &impl Source,
    visit: impl AsyncFn(SourceEntry),
    unlisted: impl Fn(ListRequest, anyhow::Error),
) -> Result<()> {
    let list = async |listing: ListRequest| {
        let page = source.list(&listing).await;
        Some((listing, page))
    };
    let visit = async |entry| {
        visit(entry).await;
        None
    };
    let mut listings =
        vec![ListRequest { namespace: Vec::new(), kind: Kind::Namespace, token: None }];
    let (mut entries, mut running, mut listing_now) = (VecDeque::new(), FuturesUnordered::new(), 0);
    loop {
        while running.len() < import.concurrency {
            // Nothing more is listed while entries wait, which is what bounds the memory.
            if let Some(entry) = entries.pop_front() {
                running.push(Either::Left(visit(entry)));
            } else if let Some(listing) = listings.pop_if(|_| listing_now < PARALLEL_LISTINGS) {
                listing_now += 1;
                running.push(Either::Right(list(listing)));
            } else {
                break;
            }
        }
        let Some(finished) = running.next().await else { return Ok(()) };
        let Some((listing, page)) = finished else { continue };
        listing_now -= 1;
        let Page { entries: found, next } = match page {
            Err(error) if !listing.namespace.is_empty() => {
                unlisted(listing, error);
                continue;
            }
            page => page.context("cannot list the source")?,
        };
        if let Some(next) = next.filter(|it| !it.is_empty() && Some(it) != listing.token.as_ref()) {
            listings.push(ListRequest { token: Some(next), ..listing });
        }
        for entry in found {
            if entry.kind == Kind::Namespace && import.filter.may_select_within(&entry.path) {
                let within =
                    |kind| ListRequest { namespace: entry.path.clone(), kind, token: None };
                listings.extend(source.listed_kinds().into_iter().map(within));
            }
            if import.filter.selects(&entry.path) {
                entries.push_back(entry);
            }
        }
    }
}
