//! One authenticated request.

use std::sync::{Arc, OnceLock};

use serac_model::{ErrorKind, Id, IdempotencyRecord, Realm, Result, Secret};
use serac_platform::{Backoff, Deadline, Platform};
use serac_store::Store;

use super::auth::Identity;
use super::submission::Turn;
use super::{IdempotencyKey, Services};

pub struct RequestOptions {
    pub request_id: String,
    pub deadline: Deadline,
    pub idempotency: Option<IdempotencyKey>,
    /// Decides how large a reply can be.
    pub accepts_gzip: bool,
}

pub struct Caller {
    pub(super) serac: Arc<Services>,
    pub(super) realm: Arc<Realm>,
    pub(super) identity: Identity,
    pub(super) options: RequestOptions,
    /// Set once the principal's item has confirmed the token.
    pub(super) principal: OnceLock<Id>,
    /// Set if an earlier request with the same idempotency key has been answered.
    pub(super) answered: OnceLock<IdempotencyRecord>,
    /// Set if this request is the one that acts on a form of the console.
    pub(super) turn: OnceLock<Turn>,
}

impl Services {
    pub async fn caller(
        self: &Arc<Self>,
        mut realm: Arc<Realm>,
        token: &Secret,
        options: RequestOptions,
    ) -> Result<Caller> {
        let identity = self.authenticate(&mut realm, token, options.deadline).await?;
        let (principal, answered, turn) = Default::default();
        Ok(Caller { serac: self.clone(), realm, identity, options, principal, answered, turn })
    }
}

impl Caller {
    pub fn realm(&self) -> &Arc<Realm> {
        &self.realm
    }

    pub fn principal_name(&self) -> &str {
        &self.identity.principal
    }

    pub fn options(&self) -> &RequestOptions {
        &self.options
    }

    pub(crate) fn platform(&self) -> &Platform {
        &self.serac.platform
    }

    pub(super) fn store(&self) -> Store {
        self.serac.database.store(self.realm.id, self.options.deadline)
    }

    /// Runs `attempt` again each time that it loses a race or its write fails. Half of the time
    /// that is left stays in reserve, for the last attempt and for finding out what became of it.
    pub(crate) async fn retrying<T, F>(&self, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let deadline = self.options.deadline;
        let mut backoff = Backoff::new(self.platform(), deadline.less(deadline.remaining() / 2));
        loop {
            match Box::pin(attempt()).await {
                Err(error)
                    if matches!(error.kind, ErrorKind::Contended | ErrorKind::WriteFailed)
                        && backoff.wait().await => {}
                result => return result,
            }
        }
    }
}
