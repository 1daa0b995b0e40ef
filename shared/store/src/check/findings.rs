//! What looks wrong in one scan of a realm, before a second scan confirms it.

use serac_model::{Catalog, Claim, Holder, HolderState, Id, Kind, Millis, Realm, Result, Switch};
use serde::Serialize;
use serde_json::Value;

use crate::dynamodb::Item;
use crate::inventory::{Expected, Inventory, Source, derive, label};
use crate::item::{STAMP, decode, encode, fields};
use crate::key::RawKey;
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
    /// A list entry, place, count, link, claim, client id or IAM mapping is absent or wrong.
    WrongIndex,
    /// A list entry, place, count, link, claim, client id or IAM mapping belongs to no entity.
    StrayIndex,
    /// The search index lacks an entity, has it wrong, or cannot be read.
    WrongSearchIndex,
    /// A pending claim has expired. It harms nothing, and DynamoDB removes it in time.
    LapsedClaim,
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub problem: Problem,
    pub detail: String,
    pub repaired: bool,
}

pub(super) struct UnconfirmedFinding {
    pub problem: Problem,
    pub detail: String,
    pub key: RawKey,
    pub repair: Repair,
}

pub(super) enum Repair {
    /// There is no safe repair, so a person must decide.
    Manual,
    /// Takes the edges to these ids out of the source.
    RemoveEdges(Vec<Id>),
    /// Replaces or deletes the item, if it has the stamp `seen` and its `sources` are unchanged.
    Rewrite { seen: Option<Value>, wanted: Option<Item>, sources: Vec<RawKey> },
}

impl UnconfirmedFinding {
    /// Equal in two scans if both found the same problem in the same version of the item.
    pub fn identity(&self) -> (Problem, RawKey, String, Option<String>) {
        let stamp = match &self.repair {
            Repair::Rewrite { seen, .. } => seen.as_ref().map(Value::to_string),
            _ => None,
        };
        (self.problem, self.key.clone(), self.detail.clone(), stamp)
    }
}

impl Inventory {
    pub(super) fn findings(&self, realm: &Realm, now: Millis) -> Result<Vec<UnconfirmedFinding>> {
        let mut findings = self.source_findings(realm)?;
        // What an unreadable source implies is unknown, so nothing can be called stray.
        if !self.unreadable.is_empty() {
            findings.retain(|finding| matches!(finding.repair, Repair::Manual));
            return Ok(findings);
        }
        let expected = derive(self)?;
        let first_derived = findings.len();
        for entry in expected.iter() {
            let (key, wanted) = entry?;
            findings.extend(self.derived_finding(&key, Some(&wanted), now)?);
        }
        for entry in self.derived.iter() {
            let (key, _) = entry?;
            if !expected.contains(&key)? {
                findings.extend(self.derived_finding(&key, None, now)?);
            }
        }
        findings[first_derived..].sort_by(|a, b| a.key.cmp(&b.key));
        Ok(findings)
    }

    fn source_findings(&self, realm: &Realm) -> Result<Vec<UnconfirmedFinding>> {
        let mut findings = Vec::new();
        let mut report = |problem, key: &RawKey, detail, repair| {
            findings.push(UnconfirmedFinding { problem, detail, key: key.clone(), repair });
        };
        for (key, error) in &self.unreadable {
            report(Problem::Unreadable, key, format!("{key}: {error}"), Repair::Manual);
        }
        for entry in self.sources.iter() {
            let (key, source) = entry?;
            let (key, name) = (&key, source.label());
            let first =
                source.id().map(|id| self.keys_of(id)).transpose()?.into_iter().flatten().next();
            if let Some(first) = first.filter(|it| it != key)
                && let Some(twin) = self.sources.get(&first)?
            {
                let detail = format!("{name} and {} are one entity", twin.label());
                report(Problem::Duplicate, key, detail, Repair::Manual);
            }
            if let Some(parent) = source.parent()
                && !self.has(parent)?
            {
                let file = match &source.value {
                    Source::Table(it) => format!(". Its file is {}", it.pointer.metadata_location),
                    _ => String::new(),
                };
                report(Problem::Orphan, key, format!("{name} has no parent{file}"), Repair::Manual);
            }
            if let Some(id) = source.id()
                && let Some(tombstone) = self.tombstone(id)?
            {
                let seen = Some(tombstone.revision.stamp.to_string().into());
                let repair = Repair::Rewrite { seen, wanted: None, sources: vec![key.clone()] };
                let detail = format!("{name} is marked as dropped");
                report(Problem::LiveAndDropped, &Key::dropped(id).raw, detail, repair);
            }
            let gone = self.dangling_edges(&source)?;
            // An undrop sorts out the edges of what it brings back.
            if !gone.is_empty() && source.dropped_node().is_none() {
                let detail = format!("{name} names roles or policies that are gone: {gone:?}");
                report(Problem::DanglingEdge, key, detail, Repair::RemoveEdges(gone));
            }
        }
        for [outer, inner] in &self.overlaps()? {
            if let Some(node) = inner.node()
                && !self.may_overlap(realm, outer)?
                && !self.may_overlap(realm, inner)?
            {
                let detail = format!("{} lies in a folder of {}", inner.label(), outer.label());
                report(Problem::Overlap, &Key::place(node.id).raw, detail, Repair::Manual);
            }
        }
        Ok(findings)
    }

    pub fn catalog(&self, name: &str) -> Result<Option<Catalog>> {
        let key = Key::<Catalog>::at(&serac_model::Address::catalog(name));
        Ok(match self.sources.get(&key.raw)?.map(|it| it.value) {
            Some(Source::Catalog(catalog)) => Some(*catalog),
            _ => None,
        })
    }

    fn may_overlap(&self, realm: &Realm, source: &Source) -> Result<bool> {
        let Some(address) = source.node().map(|node| &node.address) else { return Ok(true) };
        let switch = match address.kind {
            Kind::Catalog => Switch::CatalogOverlap,
            _ => Switch::TableOverlap,
        };
        let own = self.catalog(&address.catalog)?.and_then(|it| switch.value_in(&it.properties));
        Ok(own.unwrap_or_else(|| realm.is_on(switch)))
    }

    fn derived_finding(
        &self,
        key: &RawKey,
        expected: Option<&Expected>,
        now: Millis,
    ) -> Result<Option<UnconfirmedFinding>> {
        let seen = self.derived.get(key)?;
        let seen = seen.as_ref();
        let attributes = expected.map(|expected| &expected.attributes);
        let claim = seen.filter(|_| key.kind() == "claim").and_then(|it| decode(it).ok());
        let verdict = match (claim, seen, attributes) {
            (Some(claim), ..) => check_claim(self, claim.value, attributes, now)?,
            (_, Some(seen), Some(wanted)) if has_all(seen, wanted) => None,
            (_, _, Some(wanted)) => Some((Problem::WrongIndex, Some(fields(wanted)?))),
            (_, _, None) => Some((Problem::StrayIndex, None)),
        };
        let Some((problem, wanted)) = verdict else { return Ok(None) };

        let sources = expected.map(|expected| expected.sources.clone()).unwrap_or_default();
        let owner = sources
            .first()
            .map(|key| self.sources.get(key))
            .transpose()?
            .flatten()
            .map(|it| it.label());
        let place = seen.and_then(|seen| decode::<Place>(seen).ok());
        let detail = match (problem, owner, place) {
            (Problem::LapsedClaim, ..) => format!("{key} has lapsed"),
            (_, Some(owner), _) if seen.is_none() => format!("{owner} lacks the item {key}"),
            (_, Some(owner), _) => format!("{key} does not agree with {owner}"),
            (_, None, Some(place)) => format!("{} has a place, but no item", label(&place.address)),
            (_, None, None) => format!("{key} belongs to nothing"),
        };
        let repair =
            Repair::Rewrite { seen: seen.map(|seen| seen[STAMP].clone()), wanted, sources };
        Ok(Some(UnconfirmedFinding { problem, detail, key: key.clone(), repair }))
    }
}

fn has_all(item: &Value, attributes: &Value) -> bool {
    attributes.as_object().into_iter().flatten().all(|(name, value)| item[name] == *value)
}

/// Besides its owners, a claim has those that are about to be, and those that were.
fn check_claim(
    inventory: &Inventory,
    claim: Claim,
    expected: Option<&Value>,
    now: Millis,
) -> Result<Option<(Problem, Option<Item>)>> {
    let owners = expected.and_then(|it| serde_json::from_value(it["holders"].clone()).ok());
    let owners: Vec<Holder> = owners.unwrap_or_default();
    let mut dropped = Vec::new();
    for holder in &claim.holders {
        dropped.extend(inventory.tombstone(holder.entity)?.map(|_| holder.entity));
    }
    let belongs = |holder: &Holder| match &holder.state {
        HolderState::Pending(pending) => pending.until > now,
        HolderState::Owned => owners.contains(holder),
        HolderState::Dropped | HolderState::Purging => {
            dropped.contains(&holder.entity)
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
