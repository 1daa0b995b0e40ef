//! A REST catalog or a Hive Metastore, through the clients that federation uses.

use anyhow::Result;
use serac_federation::{RemoteCatalog, RemoteConnection, RemoteCredentials};
use serac_model::{Connection, ErrorKind, Kind, NamespacePath, ObjectName, Properties};
use serac_platform::{Backoff, Deadline, Platform};

use super::{ListRequest, Page, RETRIES, RETRY_TIMEOUT, Source, SourceEntry};

pub struct Federated {
    platform: Platform,
    catalog: Box<dyn RemoteCatalog>,
}

impl Federated {
    pub fn new(
        platform: &Platform,
        connection: &Connection,
        identity: RemoteCredentials,
    ) -> Result<Self> {
        let catalog =
            serac_federation::open(connection, identity, RemoteConnection::of_user(platform))?;
        Ok(Self { platform: platform.clone(), catalog })
    }

    async fn with_retries<T>(
        &self,
        read: impl AsyncFn() -> serac_model::Result<T>,
    ) -> serac_model::Result<T> {
        let mut backoff =
            Backoff::new(&self.platform, Deadline::after(RETRY_TIMEOUT)).at_most(RETRIES);
        loop {
            let result = read().await;
            let kind = result.as_ref().err().map(|error| error.kind);
            if !matches!(kind, Some(ErrorKind::Throttled | ErrorKind::Unavailable))
                || !backoff.wait().await
            {
                return result;
            }
        }
    }
}

impl Source for Federated {
    fn listed_kinds(&self) -> Vec<Kind> {
        vec![Kind::Namespace, Kind::Table, Kind::View]
    }

    async fn list(&self, ListRequest { namespace, kind, .. }: &ListRequest) -> Result<Page> {
        let parent = NamespacePath(namespace.clone());
        let names = self.with_retries(async || self.catalog.list(*kind, &parent).await).await?;
        let entries = names.iter().map(|name| SourceEntry::new(*kind, namespace, name)).collect();
        Ok(Page { entries, next: None })
    }

    async fn properties(&self, namespace: &[String]) -> Result<Properties> {
        let path = NamespacePath(namespace.to_vec());
        Ok(self.with_retries(async || self.catalog.namespace(&path).await).await?)
    }

    async fn locate(&self, entry: &SourceEntry) -> Result<Option<String>> {
        let name = ObjectName::new(NamespacePath(entry.namespace().to_vec()), entry.name());
        let loaded = self.with_retries(async || self.catalog.load(entry.kind, &name, false).await);
        Ok(Some(loaded.await?.metadata_location).filter(|file| !file.is_empty()))
    }
}
