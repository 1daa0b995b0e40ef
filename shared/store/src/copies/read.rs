//! Reads a batch of items, and takes a copy in place of each that is hot.

use std::collections::{BTreeMap, HashMap, HashSet};

use futures_util::future::join_all;
use serac_model::{Error, Result};
use serac_platform::Backoff;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CONTENT, COPIES};
use crate::dynamodb::Item;
use crate::failure::{Failure, WAITS};
use crate::item::EXPIRES;
use crate::key::RawKey;
use crate::mark::unmarked;
use crate::{Store, StoreReader};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    Originals,
    CopiesIfHot,
}

/// Where the next call looks for an item.
enum Target {
    Original,
    Copy(RawKey),
    OriginalOfMissingCopy,
}

struct Wanted {
    key: RawKey,
    target: Target,
}

struct Reply {
    found: HashMap<RawKey, Value>,
    /// An unprocessed key is not a missing item.
    unprocessed: HashSet<RawKey>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct BatchInput<'a> {
    request_items: BTreeMap<&'a str, BatchKeys>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct BatchKeys {
    keys: Vec<Item>,
    #[serde(skip_deserializing)]
    consistent_read: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct BatchOutput {
    responses: BTreeMap<String, Vec<Item>>,
    #[serde(default)]
    unprocessed_keys: BTreeMap<String, BatchKeys>,
}

impl Wanted {
    fn key_to_read(&self) -> &RawKey {
        match &self.target {
            Target::Copy(copy) => copy,
            Target::Original | Target::OriginalOfMissingCopy => &self.key,
        }
    }
}

impl StoreReader {
    /// The items that exist, for as many keys as one `BatchGetItem` takes.
    pub(crate) async fn read_chunk(
        &self,
        keys: Vec<RawKey>,
        reading: Reading,
    ) -> Result<Vec<(RawKey, Value)>> {
        let mut wanted: Vec<_> = keys.into_iter().map(|key| self.locate(key, reading)).collect();
        let mut backoff = Backoff::new(&self.database.platform, self.deadline);
        let (mut items, mut refusals) = (Vec::new(), 0);
        while !wanted.is_empty() {
            let mut throttled = std::mem::take(&mut wanted);
            let reply = self.batch_get(&throttled).await?;
            match reply {
                Some(Reply { found, unprocessed }) => {
                    let is_read = |it: &mut Wanted| !unprocessed.contains(it.key_to_read());
                    let read: Vec<_> = throttled.extract_if(.., is_read).collect();
                    wanted = self.collect_items(read, found, &mut items).await;
                    refusals = 0;
                }
                None => refusals += 1,
            }
            if throttled.is_empty() {
                continue;
            }
            self.note_throttled(&throttled);
            if refusals > WAITS || !backoff.wait().await {
                return Err(Failure::Throttled.into_error());
            }
            wanted.extend(throttled.into_iter().map(|it| self.locate(it.key, reading)));
        }
        Ok(items)
    }

    fn locate(&self, key: RawKey, reading: Reading) -> Wanted {
        let db = &self.database;
        if reading == Reading::Originals || !db.hot_keys.has(self.realm, &key) {
            return Wanted { key, target: Target::Original };
        }
        let [dice] = db.platform.random();
        Wanted { target: Target::Copy(key.copy(dice % COPIES)), key }
    }

    fn note_throttled(&self, throttled: &[Wanted]) {
        // If any other key is among them, the whole table may be throttled, and no copy helps.
        if throttled.iter().all(|it| it.key.is_shared()) {
            let db = &self.database;
            for wanted in throttled {
                db.hot_keys.note_throttled(self.realm, &wanted.key, db.platform.now());
            }
        }
    }

    /// Adds what was `found` to `items`, and gives the originals of the copies that were missing.
    async fn collect_items(
        &self,
        read: Vec<Wanted>,
        mut found: HashMap<RawKey, Value>,
        items: &mut Vec<(RawKey, Value)>,
    ) -> Vec<Wanted> {
        let db = &self.database;
        let (mut missing, mut copyings) = (Vec::new(), Vec::new());
        for Wanted { key, target } in read {
            let item = match target {
                Target::Original => found.remove(&key).and_then(unmarked),
                Target::Copy(copy) => {
                    let now = db.platform.now().seconds();
                    let is_alive = |it: &Value| it[EXPIRES].as_i64().is_some_and(|end| now < end);
                    let Some(mut copy) = found.remove(&copy).filter(is_alive) else {
                        missing.push(Wanted { key, target: Target::OriginalOfMissingCopy });
                        continue;
                    };
                    db.hot_keys.note_copy_found(self.realm, &key);
                    Some(copy[CONTENT].take()).filter(Value::is_object)
                }
                Target::OriginalOfMissingCopy => {
                    let item = found.remove(&key).and_then(unmarked);
                    let [dice] = db.platform.random();
                    if db.hot_keys.note_copy_missing(self.realm, &key, db.platform.now(), dice) {
                        let store = Store(self.clone());
                        copyings.push(Box::pin(store.make_copies(key.clone(), item.clone())));
                    }
                    item
                }
            };
            items.extend(item.map(|item| (key, item)));
        }
        // The request waits for them, since Lambda freezes an instance that has answered.
        join_all(copyings).await;
        missing
    }

    /// `None` if DynamoDB throttled the whole call.
    async fn batch_get(&self, wanted: &[Wanted]) -> Result<Option<Reply>> {
        let db = &self.database;
        let keys: Vec<Item> =
            wanted.iter().map(|it| it.key_to_read().attributes(self.realm)).collect();
        let keys = BatchKeys { keys, consistent_read: true };
        let input = BatchInput { request_items: [(&*db.table, keys)].into() };
        let output = self.retrying(|| async {
            match db.client.call::<BatchOutput>("BatchGetItem", &input).await.map_err(Failure::of) {
                Err(Failure::Throttled) => Ok(None),
                output => output.map(Some),
            }
        });
        let Some(output) = output.await? else { return Ok(None) };
        let found = output.responses.into_values().flatten();
        let found: Option<HashMap<_, _>> = found.map(|item| self.with_key(item)).collect();
        let left = output.unprocessed_keys.into_values().flat_map(|left| left.keys);
        let left: Option<HashSet<_>> = left.map(|key| self.with_key(key).map(|it| it.0)).collect();
        match (found, left) {
            (Some(found), Some(unprocessed)) => Ok(Some(Reply { found, unprocessed })),
            _ => Err(Error::internal("DynamoDB gave an item that has no key")),
        }
    }
}
