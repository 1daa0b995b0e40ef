//! The table as a whole: its schema, its format version and its list of realms.

use std::sync::Arc;

use serac_model::{Error, ErrorKind, Id, Realm, RealmId, Result};
use serac_platform::{Backoff, Deadline, Platform};
use serde_json::{Value, json};

use crate::copies::HotKeys;
use crate::dynamodb::{CallError, Client};
use crate::failure::Failure;
use crate::item::{EXPIRES, decode, number};
use crate::key::{PARTITION, REALMS, RawKey, SORT};
use crate::{Key, Keys, Store, StoreReader, Stored};

/// The layout of items that this code reads and writes.
pub const FORMAT_VERSION: u64 = 1;

#[derive(Clone)]
pub struct Database {
    pub(crate) client: Client,
    pub(crate) table: Arc<str>,
    pub(crate) platform: Platform,
    pub(crate) hot_keys: Arc<HotKeys>,
}

impl Database {
    pub fn new(platform: &Platform, table: &str) -> Self {
        let client = Client::new(platform);
        Self { client, table: table.into(), platform: platform.clone(), hot_keys: Arc::default() }
    }

    pub fn store(&self, realm: RealmId, deadline: Deadline) -> Store {
        Store(StoreReader { database: self.clone(), realm, deadline })
    }

    /// For the items that belong to no realm. No realm has this id.
    fn shared(&self, deadline: Deadline) -> Store {
        self.store(RealmId(Id([0; 12])), deadline)
    }

    /// Every use of a realm starts here, so this is also where a newer format is refused.
    pub async fn realm(&self, name: &str, deadline: Deadline) -> Result<Option<Stored<Realm>>> {
        let key = Key::realm(name);
        let keys = Keys([key.raw.clone(), RawKey::format()].into());
        let batch = self.shared(deadline).read(keys).await?;
        let format = batch.raw(&RawKey::format()).and_then(|item| item.get("version"));
        match format.and_then(Value::as_u64) {
            Some(found) if found > FORMAT_VERSION => Err(ErrorKind::Unavailable.because(format!(
                "The table {} has format version {found}, and this Serac knows versions up to \
                 {FORMAT_VERSION}. Upgrade Serac",
                self.table
            ))),
            _ => batch.get(&key),
        }
    }

    pub async fn realms(&self, deadline: Deadline) -> Result<Vec<Realm>> {
        let items = self.shared(deadline).query(REALMS, None, None, None).await?;
        let realms = items.iter().map(|item| Ok(decode::<Realm>(item)?.value));
        let mut realms = realms.collect::<Result<Vec<_>>>()?;
        realms.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(realms)
    }

    /// Records the format version, unless the table has one.
    pub async fn record_format(&self, deadline: Deadline) -> Result<()> {
        let store = self.shared(deadline);
        let mut item = RawKey::format().attributes(store.realm);
        item.insert("version".into(), number(FORMAT_VERSION));
        match store.put_if_absent(item).await {
            Ok(()) | Err(Failure::Conflict) => Ok(()),
            Err(failure) => Err(failure.into_error()),
        }
    }

    /// Refuses a table whose stream the worker could not follow.
    pub async fn stream_arn(&self, deadline: Deadline) -> Result<String> {
        let name = &*self.table;
        let failed = |cause: &str| Error::internal(format!("Could not describe {name}: {cause}"));
        let table =
            match deadline.limit(self.describe()).await.ok_or_else(|| failed("timed out"))? {
                Ok(table) => table,
                Err(error) if error.is("ResourceNotFoundException") => {
                    return Err(Error::illegal(format!("There is no table {name} in this Region")));
                }
                Err(error) => return Err(failed(&error.to_string())),
            };
        let stream = &table["StreamSpecification"];
        let has_new_images = stream["StreamEnabled"] == true
            && matches!(
                stream["StreamViewType"].as_str(),
                Some("NEW_IMAGE" | "NEW_AND_OLD_IMAGES")
            );
        let arn = table["LatestStreamArn"].as_str().filter(|_| has_new_images);
        arn.map(str::to_owned).ok_or_else(|| {
            Error::illegal(format!(
                "The table {name} has no stream of new images, as the table of a stack has. If a \
                 point-in-time restore made it, back it up and restore that into a new stack"
            ))
        })
    }

    /// Makes the table that the SAM template makes, unless it exists.
    pub async fn create_table(&self, deadline: Deadline) -> Result<()> {
        let created = deadline.limit(self.create_and_wait(deadline)).await;
        let created = created.map(|it| it.map_err(|error| error.to_string()));
        created.unwrap_or_else(|| Err("timed out".into())).map_err(|cause| {
            Error::internal(format!("Could not create the table {}: {cause}", self.table))
        })
    }

    async fn create_and_wait(&self, deadline: Deadline) -> Result<(), CallError> {
        let create = json!({
            "TableName": self.table,
            "BillingMode": "PAY_PER_REQUEST",
            "StreamSpecification": { "StreamEnabled": true, "StreamViewType": "NEW_IMAGE" },
            "AttributeDefinitions": [
                { "AttributeName": PARTITION, "AttributeType": "S" },
                { "AttributeName": SORT, "AttributeType": "S" },
            ],
            "KeySchema": [
                { "AttributeName": PARTITION, "KeyType": "HASH" },
                { "AttributeName": SORT, "KeyType": "RANGE" },
            ],
        });
        match self.client.call::<Value>("CreateTable", &create).await {
            Err(error) if error.is("ResourceInUseException") => return Ok(()),
            created => created?,
        };
        let mut backoff = Backoff::new(&self.platform, deadline);
        while self.describe().await?["TableStatus"] != "ACTIVE" && backoff.wait().await {}
        let expiry = json!({
            "TableName": self.table,
            "TimeToLiveSpecification": { "AttributeName": EXPIRES, "Enabled": true },
        });
        self.client.call::<Value>("UpdateTimeToLive", &expiry).await.map(drop)
    }

    async fn describe(&self) -> Result<Value, CallError> {
        let input = json!({ "TableName": self.table });
        Ok(self.client.call::<Value>("DescribeTable", &input).await?["Table"].clone())
    }
}
