//! Asks for the purge of a table that was dropped without one.

use serac_model::{Change, Dropped, ErrorKind, Kind, Purge, Result};
use serac_protocol::DroppedObject;
use serac_store::{Keys, Series};

use super::catalog_properties::check_may_purge;
use super::list_dropped::dropped_object;
use crate::authz::{Caller, DroppedRef, action};
use crate::context::Context;
use crate::history::Step;

const CHANGES_PER_READ: usize = 10;

impl Caller {
    /// Schedules the purge for the end of the time in which the drop can be undone.
    pub async fn purge_dropped(&self, which: &DroppedRef) -> Result<DroppedObject> {
        self.retrying(|| async {
            let (_, target) = self.find_dropped(which, &[], Keys::default()).await?;
            let permit = target.permit(action::PURGE_DROPPED_TABLE).await?;
            permit.refuse_if_external("purge a table")?;
            check_may_purge(&permit)?;
            let seen = permit.target();
            if seen.purge.is_some() {
                return Ok(dropped_object(seen, self.realm()));
            }
            let address = &seen.table.node.address;
            permit.check_unprotected("purge", address)?;
            let is_late = seen.until <= permit.now();
            let late = is_late.then_some("the time in which it could be brought back has passed");
            if let Some(obstacle) = late.or(obstacle(&permit, seen).await?) {
                let message = format!("Cannot purge {address}: {obstacle}");
                return Err(ErrorKind::CommitConflict.because(message));
            }

            // The drop has queued the task that ends it, and that task now finds the purge.
            let purge =
                Purge { storage: permit.catalog()?.storage.clone(), progress: None, erases: false };
            let dropped = Dropped { purge: Some(purge), ..seen.value.clone() };
            let mut transaction =
                permit.begin_on(Some(&seen.table), &seen.table, Some(seen.revision), address)?;
            transaction.replace(seen, &dropped)?;
            permit.store().write(transaction).await?;
            Ok(dropped_object(&dropped, self.realm()))
        })
        .await
    }
}

/// One command can purge all that a catalog has dropped, so it spares any table whose files another
/// catalog may be using.
pub(super) async fn obstacle(context: &Context, dropped: &Dropped) -> Result<Option<&'static str>> {
    Ok(if dropped.table.node.address.kind == Kind::View {
        Some("it is a view")
    } else if dropped.table.pointer.imported.is_some() {
        Some("it was imported, so its source may use its files. Undrop it, and drop it with purge")
    } else if dropped.table.pointer.registered.is_some() {
        Some(
            "it was registered, so another catalog may use its files. Undrop it, and drop it with \
             purge",
        )
    } else if !history_ends_in_drop(context, dropped).await? {
        Some(
            "it was unregistered, or its drop is no longer in history, so another catalog may use \
             its files. Undrop it, and drop it with purge",
        )
    } else {
        None
    })
}

/// Only history tells a drop from an unregister.
async fn history_ends_in_drop(context: &Context, dropped: &Dropped) -> Result<bool> {
    let (history, mut after) = (Series::history_without_writes(dropped.table.node.id), None);
    loop {
        let changes = context.store().slice(&history, after.as_deref(), CHANGES_PER_READ).await?;
        let last = changes.items.iter().find(|it| Step::of(it).is_some());
        if last.is_some() || changes.next.is_none() {
            let is_drop = |it: &Change| Step::of(it) == Some(Step::Drop);
            return Ok(
                last.is_some_and(|it| is_drop(it) && it.action != action::UNREGISTER_TABLE.name)
            );
        }
        after = changes.next;
    }
}
