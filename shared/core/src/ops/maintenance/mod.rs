//! Turns maintenance on and off, starts a run, and undoes one. `health` shows what it does.

mod health;

use serac_model::{
    Address, Error, Job, MaintenanceSwitch, Node, Result, Table, TableMaintenance, Task,
};
use serac_protocol::{
    EnableMaintenance, MaintenanceSettings, MaintenanceUndone, MaintenanceWork, RunStatus,
    UndoMaintenance,
};
use serac_store::{Key, Stored};

use crate::authz::{Caller, Permit, action};
use crate::maintenance::{
    DEFAULT_SWITCH, MILLIS_PER_DAY, Settings, Undo, read_state, update_state,
};
use crate::tables::as_commit_failure;

const MOST_KEEP_DAYS: f64 = 36_500.0;

impl Caller {
    /// Turns maintenance on for a table, or for the tables in a catalog or namespace.
    pub async fn enable_maintenance(
        &self,
        address: &Address,
        request: &EnableMaintenance,
    ) -> Result<MaintenanceSettings> {
        let EnableMaintenance { keep_days, keep_snapshots, only_catalog } = *request;
        if keep_days.is_some_and(|days| !(0.0..=MOST_KEEP_DAYS).contains(&days)) {
            return Err(Error::illegal(format!("keep-days must be from 0 to {MOST_KEEP_DAYS}")));
        }
        if keep_snapshots == Some(0) {
            return Err(Error::illegal("keep-snapshots must be at least 1"));
        }
        let others: &[_] = if only_catalog { &[action::CONFIRM_ONLY_CATALOG] } else { &[] };
        self.retrying(|| async {
            let target = self.find::<Node>(address).await?;
            let permit = target.permit_all(action::ENABLE_MAINTENANCE, others).await?;
            permit.refuse_if_external("maintain tables")?;
            let mut switch = next_switch(&permit, true)?;
            switch.keep_ms =
                keep_days.map_or(switch.keep_ms, |it| (it * MILLIS_PER_DAY).round() as i64);
            switch.keep_snapshots = keep_snapshots.unwrap_or(switch.keep_snapshots);
            switch.only_catalog = only_catalog.then_some(switch.since).or(switch.only_catalog);
            let detail = format!(
                "{address}, keeping {} days and at least {} snapshots{}",
                switch.keep_ms as f64 / MILLIS_PER_DAY,
                switch.keep_snapshots,
                if only_catalog { ", as the only catalog of its tables" } else { "" }
            );
            set_switch(&permit, switch, detail).await
        })
        .await
    }

    /// Nothing more is expired, rewritten or deleted there, except where it is enabled further down.
    pub async fn disable_maintenance(&self, address: &Address) -> Result<MaintenanceSettings> {
        self.retrying(|| async {
            let permit =
                self.find::<Node>(address).await?.permit(action::DISABLE_MAINTENANCE).await?;
            set_switch(&permit, next_switch(&permit, false)?, address.to_string()).await
        })
        .await
    }

    /// Queues a run that does all that is due, without waiting for any interval.
    pub async fn request_maintenance(&self, address: &Address) -> Result<RunStatus> {
        let permit = self.find::<Table>(address).await?.permit(action::REQUEST_MAINTENANCE).await?;
        if !Settings::of_switch(&permit, address)?.switch.on {
            return Err(Error::bad_request(format!(
                "Maintenance is off for {address}. Turn it on first: serac maintenance enable NAME"
            )));
        }
        let table = permit.target().node.id;
        let count = |state: &mut TableMaintenance| {
            state.requests += 1;
            Ok(())
        };
        let state = update_state(&permit, table, count).await?;
        permit
            .store()
            .put(&Task::new(permit.now(), Job::Maintain { table, requested: true }))
            .await?;
        Ok(run_status(&state))
    }

    pub async fn maintenance_run(&self, address: &Address) -> Result<RunStatus> {
        let permit = self.find::<Table>(address).await?.permit(action::GET_MAINTENANCE).await?;
        Ok(run_status(&read_state(&permit, permit.target().node.id).await?))
    }

    /// Brings back the snapshots that maintenance has expired, and pauses the table's expiry.
    pub async fn undo_maintenance(
        &self,
        address: &Address,
        request: &UndoMaintenance,
    ) -> Result<MaintenanceUndone> {
        let permit =
            || async { self.find::<Table>(address).await?.permit(action::UNDO_MAINTENANCE).await };
        let first = permit().await?;
        let undo = Undo::prepare(&first, first.target(), request.since_ms).await?;
        let commit = self.retrying(|| async {
            let permit = permit().await?;
            undo.commit(&permit, permit.target(), permit.writer()).await
        });
        commit.await.map_err(as_commit_failure)
    }

    /// Ends the pause that an undo began.
    pub async fn resume_maintenance(&self, address: &Address) -> Result<()> {
        self.retrying(|| async {
            let permit =
                self.find::<Table>(address).await?.permit(action::RESUME_MAINTENANCE).await?;
            let table = permit.target();
            let seen = permit.store().get(&Key::table_maintenance(table.node.id)).await?;
            let Some(seen) = seen.filter(|it| it.expiry_paused.is_some()) else { return Ok(()) };
            let mut transaction = permit.begin_at(&table.node, Some(table.revision), address)?;
            transaction
                .replace(&seen, &TableMaintenance { expiry_paused: None, ..seen.value.clone() })?;
            permit.store().write(transaction).await
        })
        .await
    }
}

/// It keeps as much as the switch that has applied so far, so that no default shortens that.
fn next_switch(permit: &Permit<Stored<Node>>, on: bool) -> Result<MaintenanceSwitch> {
    let node = permit.target();
    permit.check_native(&node.address)?;
    let nearest = permit.maintenance_switch(&node.address)?.map_or(DEFAULT_SWITCH, |(_, it)| it);
    let only_catalog = node.maintenance.and_then(|own| own.only_catalog);
    Ok(MaintenanceSwitch { on, since: permit.now(), only_catalog, ..nearest })
}

async fn set_switch(
    permit: &Permit<Stored<Node>>,
    switch: MaintenanceSwitch,
    detail: String,
) -> Result<MaintenanceSettings> {
    let seen = permit.target();
    let mut settings = Settings::of_switch(permit, &seen.address)?;
    settings.switch = switch;
    let node = Node { maintenance: Some(switch), ..seen.value.clone() };
    permit.rewrite_node(seen, &node, detail).await?;
    Ok(settings.describe(settings.retention()))
}

fn run_status(state: &TableMaintenance) -> RunStatus {
    let finished = state.answered >= state.requests;
    let running = state.running.as_ref();
    let failures = state.failures.iter();
    RunStatus {
        finished,
        step: running.map(|it| it.step),
        run: running.filter(|_| !finished).map(|it| &it.run).or(state.runs.first()).cloned(),
        failures: failures
            .map(|(step, why)| MaintenanceWork { step: *step, reason: why.clone() })
            .collect(),
    }
}
