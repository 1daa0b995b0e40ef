//! What looks wrong in one reading of a realm.

use std::collections::BTreeSet;

use serac_model::{Catalog, Claim, Holder, Id, Kind, Millis, Realm, Result, Switch, Tenure};
use serde::Serialize;
use serde_json::Value;

use super::derive::{Expected, derive};
use super::inventory::Inventory;
use super::source::{Source, label};
use crate::item::{Item, STAMP, decode, encode, fields};
use crate::key::Slot;
use crate::{Key, Place};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Problem {
    Unreadable,
    /// A table's metadata file is gone, or a manifest list or manifest of its current snapshot.
    MissingFile,
    /// A metadata file is not the one that was committed.
    OverwrittenFile,
    /// One entity has two names.
    Duplicate,
    Orphan,
    Overlap,
    /// A live table is also on record as dropped.
    LiveAndDropped,
    /// A grant, assignment or attachment names something that is gone.
    DanglingEdge,
    /// A list entry, place, count, link, claim or client id is absent or wrong.
    WrongIndex,
    /// One of those belongs to nothing.
    StrayIndex,
    /// It harms nothing, and DynamoDB removes it in time.
    LapsedClaim,
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub problem: Problem,
    pub detail: String,
    pub repaired: bool,
}

pub(super) struct Suspect<'a> {
    pub problem: Problem,
    pub detail: String,
    pub slot: Slot,
    pub cure: Cure<'a>,
}

pub(super) enum Cure<'a> {
    /// Someone must decide.
    None,
    /// Takes the edges to these ids out of the source.
    Cut(Vec<Id>),
    /// Replaces or deletes the item, while it has the stamp `seen` and its `sources` stand.
    Rewrite { seen: Option<Value>, wanted: Option<Item>, sources: Vec<&'a Slot> },
}

impl Suspect<'_> {
    /// Equal in two readings if the suspicion has the same grounds in both.
    pub fn identity(&self) -> (Problem, Slot, String, Option<String>) {
        let stamp = match &self.cure {
            Cure::Rewrite { seen, .. } => seen.as_ref().map(Value::to_string),
            _ => None,
        };
        (self.problem, self.slot.clone(), self.detail.clone(), stamp)
    }
}

impl Inventory {
    pub fn suspects(&self, realm: &Realm, now: Millis) -> Result<Vec<Suspect<'_>>> {
        let mut suspects = self.suspect_sources(realm);
        // What an unreadable source implies is unknown, so nothing can be called stray.
        if !self.unreadable.is_empty() {
            suspects.retain(|suspect| matches!(suspect.cure, Cure::None));
            return Ok(suspects);
        }
        let expected = derive(self)?;
        for slot in expected.keys().chain(self.derived.keys()).collect::<BTreeSet<_>>() {
            suspects.extend(self.suspect_derived(slot, expected.get(slot), now)?);
        }
        Ok(suspects)
    }

    fn suspect_sources(&self, realm: &Realm) -> Vec<Suspect<'_>> {
        let mut suspects = Vec::new();
        let mut suspect = |problem, slot: &Slot, detail, cure| {
            suspects.push(Suspect { problem, detail, slot: slot.clone(), cure });
        };
        for (slot, error) in &self.unreadable {
            suspect(Problem::Unreadable, slot, format!("{slot}: {error}"), Cure::None);
        }
        let slots = self.slots_by_id();
        for (slot, source) in &self.sources {
            let name = source.label();
            let first = source.id().and_then(|id| slots.get(&id)?.first().copied());
            if let Some(twin) = first.filter(|it| *it != slot).and_then(|it| self.sources.get(it)) {
                let detail = format!("{name} and {} are one entity", twin.label());
                suspect(Problem::Duplicate, slot, detail, Cure::None);
            }
            if source.parent().is_some_and(|parent| !slots.contains_key(&parent)) {
                let file = match &source.value {
                    Source::Table(it) => format!(". Its file is {}", it.pointer.metadata_location),
                    _ => String::new(),
                };
                suspect(Problem::Orphan, slot, format!("{name} has no parent{file}"), Cure::None);
            }
            if let Some((id, tombstone)) =
                source.id().and_then(|id| Some((id, self.tombstone(id)?)))
            {
                let seen = Some(tombstone.revision.stamp.to_string().into());
                let cure = Cure::Rewrite { seen, wanted: None, sources: vec![slot] };
                let detail = format!("{name} is marked as dropped");
                suspect(Problem::LiveAndDropped, &Key::dropped(id).slot, detail, cure);
            }
            let mut gone = source.edges();
            gone.retain(|id| !slots.contains_key(id));
            // An undrop sorts out the edges of what it brings back.
            if !gone.is_empty() && source.dropped_node().is_none() {
                let detail = format!("{name} names roles or policies that are gone: {gone:?}");
                suspect(Problem::DanglingEdge, slot, detail, Cure::Cut(gone));
            }
        }
        for [outer, inner] in self.overlaps() {
            if let Some(node) = inner.node()
                && !self.may_overlap(realm, outer)
                && !self.may_overlap(realm, inner)
            {
                let detail = format!("{} lies in a folder of {}", inner.label(), outer.label());
                suspect(Problem::Overlap, &Key::place(node.id).slot, detail, Cure::None);
            }
        }
        suspects
    }

    pub fn catalog(&self, name: &str) -> Option<&Catalog> {
        let key = Key::<Catalog>::at(&serac_model::Address::catalog(name));
        match &self.sources.get(&key.slot)?.value {
            Source::Catalog(catalog) => Some(catalog),
            _ => None,
        }
    }

    fn may_overlap(&self, realm: &Realm, source: &Source) -> bool {
        let Some(address) = source.node().map(|node| &node.address) else { return true };
        let switch = match address.kind {
            Kind::Catalog => Switch::CatalogOverlap,
            _ => Switch::TableOverlap,
        };
        let own = self.catalog(&address.catalog).and_then(|it| switch.value_in(&it.properties));
        own.unwrap_or_else(|| realm.is_on(switch))
    }

    fn suspect_derived<'a>(
        &'a self,
        slot: &Slot,
        expected: Option<&Expected<'a>>,
        now: Millis,
    ) -> Result<Option<Suspect<'a>>> {
        let seen = self.derived.get(slot);
        let attributes = expected.map(|expected| &expected.attributes);
        let claim = seen.filter(|_| slot.kind() == "claim").and_then(|it| decode(it).ok());
        let verdict = match (claim, seen, attributes) {
            (Some(claim), ..) => judge_claim(self, claim.value, attributes, now)?,
            (_, Some(seen), Some(wanted)) if has_all(seen, wanted) => None,
            (_, _, Some(wanted)) => Some((Problem::WrongIndex, Some(fields(wanted)?))),
            (_, _, None) => Some((Problem::StrayIndex, None)),
        };
        let Some((problem, wanted)) = verdict else { return Ok(None) };

        let sources = expected.map(|expected| expected.sources.clone()).unwrap_or_default();
        let owner = sources.first().and_then(|slot| self.sources.get(slot)).map(|it| it.label());
        let place = seen.and_then(|seen| decode::<Place>(seen).ok());
        let detail = match (problem, owner, place) {
            (Problem::LapsedClaim, ..) => format!("{slot} has lapsed"),
            (_, Some(owner), _) if seen.is_none() => format!("{owner} lacks the item {slot}"),
            (_, Some(owner), _) => format!("{slot} does not agree with {owner}"),
            (_, None, Some(place)) => format!("{} has a place, but no item", label(&place.address)),
            (_, None, None) => format!("{slot} belongs to nothing"),
        };
        let cure = Cure::Rewrite { seen: seen.map(|seen| seen[STAMP].clone()), wanted, sources };
        Ok(Some(Suspect { problem, detail, slot: slot.clone(), cure }))
    }
}

fn has_all(item: &Value, attributes: &Value) -> bool {
    attributes.as_object().into_iter().flatten().all(|(name, value)| item[name] == *value)
}

/// Besides its owners, a claim has those that are about to be, and those that were.
fn judge_claim(
    inventory: &Inventory,
    claim: Claim,
    expected: Option<&Value>,
    now: Millis,
) -> Result<Option<(Problem, Option<Item>)>> {
    let owners = expected.and_then(|it| serde_json::from_value(it["holders"].clone()).ok());
    let owners: Vec<Holder> = owners.unwrap_or_default();
    let belongs = |holder: &Holder| match &holder.tenure {
        Tenure::Pending(pending) => pending.until > now,
        Tenure::Owned => owners.contains(holder),
        Tenure::Dropped | Tenure::Purging => {
            inventory.tombstone(holder.entity).is_some()
                && owners.iter().all(|owner| owner.entity != holder.entity)
        }
    };
    let (mut holders, strays): (Vec<_>, Vec<_>) = claim.holders.iter().cloned().partition(belongs);
    let absent: Vec<_> = owners.iter().filter(|it| !holders.contains(it)).cloned().collect();
    let problem = if !absent.is_empty() {
        Problem::WrongIndex
    } else if strays.iter().any(|holder| holder.pending().is_none()) {
        Problem::StrayIndex
    } else if !strays.is_empty() {
        Problem::LapsedClaim
    } else {
        return Ok(None);
    };
    holders.extend(absent);
    let mended = Claim { holders, ..claim };
    Ok(Some((problem, (!mended.holders.is_empty()).then(|| encode(&mended)).transpose()?)))
}
