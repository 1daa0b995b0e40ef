//! Keeps other tables out of a table's folders while some of its files are deleted.
//!
//! The table could be dropped meanwhile, or its catalog could allow overlap. Another table could
//! then register the very files that are going. A pending claim prevents that, and lapses by itself.

use serac_model::{ErrorKind, Holder, HolderState, Id, Location, Millis, Pending, Result};
use serac_store::Key;

use super::Claimant;
use super::neighbours::HolderRelation;
use super::reservation::set_holders;

impl Claimant<'_> {
    /// Whether no other table, not even a dropped one, has a share in the folders.
    pub async fn is_alone(&self, folders: &[Location]) -> Result<bool> {
        // A table that takes a dropped table's folder removes that one's claim.
        let (_, owners) = self.other_owners(folders).await?;
        let dropped =
            self.store.get_all(Vec::from_iter(owners.into_iter().map(Key::dropped))).await?;
        Ok(dropped.is_empty() && self.check_alone(folders, None).await?)
    }

    /// Checks the claims as [`Self::is_alone`] does, and keeps others out until `until`. [`Self::end_deletion`] must follow,
    /// whatever the result.
    pub async fn begin_deletion(&self, folders: &[Location], until: Millis) -> Result<bool> {
        let pending = Pending { author: self.deleter(), until, staged: false, deleting: true };
        let state = HolderState::Pending(pending);
        self.check_alone(folders, Some(Holder { entity: self.node.id, role: self.role, state }))
            .await
    }

    async fn check_alone(&self, folders: &[Location], holder: Option<Holder>) -> Result<bool> {
        let claimant = Claimant { author: self.deleter(), store: self.store.clone(), ..*self };
        let claims = self.claims_on(folders.iter()).await?;
        let is_owner = |it: &Holder| self.is_self(it) && it.state == HolderState::Owned;
        if claims.iter().filter(|it| it.holders.iter().any(is_owner)).count() < folders.len() {
            return Ok(false);
        }
        for claim in &claims {
            let alone = async {
                claimant.check_against(&claim.folder, claim)?;
                let Some(holder) = &holder else {
                    return claimant.check_around(&claim.folder).await;
                };
                // A claim that has lapsed must go, or its slow author could still confirm it.
                let stays = |it: &&Holder| {
                    claimant.relation_to(&claim.folder, &claim.folder, it)
                        == HolderRelation::Harmless
                };
                let holders = claim.holders.iter().filter(stays).chain([holder]).cloned().collect();
                set_holders(&self.store, claim, holders).await?;
                claimant.clear(&claim.folder, claimant.check_around(&claim.folder).await?).await
            };
            match alone.await {
                Err(error) if error.kind == ErrorKind::Forbidden => return Ok(false),
                other => other?,
            };
        }
        Ok(true)
    }

    /// Frees the folders sooner than the claim that ends at `until` would lapse.
    pub async fn end_deletion(&self, folders: &[Location], until: Millis) -> Result<()> {
        let is_mine = |it: &Holder| {
            it.pending().is_some_and(|it| it.author == self.deleter() && it.until == until)
        };
        for claim in self.claims_on(folders.iter()).await? {
            let others: Vec<_> = claim.holders.iter().filter(|it| !is_mine(it)).cloned().collect();
            if others.len() < claim.holders.len() {
                set_holders(&self.store, &claim, others).await?;
            }
        }
        Ok(())
    }

    /// Whether another table or a mount gave up a part of `folders` after `since`. Its files may
    /// still be there, and another catalog may use them.
    pub async fn had_other_owner(
        &self,
        folders: &[Location],
        since: Option<Millis>,
    ) -> Result<bool> {
        let (left, _) = self.other_owners(folders).await?;
        Ok(left > since)
    }

    /// When the last of the other tables left a part of `folders`, and those that are on record.
    async fn other_owners(&self, folders: &[Location]) -> Result<(Option<Millis>, Vec<Id>)> {
        let (mut left, mut owners) = (None, Vec::new());
        for folder in folders {
            for record in self.records_around(folder).await? {
                left = left.max(record.earlier);
                for departure in &record.departures {
                    if let Some(owner) = departure.table().filter(|it| it.id != self.node.id) {
                        left = left.max(Some(departure.at));
                        owners.push(owner.id);
                    }
                }
            }
        }
        Ok((left, owners))
    }

    fn deleter(&self) -> String {
        format!("cleanup {}", self.node.id)
    }
}
