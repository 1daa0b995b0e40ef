//! A change that a remote catalog makes, and the answer for a repeat of its request.
//!
//! No transaction spans the remote and our table. A repeat that reached the remote could be
//! refused because the first attempt has landed, and its client would then delete committed
//! files. So "outcome unknown" goes on record before anything is sent, and gives way to the
//! real outcome only once that is known.

use serac_model::{ErrorKind, IdempotencyRecord, Outcome, Result};
use serac_store::Stored;

use crate::context::{Context, RemoteName};

impl Context {
    /// Runs `change` at most once for each idempotency key.
    pub async fn forward<T>(
        &self,
        target: &RemoteName,
        change: impl Future<Output = Result<(T, Outcome)>>,
    ) -> Result<T> {
        if target.mount_point.mount.adoption.is_some() {
            return Err(ErrorKind::CommitConflict.because(format!(
                "Namespace {} is being made native, and takes no change until it is",
                target.mount_point.node.address
            )));
        }
        let in_doubt = ErrorKind::OutcomeUnknown.because(
            "An earlier request with this Idempotency-Key went to the remote catalog, and may or \
             may not have taken effect",
        );
        let pending = match self.idempotency_record(Outcome::Refused(in_doubt)) {
            Some(answer) => Some(self.store().save(None, answer).await?),
            None => None,
        };
        let result = Box::pin(change).await;
        let recorded = match (&result, &pending) {
            (Ok((_, outcome)), _) => self.record(target, pending.as_ref(), outcome).await,
            (Err(error), Some(pending))
                if !matches!(error.kind, ErrorKind::OutcomeUnknown | ErrorKind::Internal) =>
            {
                // Nothing has happened, so the refusal is recorded like any other.
                self.store().discard(pending).await
            }
            (Err(_), _) => Ok(()),
        };
        if let Err(error) = recorded {
            tracing::warn!(%error, "What a remote catalog did was not recorded");
        }
        result.map(|(reply, _)| reply)
    }

    /// The change goes into the history of the mount.
    async fn record(
        &self,
        target: &RemoteName,
        pending: Option<&Stored<IdempotencyRecord>>,
        outcome: &Outcome,
    ) -> Result<()> {
        let mount = &target.mount_point.node;
        let mut transaction = self.begin(mount.id, Some(mount.revision), &target.address)?;
        if let Some((pending, answer)) = pending.zip(self.idempotency_record(outcome.clone())) {
            transaction.replace(pending, &answer)?;
        }
        self.store().write(transaction).await
    }
}
