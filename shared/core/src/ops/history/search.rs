//! Finds one page of changes that pass a filter, in one history or in several merged by time.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::future::try_join_all;
use serac_model::{Change, ChangeKind, Error, Result};
use serac_protocol::ChangeFilter;
use serac_store::{Series, StoreReader};
use serde::de::DeserializeOwned;

use crate::context::ReadContext;
use crate::history::kinds_of;
use crate::ops::paging::Paging;

/// After so many a page ends, even if it is empty.
const MOST_READ: usize = 2_500;
const LATER_READS: usize = 500;
/// An entity's history is in the order of its writes, whose times can be out of order by this much.
pub(super) const CLOCK_SKEW: Duration = Duration::from_secs(300);

pub(super) struct Source<'a, T> {
    series: Series<T>,
    is_wanted: &'a (dyn Fn(&Change) -> bool + Sync),
    /// Just past the last change that was taken. Empty at the start.
    place: String,
    unread: VecDeque<(String, Change)>,
    /// Where the next read starts. `None` if there is no more.
    next: Option<String>,
}

pub(super) struct Search<'a, T> {
    context: &'a ReadContext,
    filter: &'a ChangeFilter,
    sources: Vec<Source<'a, T>>,
}

/// Whether the commits that changed only data could pass the filter.
pub(super) fn needs_writes(filter: &ChangeFilter) -> bool {
    let has = |kind| filter.kinds.contains(&kind);
    filter.kinds.is_empty() || has(ChangeKind::Data) || has(ChangeKind::Maintenance)
}

impl<'a, T: DeserializeOwned + Into<Change>> Source<'a, T> {
    pub fn new(series: Series<T>, is_wanted: &'a (dyn Fn(&Change) -> bool + Sync)) -> Self {
        let (place, unread) = Default::default();
        Self { series, is_wanted, place, unread, next: Some(String::new()) }
    }

    async fn fill(&mut self, store: &StoreReader, count: usize) -> Result<()> {
        while self.unread.is_empty()
            && let Some(after) = self.next.take()
        {
            let after = Some(&*after).filter(|it| !it.is_empty());
            let slice = store.slice(&self.series, after, count).await?;
            let changes = slice.items.into_iter().map(|it| it.value.into());
            (self.unread, self.next) =
                (slice.places.into_iter().zip(changes).collect(), slice.next);
        }
        Ok(())
    }

    fn has_more(&self) -> bool {
        !self.unread.is_empty() || self.next.is_some()
    }
}

impl<'a, T: DeserializeOwned + Into<Change>> Search<'a, T> {
    pub fn new(
        context: &'a ReadContext,
        filter: &'a ChangeFilter,
        sources: Vec<Source<'a, T>>,
    ) -> Self {
        Self { context, filter, sources }
    }

    /// Newest first, with the token of the next page. `listing` names what is searched, realm and all.
    pub async fn page(
        mut self,
        paging: &Paging,
        listing: &str,
    ) -> Result<(Vec<Change>, Option<String>)> {
        let cursor = paging.series_cursor(listing)?;
        if let Some(places) = &cursor.after {
            if places.split(' ').count() != self.sources.len() {
                return Err(Error::illegal("pageToken did not come from this listing"));
            }
            for (source, place) in self.sources.iter_mut().zip(places.split(' ')) {
                (source.place, source.next) = (place.to_owned(), Some(place.to_owned()));
            }
        }
        let (store, mut found) = (self.context.store(), Vec::new());
        // DynamoDB takes days to remove what has expired.
        let (now, retention) = (self.context.now(), self.context.realm().history_retention());
        let oldest = self.filter.since.map_or(now - retention, |since| since.max(now - retention));
        for read in 0..MOST_READ {
            if found.len() == cursor.size {
                break;
            }
            let count = if read == 0 { cursor.size } else { LATER_READS };
            let fills: Vec<_> = self.sources.iter_mut().map(|it| it.fill(&store, count)).collect();
            try_join_all(fills).await?;
            let newest =
                self.sources.iter_mut().max_by_key(|it| it.unread.front().map(|it| it.1.at));
            let Some(source) = newest else { break };
            let Some((place, change)) = source.unread.pop_front() else { break };
            source.place = place;
            if change.at + CLOCK_SKEW < oldest {
                (source.unread, source.next) = Default::default();
            }
            let is_kept = now < change.until.min(change.at + retention);
            if is_kept && (source.is_wanted)(&change) && passes(self.filter, &change) {
                found.push(change);
            }
        }
        let places: Vec<_> = self.sources.iter().map(|it| it.place.as_str()).collect();
        let has_more = self.sources.iter().any(Source::has_more);
        Ok((found, has_more.then(|| cursor.after(places.join(" "))).flatten()))
    }
}

fn passes(filter: &ChangeFilter, change: &Change) -> bool {
    let ChangeFilter { principal, since, until, kinds, .. } = filter;
    principal.as_ref().is_none_or(|name| *name == change.principal)
        && since.is_none_or(|since| since <= change.at)
        && until.is_none_or(|until| change.at <= until)
        && (kinds.is_empty() || kinds_of(change).iter().any(|kind| kinds.contains(kind)))
}
