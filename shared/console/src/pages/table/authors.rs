//! Who made a table's schemas and snapshots, and when. History knows that after the metadata forgets.

use serac_core::Paging;
use serac_model::{Address, Difference, Millis};
use serac_protocol::ChangeFilter;

use crate::web::PageRequest;

const MOST_PAGES: usize = 4;
const PAGE_SIZE: i64 = 500;

pub(super) struct Authored {
    pub principal: String,
    pub at: Millis,
    pub difference: Difference,
}

/// Newest first, until `is_enough`. A page does without what cannot be read, as for a mounted table.
pub(super) async fn read(
    request: &PageRequest<'_>,
    table: &Address,
    filter: ChangeFilter,
    is_enough: impl Fn(&[Authored]) -> bool,
) -> Vec<Authored> {
    let (mut found, mut token) = (Vec::new(), Some(String::new()));
    for _ in 0..MOST_PAGES {
        let paging = Paging { token, size: Some(PAGE_SIZE) };
        let Some(Ok(page)) =
            request.offered(request.caller.history(table, None, &filter, &paging).await)
        else {
            break;
        };
        for change in page.changes {
            // An old record has only the id of its snapshot.
            let old = change.snapshot_id.filter(|_| change.differences.is_empty());
            let old = old.map(|snapshot_id| Difference::SnapshotAdded {
                snapshot_id,
                branch: None,
                operation: change.operation,
                added_rows: None,
                deleted_rows: None,
                total_rows: None,
            });
            let is_create = change.action.starts_with("CREATE_TABLE");
            let first = is_create.then_some(Difference::SchemaSet { schema_id: 0 });
            let (principal, at) = (change.principal, change.timestamp_ms);
            let differences = change.differences.into_iter().rev().chain(old).chain(first);
            found.extend(differences.map(|difference| Authored {
                principal: principal.clone(),
                at,
                difference,
            }));
        }
        token = page.next_page_token;
        if token.is_none() || is_enough(&found) {
            break;
        }
    }
    found
}

impl Authored {
    pub fn snapshot(&self) -> Option<i64> {
        match self.difference {
            Difference::SnapshotAdded { snapshot_id, .. } => Some(snapshot_id),
            _ => None,
        }
    }
}
