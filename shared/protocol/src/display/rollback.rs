//! A rollback's plan in the words that the command and the console share.

use serac_model::RollbackStage;

use crate::{PlannedChange, RollbackAction, RollbackPlan};

impl PlannedChange {
    /// What happens to it, in a few words.
    pub fn summary(&self) -> String {
        let to = self.destination.as_ref().unwrap_or(&self.name);
        let words = |action: &RollbackAction| match action {
            RollbackAction::Undrop if *to == self.name => "undrop".to_owned(),
            RollbackAction::Undrop => format!("undrop as {to}"),
            RollbackAction::Rename => format!("rename to {to}"),
            RollbackAction::MoveAside => format!("move aside to {to}"),
            RollbackAction::Drop => "drop again".to_owned(),
            RollbackAction::Commit => "roll back".to_owned(),
            RollbackAction::Leave => "leave alone".to_owned(),
        };
        match self.blocked {
            Some(_) => "cannot go back".to_owned(),
            None => self.actions.iter().map(words).collect::<Vec<_>>().join(", "),
        }
    }

    /// The rest, a line each.
    pub fn details(&self) -> Vec<String> {
        let mut lines = Vec::from_iter(self.blocked.clone());
        if matches!(self.actions[..], [RollbackAction::Leave | RollbackAction::MoveAside]) {
            lines.push("it is newer than the moment".to_owned());
        }
        lines.extend(self.differences.iter().map(ToString::to_string));
        if self.files_to_restore > 0 {
            lines.push(format!("deleted files to restore: at least {}", self.files_to_restore));
        }
        if self.loses_checkpoints {
            lines.push(
                "the expired snapshots with streaming jobs' checkpoints cannot come back"
                    .to_owned(),
            );
        }
        for it in &self.streaming_writers {
            let after = it.offsets_after.as_deref().unwrap_or("before its first commit");
            lines.push(format!(
                "{} has reached {} on {}. The table goes back to {after}, and that job will not \
                 send the rows again",
                it.writer, it.offsets, it.branch
            ));
        }
        for grant in self.grants.iter().flatten() {
            let privileges: Vec<_> = grant.privileges.iter().map(|it| it.name()).collect();
            lines.push(format!("{} gets back {}", grant.catalog_role, privileges.join(", ")));
        }
        lines
    }
}

impl RollbackPlan {
    /// How much it changes, and whether all at once.
    pub fn outlook(&self) -> String {
        let Self { changing, steps, steps_done, .. } = self;
        let changed = match changing {
            1 => "1 table or view".to_owned(),
            _ => format!("{changing} tables and views"),
        };
        match (self.stage, steps) {
            (RollbackStage::Planning, _) => "The plan is not finished.".to_owned(),
            _ if *changing == 0 && self.blocked > 0 => "None of them can go back.".to_owned(),
            _ if *changing == 0 => "There is nothing to roll back.".to_owned(),
            (RollbackStage::Done, _) => format!("It has changed {changed}."),
            (_, 0 | 1) => format!("It changes {changed}, in one atomic step."),
            _ => {
                format!("It changes {changed}, in {steps} atomic steps. Steps done: {steps_done}.")
            }
        }
    }
}
