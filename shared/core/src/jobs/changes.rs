//! Turns the table's stream into history and events.

use futures_util::future::try_join3;
use futures_util::{StreamExt, stream};
use serac_model::{Change, ChangedTable, Job, Kind, Result, Task};
use serac_protocol::ChangeRecord;
use serac_store::{EventKind, JournalEntry, StreamEvent};
use serde_json::Value;

use super::event::Event;
use super::job_context::JobContext;
use super::queue::due_now;
use super::signals::may_need_maintenance;
use crate::authz::action::{self, ChangeTopic};

const PARALLEL_RECORDS: usize = 8;

/// Returns how many records from the start were handled, or put in the queue for later.
pub(super) async fn handle_stream(contexts: &[JobContext], records: &[Value]) -> usize {
    let handling: Vec<_> = records.iter().map(|record| handle_or_queue(contexts, record)).collect();
    let outcomes: Vec<bool> = stream::iter(handling).buffered(PARALLEL_RECORDS).collect().await;
    outcomes.into_iter().take_while(|safe| *safe).count()
}

async fn handle_or_queue(contexts: &[JobContext], record: &Value) -> bool {
    let realm = StreamEvent::realm_of(record);
    // Nobody is left to tell about a realm that has been deleted.
    let Some(context) = contexts.iter().find(|it| Some(it.realm().id) == realm) else {
        return true;
    };
    let Err(error) = handle_record(context, record).await else { return true };
    tracing::warn!(realm = context.realm().name, %error, "A stream record was queued for another try");
    let job = Job::Redeliver {
        id: context.new_id(),
        record: StreamEvent::trim_record(record).to_string(),
    };
    context.store().put(&Task::new(context.now(), job)).await.is_ok()
}

pub(super) async fn handle_record(context: &JobContext, record: &Value) -> Result<()> {
    let Some(stream_event) = StreamEvent::read(record)? else { return Ok(()) };
    let (store, write) = (context.store(), stream_event.write());
    let (change, metadata_bytes) = match stream_event.what {
        EventKind::Change(change) => (*change, 0),
        EventKind::Commit(table) => {
            let (node, pointer) = (&table.node, &table.pointer);
            let action = if node.address.kind == Kind::View {
                action::REPLACE_VIEW
            } else {
                action::UPDATE_TABLE
            };
            let change = Change {
                entity: node.id,
                principal: pointer.committer.clone(),
                action: action.name.to_owned(),
                at: pointer.committed,
                detail: node.address.to_string(),
                catalog: Some(node.address.catalog.clone()),
                table: Some(ChangedTable::of(&table, pointer.added.clone())),
                until: pointer.committed + context.realm().history_retention(),
            };
            store.record_commit(stream_event.revision, &change).await?;
            (change, pointer.metadata_bytes)
        }
    };
    let entry = JournalEntry { id: format!("{write}-{}", change.entity), change };
    let event = event_of(context, &entry)?;
    let maintenance = queue_maintenance(context, &entry.change, metadata_bytes);
    try_join3(store.put(&entry), context.publish(&event), maintenance).await.map(drop)
}

fn event_of(context: &JobContext, JournalEntry { id, change }: &JournalEntry) -> Result<Event> {
    let name =
        change.table.as_ref().map_or_else(|| change.detail.clone(), |it| it.address.to_string());
    let subject = match &change.catalog {
        Some(catalog) => format!("{catalog}/{name}"),
        None => name,
    };
    let data = ChangeRecord::from(change.clone());
    Event::new(context.realm(), id.clone(), &change.action, subject, change.at, data)
}

async fn queue_maintenance(
    context: &JobContext,
    change: &Change,
    metadata_bytes: usize,
) -> Result<()> {
    let job = match &change.table {
        Some(ChangedTable { address, .. }) if address.kind == Kind::Table => {
            if !may_need_maintenance(context, address, metadata_bytes).await? {
                return Ok(());
            }
            Job::CheckMaintenance { table: change.entity }
        }
        None if ChangeTopic::of(change) == ChangeTopic::Policies => {
            Job::FanOutPolicy { entity: change.entity, after: None }
        }
        _ => return Ok(()),
    };
    context.store().put(&due_now(context, job)).await
}
