//! `serac catalog check`: tries what a client will do, with a credential for a scratch folder.

use bytes::Bytes;
use serac_model::{
    AllowedLocation, Backend, CloudKind, Error, ErrorKind, Location, Result, sha256_hex,
};
use serac_platform::Deadline;
use serac_protocol::{CheckOutcome, CheckStep};

use crate::azure::Azure;
use crate::gcs::Gcs;
use crate::object_store::{FileAction, FindAny, ObjectStore, Operation};
use crate::s3::S3;
use crate::scope::ResolvedScope;
use crate::{Erasure, Storage};

const STEPS: [&str; 6] = ["assume", "write", "read", "list", "delete", "write-outside"];
const FILE: &str = "probe.txt";
const CONTENT: Bytes = Bytes::from_static(b"Written by serac catalog check.\n");
const NO_VERSIONING: &str =
    "Turn on the bucket's versioning. Without it, files that an engine deletes cannot come back";

struct Scratch {
    root: AllowedLocation,
    /// What the credential covers.
    folder: AllowedLocation,
    file: AllowedLocation,
    /// Starts with the folder's name, to catch a store that matches prefixes loosely.
    outside: AllowedLocation,
}

impl Storage {
    /// Reports every step, in a fixed order. Leaves nothing behind that it can delete.
    pub async fn check(&self, base: &AllowedLocation, deadline: Deadline) -> Vec<CheckStep> {
        let call = self.call(base.warehouse(), deadline);
        let mut report = Report::default();
        match (self.scratch(base), &base.warehouse().config().backend) {
            (Err(error), _) => report.fail(&error),
            (Ok(scratch), Backend::S3(config)) => {
                self.try_steps(&S3::new(call, config), &scratch, &mut report, deadline).await;
            }
            (Ok(scratch), Backend::Azure(config)) => {
                self.try_steps(&Azure::new(call, config), &scratch, &mut report, deadline).await;
            }
            (Ok(scratch), Backend::Gcs(config)) => {
                self.try_steps(&Gcs::new(call, config), &scratch, &mut report, deadline).await;
            }
        }
        while report.0.len() < STEPS.len() {
            report.skip("An earlier step failed");
        }
        report.0
    }

    fn scratch(&self, base: &AllowedLocation) -> Result<Scratch> {
        let unique: String = sha256_hex(&self.platform.random::<16>()).chars().take(16).collect();
        let root = base.location().join(&format!("serac-check-{unique}"))?;
        let admit = |location: &Location| base.warehouse().admit(location);
        Ok(Scratch {
            folder: admit(&root.join("table")?)?,
            file: admit(&root.join(&format!("table/{FILE}"))?)?,
            outside: admit(&root.join("table-neighbour.txt")?)?,
            root: admit(&root)?,
        })
    }

    async fn try_steps<S: ObjectStore>(
        &self,
        store: &S,
        scratch: &Scratch,
        report: &mut Report,
        deadline: Deadline,
    ) {
        let (folder, file) = (scratch.folder.location(), scratch.file.location());
        let key = match store.scoped_key(&ResolvedScope::only(&scratch.folder)).await {
            Ok(key) => key,
            Err(error) => return report.fail(&error),
        };
        if store.can_scope() {
            report.pass(format!("Got a credential for {folder}"));
        } else {
            report.skip("The catalog has no STS, so the server uses its own key");
        }

        let write = Operation::Write(CONTENT);
        if let Err(error) = store.perform(&key, &write, file).await {
            return report.fail(&error);
        }
        report.pass(format!("Wrote {file}"));

        match store.perform(&key, &Operation::Read { max_bytes: 1024 }, file).await {
            Ok(body) if body == Some(CONTENT) => report.pass("Read the same bytes back"),
            Ok(_) => report.fail(&inconsistent("The file did not come back as it was written")),
            Err(error) => report.fail(&error),
        }
        match FindAny.run(store, &key, folder).await {
            Ok(Some(name)) if name == file.path() => {
                report.pass("Found the file in its folder");
            }
            Ok(_) => report.fail(&inconsistent("The listing leaves the file out")),
            Err(error) => report.fail(&error),
        }
        let deleted = async {
            let response = store.send(&key, &Operation::Delete, file).await?;
            // The id of the delete marker, which is `null` if versioning is suspended.
            let marker = response.headers().get("x-amz-version-id").filter(|id| *id != "null");
            let lacks_versioning = file.cloud() == CloudKind::S3 && marker.is_none();
            S::outcome(response, &Operation::Delete, file)?;
            match self.erase(&scratch.file, deadline).await? {
                Erasure::Complete => Ok(lacks_versioning.then(|| NO_VERSIONING.to_owned())),
                Erasure::VersionsKept(error) => Err(error),
            }
        };
        match deleted.await {
            Ok(advice) => {
                let detail = "Deleted the file, and no version of it is left";
                report.add(CheckOutcome::Passed, detail.into(), advice);
            }
            Err(error) => report.fail(&error),
        }

        let mut leftovers = Vec::new();
        if store.can_scope() {
            match store.perform(&key, &write, scratch.outside.location()).await {
                Err(error) if error.kind == ErrorKind::Forbidden => {
                    report.pass("The store refused a write beside the folder");
                }
                Err(error) => report.fail(&error),
                Ok(_) => {
                    leftovers.push(&scratch.outside);
                    report.fail(&Error::forbidden(
                        "The credential wrote beside its folder, so it reaches other tables. \
                         On S3, remove bucket policies that name the session, or set \
                         stsUnavailable and use remote signing if the store ignores session \
                         policies; on Azure, turn container scope off",
                    ));
                }
            }
        } else if let Some(tried) =
            store.check_signature_confinement(&key, file, scratch.outside.location()).await
        {
            leftovers.extend([&scratch.file, &scratch.outside]);
            match tried {
                Ok(()) => report.pass("A signed write could not copy from beside the folder"),
                Err(error) => report.fail(&error),
            }
        } else {
            report.skip("No credential is vended");
        }
        // Azure's folders can be objects of their own.
        if folder.cloud() == CloudKind::Azure {
            leftovers.extend([&scratch.folder, &scratch.root]);
        }
        for leftover in leftovers {
            if let Err(error) = self.erase(leftover, deadline).await {
                tracing::warn!(%error, "A storage check left a file behind");
            }
        }
    }
}

fn inconsistent(cause: &str) -> Error {
    Error::bad_request(format!("{cause}. Use a store that shows each write at once"))
}

/// Each entry is the outcome of the next of [`STEPS`].
#[derive(Default)]
struct Report(Vec<CheckStep>);

impl Report {
    fn pass(&mut self, detail: impl Into<String>) {
        self.add(CheckOutcome::Passed, detail.into(), None);
    }

    fn skip(&mut self, reason: &str) {
        self.add(CheckOutcome::Skipped, reason.to_owned(), None);
    }

    /// This crate's errors give the cause in one sentence and the hint in the next.
    fn fail(&mut self, error: &Error) {
        let fallback = (error.message.as_str(), "Check the catalog's endpoints and locations");
        let (cause, hint) = error.message.rsplit_once(". ").unwrap_or(fallback);
        self.add(CheckOutcome::Failed, cause.to_owned(), Some(hint.to_owned()));
    }

    fn add(&mut self, outcome: CheckOutcome, detail: String, remedy: Option<String>) {
        if let Some(&step) = STEPS.get(self.0.len()) {
            self.0.push(CheckStep { step: step.to_owned(), outcome, detail, remedy });
        }
    }
}
