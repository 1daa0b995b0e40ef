//! Deleting in bulk, for items that nothing depends on any more.

use serac_model::{Error, Id, Result};
use serac_platform::Backoff;
use serde_json::{Value, json};

use crate::dynamodb::Item;
use crate::failure::Failure;
use crate::item::json;
use crate::{Keys, Store};

const DELETES_PER_BATCH: usize = 25;

impl Store {
    pub async fn erase(&self, keys: Keys) -> Result<()> {
        if keys.0.iter().any(|key| key.is_shared()) {
            return Err(Error::internal("An item that can have copies must be deleted with them"));
        }
        self.erase_items(keys.0.iter().map(|key| key.attributes(self.realm)).collect()).await
    }

    /// Deletes every item of the realm but its entry in the list of realms. This scans the table.
    pub async fn erase_everything(&self, progress: &(dyn Fn(usize) + Sync)) -> Result<()> {
        let mut start = None;
        loop {
            let (keys, next) = self.scan_page(start, Some("pk, sk")).await?;
            let count = keys.len();
            self.erase_items(keys).await?;
            progress(count);
            start = next;
            if start.is_none() {
                return Ok(());
            }
        }
    }

    /// The secrets of the realm's connections to other catalogs. This scans the table.
    pub async fn connection_secrets(&self) -> Result<Vec<Id>> {
        let (mut secrets, mut start) = (Vec::new(), None);
        loop {
            let (items, next) = self.scan_page(start, Some("pk, mount")).await?;
            let secret = |item| json(item)["mount"]["secret"].as_str()?.parse::<Id>().ok();
            secrets.extend(items.into_iter().filter_map(secret));
            start = next;
            if start.is_none() {
                return Ok(secrets);
            }
        }
    }

    async fn erase_items(&self, keys: Vec<Item>) -> Result<()> {
        let db = &self.database;
        for chunk in keys.chunks(DELETES_PER_BATCH) {
            let delete = |key| json!({ "DeleteRequest": { "Key": key } });
            let mut pending: Vec<Value> = chunk.iter().map(delete).collect();
            let mut backoff = Backoff::new(&db.platform, self.deadline);
            while !pending.is_empty() {
                let input = json!({ "RequestItems": { &*db.table: pending } });
                let output: Value = self.call_retrying("BatchWriteItem", &input).await?;
                let unprocessed = output["UnprocessedItems"][&*db.table].as_array();
                pending = unprocessed.cloned().unwrap_or_default();
                if !pending.is_empty() && !backoff.wait().await {
                    return Err(Failure::Throttled.into_error());
                }
            }
        }
        Ok(())
    }
}
