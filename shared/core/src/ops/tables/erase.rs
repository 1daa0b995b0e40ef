//! Asks for all that an undo could bring back of a table to be deleted now.
//!
//! For the table that has the name, that is a cleanup with no window, in `jobs/maintenance/`. For each
//! that was dropped under it, it is a purge that is due at once.

use serac_iceberg::TableMetadata;
use serac_model::{
    Address, Dropped, Error, ErrorKind, Job, Kind, MaintenanceStep, Millis, Node, Purge, Result,
    Table, TableMaintenance, Task,
};
use serac_protocol::{Erasure, ErasureStatus};
use serac_store::{Key, Record, Series, Stored};

use super::catalog_properties::check_may_purge;
use super::purge_dropped::obstacle;
use crate::authz::{Caller, Permit, action};
use crate::context::Context;
use crate::maintenance::{Assessment, Hold, Settings, created_at, is_gc_disabled, read_state};
use crate::tables::{Claimant, FileFinder, MetadataFile};

impl Caller {
    /// It changes nothing unless it can erase every table that has or had the name.
    pub async fn erase_table(&self, address: &Address) -> Result<Erasure> {
        self.retrying(|| async {
            let (lookup, permit) = self.permit_on_catalog(address, action::ERASE_TABLE).await?;
            permit.check_native(address)?;
            permit.refuse_if_external("erase a table")?;
            permit.check_unprotected("erase", address)?;
            let live: Option<Stored<Table>> = match lookup.holder_of(address)? {
                Some(Kind::Table) => permit.seen(&Key::at(address))?,
                _ => None,
            };
            let dropped = dropped_as(&permit, address).await?;
            if live.is_none() && dropped.is_empty() {
                return Err(address.missing());
            }
            let mut snapshots_kept = 0;
            if let Some(table) = &live {
                snapshots_kept = check_live(&permit, table).await?;
            }
            let mut creations = Vec::new();
            for each in &dropped {
                creations.push(check_dropped(&permit, each).await?);
            }
            for (each, created) in dropped.iter().zip(creations) {
                erase_dropped(&permit, each, created).await?;
            }
            if let Some(table) = &live {
                erase_live(&permit, table).await?;
            }
            let dropped = dropped.iter().map(|it| it.table.node.id).collect();
            Ok(Erasure { live: live.is_some(), snapshots_kept, dropped })
        })
        .await
    }

    /// How far the erasures under this name have come.
    pub async fn erasure_status(&self, address: &Address) -> Result<ErasureStatus> {
        let (lookup, permit) = self.permit_on_catalog(address, action::ERASE_TABLE).await?;
        let mut status = ErasureStatus { finished: true, failures: Vec::new() };
        if lookup.holder_of(address)? == Some(Kind::Table)
            && let Some(node) = permit.seen(&Key::<Node>::at(address))?
        {
            let state = read_state(&permit, node.id).await?;
            status.finished = state.erase_request <= state.answered;
            let failures =
                state.failures.range(MaintenanceStep::FileCleanup..).map(|it| it.1.clone());
            status.failures.extend(failures.filter(|_| status.finished && state.erase_request > 0));
        }
        let dropped = dropped_as(&permit, address).await?;
        for each in dropped.iter().filter(|it| it.purge.as_ref().is_some_and(|purge| purge.erases))
        {
            let stopped = each.progress().and_then(|it| it.stopped.clone());
            status.finished &= stopped.is_some();
            status.failures.extend(stopped);
        }
        Ok(status)
    }
}

async fn dropped_as(permit: &Permit<Stored<Node>>, name: &Address) -> Result<Vec<Stored<Dropped>>> {
    let names = permit.store().whole_series(&Series::dropped_as(permit.target().id, name)).await?;
    permit.store().get_all(Vec::from_iter(names.iter().map(|it| Key::dropped(it.table)))).await
}

/// Returns how many snapshots it has.
async fn check_live(context: &Context, table: &Stored<Table>) -> Result<u64> {
    let assessment = Assessment {
        table: table.value.clone(),
        file: MetadataFile::<TableMetadata>::current(context, table).await?,
        settings: Settings::read(context, table).await?,
        state: read_state(context, table.node.id).await?,
        now: context.now(),
    };
    match assessment.hold_on(MaintenanceStep::FileCleanup) {
        Some(Hold::Because(why)) => Err(refusal(&table.node, &why)),
        _ => Ok(assessment.metadata().snapshots().count() as u64),
    }
}

/// Returns when it was created, if its metadata says so.
async fn check_dropped(context: &Context, dropped: &Dropped) -> Result<Option<Millis>> {
    check_may_purge(context)?;
    let Table { node, pointer } = &dropped.table;
    let claimant = Claimant::for_purge(context, node);
    let (finder, checksum) = (FileFinder::new(context, pointer), pointer.checksum());
    let properties =
        match finder.metadata::<TableMetadata>(&pointer.metadata_location, checksum.as_ref()).await
        {
            Err(error) if error.kind == ErrorKind::NotFound => Default::default(),
            file => file?.0.metadata.properties().clone(),
        };
    let why = if is_gc_disabled(&properties) {
        Some("the files may be shared, since it sets gc.enabled=false")
    } else if context.realm().shares_files {
        Some("the realm was restored, and its original may still use the files")
    } else if claimant.had_other_owner(&pointer.folders, None).await?
        || dropped.progress().is_none()
            && claimant.reserve_for_purge(&pointer.folders).await?.is_none()
    {
        Some("another table has or had a share in its folders")
    } else if dropped.purge.is_none() {
        obstacle(context, dropped).await?
    } else {
        None
    };
    why.map_or(Ok(created_at(&properties)), |why| {
        Err(refusal(node, &format!("Of the dropped table {}, {why}", node.id)))
    })
}

async fn erase_live(context: &Context, table: &Stored<Table>) -> Result<()> {
    let id = table.node.id;
    let seen = context.store().get(&Key::table_maintenance(id)).await?;
    let mut state = seen.as_ref().map_or_else(|| TableMaintenance::new(id), |it| it.value.clone());
    state.requests += 1;
    state.erase_request = state.requests;
    let mut transaction =
        context.begin_on(Some(table), table, Some(table.revision), &table.node.address)?;
    transaction.insert_or_replace(seen.as_ref(), &state)?;
    transaction.put(&Task::new(context.now(), Job::Maintain { table: id, requested: true }))?;
    context.store().write(transaction).await
}

async fn erase_dropped(
    context: &Context,
    seen: &Stored<Dropped>,
    created: Option<Millis>,
) -> Result<()> {
    if seen.purge.as_ref().is_some_and(|purge| purge.erases) {
        return Ok(());
    }
    let (table, storage) = (&seen.table, context.catalog()?.storage.clone());
    let purge = Some(Purge { storage, progress: seen.progress().cloned(), erases: true });
    let mut dropped = Dropped { until: seen.until.min(context.now()), purge, ..seen.value.clone() };
    dropped.table.pointer.since = table.pointer.since.or(created);
    let task = |due| Task::new(due, Job::FinalizeDrop { table: table.node.id });
    let detail = format!("dropped {}", table.node.address);
    let mut transaction = context.begin_on(Some(table), table, Some(seen.revision), detail)?;
    transaction.replace(seen, &dropped)?;
    if dropped.until < seen.until {
        transaction.delete(task(seen.until).key());
        transaction.put(&task(dropped.until))?;
    }
    context.store().write(transaction).await
}

fn refusal(node: &Node, why: &str) -> Error {
    ErrorKind::CommitConflict.because(format!("Cannot erase {}. {why}", node.address))
}
