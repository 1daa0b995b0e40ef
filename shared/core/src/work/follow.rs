//! Turns the table's stream into history and events.

use futures_util::future::try_join3;
use futures_util::{StreamExt, stream};
use serac_model::{Change, ChangedTable, Job, Kind, Result, Task};
use serac_protocol::ChangeRecord;
use serac_store::{EventKind, JournalEntry, StreamEvent};
use serde_json::Value;

use super::{Event, review};
use crate::gate::Steward;
use crate::gate::action::{REPLACE_VIEW, UPDATE_TABLE};

const PARALLEL_RECORDS: usize = 8;

/// Returns how many records from the start were handled, or put in the queue for later.
pub(crate) async fn handle_stream(stewards: &[Steward<'_>], records: &[Value]) -> usize {
    let handling: Vec<_> = records.iter().map(|record| handle_or_queue(stewards, record)).collect();
    let outcomes: Vec<bool> = stream::iter(handling).buffered(PARALLEL_RECORDS).collect().await;
    outcomes.into_iter().take_while(|safe| *safe).count()
}

async fn handle_or_queue(stewards: &[Steward<'_>], record: &Value) -> bool {
    let realm = StreamEvent::realm_of(record);
    // Nobody is left to tell about a realm that has been deleted.
    let Some(steward) = stewards.iter().find(|it| Some(it.realm().id) == realm) else {
        return true;
    };
    let Err(error) = handle(steward, record).await else { return true };
    tracing::warn!(realm = steward.realm().name, %error, "A stream record was queued for another try");
    let job = Job::Redeliver {
        id: steward.new_id(),
        record: StreamEvent::trim_record(record).to_string(),
    };
    steward.store().put(&Task::new(steward.now(), job)).await.is_ok()
}

pub(super) async fn handle(steward: &Steward<'_>, record: &Value) -> Result<()> {
    let Some(happening) = StreamEvent::read(record)? else { return Ok(()) };
    let (store, write) = (steward.store(), happening.write());
    let (change, metadata_bytes) = match happening.what {
        EventKind::Change(change) => (*change, 0),
        EventKind::Commit(table) => {
            let (node, pointer) = (&table.node, &table.pointer);
            let action = if node.address.kind == Kind::View { REPLACE_VIEW } else { UPDATE_TABLE };
            let note = ChangedTable::of(&table, pointer.added.clone());
            let change =
                steward.change(&pointer.committer, action.name, pointer.committed, note, node.id);
            store.record_commit(happening.revision, &change).await?;
            (change, pointer.metadata_bytes)
        }
    };
    let entry = JournalEntry { id: format!("{write}-{}", change.entity), change };
    let event = event_of(steward, &entry)?;
    let upkeep = plan_upkeep(steward, &entry.change, metadata_bytes);
    try_join3(store.put(&entry), steward.publish(&event), upkeep).await.map(drop)
}

fn event_of(steward: &Steward<'_>, JournalEntry { id, change }: &JournalEntry) -> Result<Event> {
    let name =
        change.table.as_ref().map_or_else(|| change.detail.clone(), |it| it.address.to_string());
    let subject = match &change.catalog {
        Some(catalog) => format!("{catalog}/{name}"),
        None => name,
    };
    let data = ChangeRecord::from(change.clone());
    Event::new(steward.realm(), id.clone(), &change.action, subject, change.at, data)
}

async fn plan_upkeep(steward: &Steward<'_>, change: &Change, metadata_bytes: usize) -> Result<()> {
    let job = match &change.table {
        Some(ChangedTable { address, .. }) if address.kind == Kind::Table => {
            if !review::is_called_for(steward, address, metadata_bytes).await? {
                return Ok(());
            }
            Job::CheckMaintenance { table: change.entity }
        }
        None if change.action.contains("POLICY") => {
            Job::FanOutPolicy { entity: change.entity, after: None }
        }
        _ => return Ok(()),
    };
    steward.store().put(&super::sweep::soon(steward, job)).await
}
