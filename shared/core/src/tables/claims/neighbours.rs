//! What the claims in and around a folder mean for one who wants it.

use futures_util::future::try_join;
use serac_model::{
    Claim, ClaimSpace, ErrorKind, Holder, HolderRole, HolderState, Location, Result, limits,
};
use serac_store::{Key, Stored};

use super::Claimant;
use super::reservation::set_holders;
use crate::tables::cleanup::cleanup_under_way;

const CLAIMS_PER_QUERY: usize = 25;
/// A namespace may be put around any number of tables. It owns no files, so its search for a
/// sibling among them may give up.
const CLAIMS_SEARCHED_BY_NAMESPACE: usize = 1_000;

#[derive(PartialEq)]
pub(super) enum HolderRelation {
    Harmless,
    /// Another attempt by the claimant's own author.
    Attempt,
    /// Must be removed, so that it can never be confirmed or lead to a purge.
    Yields,
    Rival,
}

impl Claimant<'_> {
    /// Refuses `folder` if a claim around it is a rival. Otherwise returns the claims that
    /// [`Self::clear`] has to deal with.
    pub(super) async fn check_around(&self, folder: &Location) -> Result<Vec<Stored<Claim>>> {
        let above = self.keys_from(folder.parent());
        let below = self.store.claims_below(self.space, folder, None, CLAIMS_PER_QUERY);
        let (above, mut below) = try_join(self.store.get_all(above), below).await?;

        let (mut found, mut searched) = (Vec::new(), 0);
        let mut examine = |claims: Vec<Stored<Claim>>| -> Result<()> {
            for claim in claims {
                self.check_against(folder, &claim)?;
                let matters =
                    |it| self.relation_to(folder, &claim.folder, it) != HolderRelation::Harmless;
                if claim.holders.iter().any(matters) {
                    found.push(claim);
                }
            }
            Ok(())
        };
        examine(above)?;
        loop {
            searched += below.len();
            let last = below.get(CLAIMS_PER_QUERY - 1).map(|claim| claim.folder.clone());
            examine(below)?;
            let gives_up =
                self.role != HolderRole::Exclusive && searched >= CLAIMS_SEARCHED_BY_NAMESPACE;
            if last.is_none() || gives_up {
                return Ok(found);
            }
            below = self
                .store
                .claims_below(self.space, folder, last.as_ref(), CLAIMS_PER_QUERY)
                .await?;
        }
    }

    /// Refuses folders that the claimant could not have. It claims nothing, so it keeps nobody out.
    pub async fn probe(&self, folders: &[Location]) -> Result<()> {
        for folder in folders {
            let above = self.store.get_all(self.keys_from(Some(folder.clone())));
            let below = self.store.claims_below(self.space, folder, None, CLAIMS_PER_QUERY);
            let (above, below) = try_join(above, below).await?;
            above.iter().chain(&below).try_for_each(|claim| self.check_against(folder, claim))?;
            self.remember_drops(above.iter().chain(&below)).await?;
            self.check_former_owners(folder, &[]).await?;
        }
        Ok(())
    }

    /// Refuses a file in another table's folder, of which even a parse error would tell too much.
    /// Returns the folders of the table that last had the file, if that table was in the
    /// claimant's namespace.
    pub async fn check_file(&self, file: &Location, owns: &[Location]) -> Result<Vec<Location>> {
        let mut claims = self.store.get_all(self.keys_from(file.parent())).await?;
        for claim in &mut claims {
            claim.value.holders.retain(|holder| holder.role == HolderRole::Exclusive);
            if let Err(overlap) = self.check_against(&claim.folder, claim) {
                return self.explain_overlap(overlap).await.map(|_| Vec::new());
            }
        }
        self.remember_drops(claims.iter()).await?;
        self.check_former_owners_of_file(file, owns).await
    }

    /// The keys of the claims on `start` and on the folders above it.
    fn keys_from(&self, start: Option<Location>) -> Vec<Key<Claim>> {
        folders_from(start).map(|folder| Key::claim(self.space, &folder)).collect()
    }

    /// Removes the holders that yield, and returns the claims that our author has.
    pub(super) async fn clear(
        &self,
        folder: &Location,
        claims: Vec<Stored<Claim>>,
    ) -> Result<Vec<Stored<Claim>>> {
        let mut attempts = Vec::new();
        for claim in claims {
            let stays = |holder: &&Holder| {
                self.relation_to(folder, &claim.folder, holder) != HolderRelation::Yields
            };
            let staying: Vec<Holder> = claim.holders.iter().filter(stays).cloned().collect();
            let claim = match staying.len() < claim.holders.len() {
                true => set_holders(&self.store, &claim, staying).await?,
                false => Some(claim),
            };
            attempts.extend(claim.filter(|it| it.holders.iter().any(|it| self.is_mine(it))));
        }
        Ok(attempts)
    }

    pub(super) fn check_against(&self, folder: &Location, claim: &Claim) -> Result<()> {
        let is_rival = |holder: &&Holder| {
            self.relation_to(folder, &claim.folder, holder) == HolderRelation::Rival
        };
        let Some(rival) = claim.holders.iter().find(is_rival) else { return Ok(()) };
        let (kind, owner) = match (&rival.state, self.space) {
            // A purge waits instead, since the stage may yet be refused.
            (HolderState::Pending(pending), _) if pending.staged && self.context.is_some() => {
                (ErrorKind::Forbidden, "a staged table")
            }
            (HolderState::Pending(pending), _) if pending.deleting && self.context.is_some() => {
                return Err(cleanup_under_way());
            }
            (HolderState::Pending(_), _) => {
                (ErrorKind::Contended, "another request that is under way")
            }
            (HolderState::Purging, _) => {
                (ErrorKind::CommitConflict, "a table that is being purged")
            }
            (_, ClaimSpace::Content) => (ErrorKind::Forbidden, "existing table or namespace"),
            (_, ClaimSpace::Catalogs) => (ErrorKind::Validation, "an existing catalog"),
        };
        Err(kind.because(format!(
            "Unable to create {} at location '{folder}' because it conflicts with {owner} at \
             location '{}'. Locations must not overlap",
            self.node.address.kind, claim.folder
        )))
    }

    /// Given that one of the two folders contains the other.
    pub(super) fn relation_to(
        &self,
        ours: &Location,
        theirs: &Location,
        holder: &Holder,
    ) -> HolderRelation {
        let rival_if = |clash| if clash { HolderRelation::Rival } else { HolderRelation::Harmless };
        match &holder.state {
            _ if self.is_mine(holder) => HolderRelation::Attempt,
            _ if self.is_self(holder) => HolderRelation::Harmless,
            HolderState::Owned if self.within == Some(holder.entity) => HolderRelation::Harmless,
            HolderState::Pending(pending) if pending.until <= self.now => HolderRelation::Yields,
            HolderState::Pending(pending) if pending.deleting => {
                rival_if(self.role == HolderRole::Exclusive)
            }
            _ if self.context.is_none() => rival_if(holder.role == HolderRole::Exclusive),
            HolderState::Dropped if self.role == HolderRole::Exclusive => HolderRelation::Yields,
            HolderState::Dropped | HolderState::Purging => {
                rival_if(self.role == HolderRole::Exclusive)
            }
            HolderState::Pending(_) | HolderState::Owned => {
                rival_if(!self.may_overlap && self.clashes(ours, theirs, holder.role))
            }
        }
    }

    fn clashes(&self, ours: &Location, theirs: &Location, their_role: HolderRole) -> bool {
        match (self.role, their_role) {
            (HolderRole::Exclusive, HolderRole::Exclusive) => true,
            (HolderRole::Exclusive, HolderRole::Container { parent }) => {
                let returns = self.returns_to.iter().any(|folder| folder.contains(ours));
                ours.contains(theirs) || (parent == self.node.parent && !returns)
            }
            // A table that was renamed away keeps its folder in its old namespace's.
            (HolderRole::Container { .. }, HolderRole::Exclusive) => theirs.contains(ours),
            (HolderRole::Container { .. }, HolderRole::Container { parent }) => {
                parent == self.node.parent
            }
        }
    }

    pub(super) fn is_mine(&self, holder: &Holder) -> bool {
        holder.pending().is_some_and(|pending| pending.author == self.author)
    }

    pub(super) fn is_self(&self, holder: &Holder) -> bool {
        holder.pending().is_none() && holder.entity == self.node.id
    }
}

/// `start` and the folders above it, less those that are too long to be anyone's.
pub(super) fn folders_from(start: Option<Location>) -> impl Iterator<Item = Location> {
    let folders = std::iter::successors(start, Location::parent);
    folders.filter(|folder| folder.path().len() <= limits::FOLDER_BYTES)
}
