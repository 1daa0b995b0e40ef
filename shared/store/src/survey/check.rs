//! Finds what is wrong in a realm that is in use, and mends what is safe to mend.
//!
//! One reading can show half of a transaction. So a suspect counts only if a second reading
//! has it too, and its item has not been written since the first. Whatever changes a source
//! also writes the items that follow from it, so nothing was under way that could explain it.

use std::collections::BTreeSet;

use serac_model::{Catalog, Change, ErrorKind, Realm, Result, Table};
use serac_platform::Backoff;
use serde_json::Value;

use super::Progress;
use super::inventory::Inventory;
use super::source::Source;
use super::suspects::{Cure, Finding, Suspect};
use crate::item::{STAMP, text};
use crate::key::Slot;
use crate::transaction::{Action, Condition, Effect};
use crate::{Store, Stored, Transaction};

const WAITS: u32 = 8;
/// A claim can have more owners than a transaction has actions.
const SOURCES_GUARDED: usize = 50;

pub struct Checked {
    pub findings: Vec<Finding>,
    pub catalogs: Vec<Catalog>,
    /// Tables and views, whose files the store cannot look for.
    pub tables: Vec<Table>,
}

impl Store {
    /// Repairs if it is given the `change` that is to record each repair.
    pub async fn check(
        &self,
        realm: &Realm,
        repair: Option<&Change>,
        progress: Progress<'_>,
    ) -> Result<Checked> {
        let now = self.database.platform.now();
        let mut inventory = self.take_inventory(realm, &mut |_, _| Ok(()), progress).await?;
        let first: BTreeSet<_> =
            inventory.suspects(realm, now)?.iter().map(Suspect::identity).collect();
        let mut findings = Vec::new();
        if !first.is_empty() {
            inventory = self.take_inventory(realm, &mut |_, _| Ok(()), progress).await?;
            for suspect in inventory.suspects(realm, now)? {
                if first.contains(&suspect.identity()) {
                    findings.extend(self.confirm(&inventory, suspect, repair).await?);
                }
            }
        }
        let mut checked = Checked { findings, catalogs: Vec::new(), tables: Vec::new() };
        for source in inventory.sources.into_values() {
            match source.value {
                Source::Catalog(catalog) => checked.catalogs.push(*catalog),
                Source::Table(table) => checked.tables.push(*table),
                _ => {}
            }
        }
        Ok(checked)
    }

    async fn confirm(
        &self,
        inventory: &Inventory,
        suspect: Suspect<'_>,
        repair: Option<&Change>,
    ) -> Result<Option<Finding>> {
        let platform = &self.database.platform;
        let mut backoff = Backoff::new(platform, self.deadline).at_most(WAITS);
        let repaired = loop {
            let Some(actions) = self.cure(inventory, &suspect).await? else { return Ok(None) };
            let Some(change) = repair.filter(|_| !actions.is_empty()) else { break false };
            let change = Change { detail: suspect.detail.clone(), ..change.clone() };
            let mut transaction = Transaction::new(platform.new_id(), &change, None)?;
            transaction.actions.extend(actions);
            match self.write(transaction).await {
                Err(error) if error.kind == ErrorKind::WriteFailed && backoff.wait().await => {}
                Err(error) if error.kind != ErrorKind::Contended => return Err(error),
                Err(_) if backoff.wait().await => {}
                written => break written.is_ok(),
            }
        };
        Ok(Some(Finding { problem: suspect.problem, detail: suspect.detail, repaired }))
    }

    /// The writes that would mend the suspect as things are now, or `None` if it has passed.
    async fn cure(
        &self,
        inventory: &Inventory,
        suspect: &Suspect<'_>,
    ) -> Result<Option<Vec<Action>>> {
        let slot = suspect.slot.clone();
        match &suspect.cure {
            Cure::None => Ok(Some(Vec::new())),
            Cure::Cut(gone) => {
                let now = self.source(&slot).await?;
                let now = now.filter(|now| now.edges().iter().any(|id| gone.contains(id)));
                let Some(Stored { value, revision }) = now else { return Ok(None) };
                let rest = value.without(gone).map(|rest| rest.encode()).transpose()?;
                let effect = rest.map_or(Effect::Delete, Effect::Set);
                Ok(Some(vec![Action { slot, effect, condition: Condition::at(revision) }]))
            }
            Cure::Rewrite { seen, wanted, sources } => {
                let mut actions = Vec::new();
                for slot in sources.iter().copied().take(SOURCES_GUARDED) {
                    let now = self.source(slot).await?.zip(inventory.sources.get(slot));
                    let Some((now, _)) = now.filter(|(now, then)| now.derives_as(then)) else {
                        return Ok(None);
                    };
                    let condition = Condition::at(now.revision);
                    actions.push(Action { slot: slot.clone(), effect: Effect::Check, condition });
                }
                if self.get_raw(&slot).await?.map(|now| now[STAMP].clone()) != *seen {
                    return Ok(None);
                }
                let condition = match seen.as_ref().map(Value::as_str) {
                    Some(Some(stamp)) => Condition::Equal(vec![(STAMP, text(stamp))]),
                    Some(None) => Condition::Present,
                    None => Condition::Absent,
                };
                let effect = wanted.clone().map_or(Effect::Delete, Effect::Put);
                actions.push(Action { slot, effect, condition });
                Ok(Some(actions))
            }
        }
    }

    async fn source(&self, slot: &Slot) -> Result<Option<Stored<Source>>> {
        self.get_raw(slot).await?.map(|item| Source::read(slot, &item)).transpose()
    }
}
