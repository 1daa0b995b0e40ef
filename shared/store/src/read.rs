//! Consistent reads.

use std::collections::HashMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use serac_model::{Address, Claim, ClaimSpace, Id, Location, Node, Result, VacatedFolder};
use serac_platform::Backoff;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::copies::Reading;
use crate::dynamodb::{Item, ItemPage};
use crate::failure::{Failure, Repeat, call};
use crate::item::{decode, json, text};
use crate::key::{COUNT_SHARDS, PARTITION, RawKey, SORT, in_realm};
use crate::mark::unmarked;
use crate::transaction::CHILDREN;
use crate::{Key, Keys, LinkKind, Listing, Record, StoreReader, Stored};

const KEYS_PER_BATCH: usize = 100;
const PARALLEL_BATCHES: usize = 8;

/// The items of one read. It can show half of a transaction.
#[derive(Default)]
pub struct Batch(HashMap<RawKey, Value>);

/// One state of an entity's tags.
#[derive(Debug, Clone, Copy)]
pub struct TagVersion {
    pub entity: Id,
    pub version: Id,
}

pub struct Page {
    pub names: Vec<String>,
    pub more: bool,
}

pub(crate) struct Range<'a> {
    pub partition: &'a str,
    pub prefix: Option<&'a str>,
    pub after: Option<&'a str>,
    pub backwards: bool,
}

/// The input of a `Query` or a `Scan`.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize)]
#[serde(rename_all = "PascalCase")]
struct PageRequest<'a> {
    table_name: &'a str,
    consistent_read: bool,
    key_condition_expression: Option<&'a str>,
    filter_expression: Option<&'a str>,
    expression_attribute_values: Item,
    projection_expression: Option<&'a str>,
    scan_index_forward: Option<bool>,
    exclusive_start_key: Option<Item>,
    limit: Option<i32>,
}

impl Batch {
    pub fn get<T: Record>(&self, key: &Key<T>) -> Result<Option<Stored<T>>> {
        self.raw(&key.raw).map(decode).transpose()
    }

    /// Every load asks this, so it decodes nothing else of the item.
    pub fn tags_at(&self, address: &Address) -> Option<TagVersion> {
        let item = self.raw(&Key::<Node>::at(address).raw)?;
        let id = |name| item.get(name)?.as_str()?.parse().ok();
        Some(TagVersion { version: id("tags")?, entity: id("id")? })
    }

    pub fn has_stub_at(&self, address: &Address) -> bool {
        self.raw(&Key::<Node>::at(address).raw).is_some_and(|item| item.get("stub_in").is_some())
    }

    pub fn merge(&mut self, later: Self) {
        self.0.extend(later.0);
    }

    pub(crate) fn raw(&self, key: &RawKey) -> Option<&Value> {
        self.0.get(key)
    }
}

impl StoreReader {
    pub async fn get<T: Record>(&self, key: &Key<T>) -> Result<Option<Stored<T>>> {
        self.get_raw(&key.raw).await?.as_ref().map(decode).transpose()
    }

    pub(crate) async fn get_raw(&self, key: &RawKey) -> Result<Option<Value>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Output {
            item: Option<Item>,
        }
        let (table, key) = (&self.database.table, key.attributes(self.realm));
        let input = json!({ "TableName": table, "Key": key, "ConsistentRead": true });
        let output: Output = self.call_retrying("GetItem", &input).await?;
        Ok(output.item.map(json).and_then(unmarked))
    }

    /// One `BatchGetItem`, or several side by side for more than a hundred keys.
    pub async fn read(&self, keys: Keys) -> Result<Batch> {
        self.read_from(keys, Reading::CopiesIfHot).await
    }

    pub(crate) async fn read_from(&self, keys: Keys, reading: Reading) -> Result<Batch> {
        let (mut keys, mut chunks) = (keys.0.into_iter(), Vec::new());
        while keys.len() > 0 {
            chunks.push(self.read_chunk(keys.by_ref().take(KEYS_PER_BATCH).collect(), reading));
        }
        let items: Vec<(RawKey, Value)> =
            stream::iter(chunks).buffer_unordered(PARALLEL_BATCHES).try_concat().await?;
        Ok(Batch(items.into_iter().collect()))
    }

    /// The item as it is stored, with any mark.
    pub(crate) fn with_key(&self, item: Item) -> Option<(RawKey, Value)> {
        let partition = item.get(PARTITION)?.as_text()?;
        let partition = partition.strip_prefix(&in_realm(self.realm, "")).unwrap_or(partition);
        Some((RawKey::new(partition.to_owned(), item.get(SORT)?.as_text()?), json(item)))
    }

    /// Some of the realm's items, and where the scan goes on.
    pub(crate) async fn scan_page(
        &self,
        start: Option<Item>,
        attributes: Option<&str>,
    ) -> Result<(Vec<Item>, Option<Item>)> {
        let scan = PageRequest {
            filter_expression: Some("begins_with(pk, :realm)"),
            expression_attribute_values: [(":realm".into(), text(in_realm(self.realm, "")))].into(),
            projection_expression: attributes,
            exclusive_start_key: start,
            ..self.page_request()
        };
        let page: ItemPage = self.call_retrying("Scan", &scan).await?;
        Ok((page.items, page.last_evaluated_key))
    }

    /// The items that exist, in the order of their keys.
    pub async fn get_all<T: Record>(
        &self,
        keys: impl IntoIterator<Item = Key<T>>,
    ) -> Result<Vec<Stored<T>>> {
        let keys: Vec<_> = keys.into_iter().collect();
        let batch = self.read(Keys(keys.iter().map(|key| key.raw.clone()).collect())).await?;
        keys.iter().filter_map(|key| batch.get(key).transpose()).collect()
    }

    /// The entities with these ids, under whatever names they have now.
    pub async fn nodes(&self, ids: &[Id]) -> Result<Vec<Stored<Node>>> {
        let mut found = Vec::new();
        let mut wanted = ids.to_vec();
        let mut backoff = Backoff::new(&self.database.platform, self.deadline).at_most(5);
        loop {
            let keys: Vec<_> = wanted.drain(..).map(Key::place).collect();
            let places = self.get_all(keys).await?;
            let batch =
                self.read(places.iter().map(|place| Key::<Node>::at(&place.address)).collect());
            let batch = batch.await?;
            for place in places {
                match batch.get(&Key::<Node>::at(&place.address))? {
                    Some(node) if node.id == place.id => found.push(node),
                    // It was renamed or dropped between the two reads.
                    _ => wanted.push(place.id),
                }
            }
            if wanted.is_empty() {
                return Ok(found);
            }
            if !backoff.wait().await {
                return Err(Failure::Conflict.into_error());
            }
        }
    }

    /// Names in order, from just past `after`.
    pub async fn list(
        &self,
        listing: Listing,
        after: Option<&str>,
        limit: Option<usize>,
    ) -> Result<Page> {
        let one_more = limit.map(|limit| limit.saturating_add(1));
        let mut names = self.sort_keys(&listing.partition(), after, one_more).await?;
        let more = limit.is_some_and(|limit| names.len() > limit);
        names.truncate(limit.unwrap_or(usize::MAX));
        Ok(Page { names, more })
    }

    /// The ids and names at the far ends of one entity's links of one kind.
    pub async fn links(&self, owner: Id, kind: LinkKind) -> Result<Vec<(Id, String)>> {
        let partition = Key::link(owner, kind, "").raw.partition;
        let targets = self.sort_keys(&partition, None, None).await?;
        let ends = targets.iter().map(|target| {
            let (id, name) = target.split_once(':').unwrap_or((target, ""));
            Ok((id.parse()?, name.to_owned()))
        });
        ends.collect()
    }

    /// The ids that a catalog role or a policy has links to.
    pub async fn targets(&self, owner: Id) -> Result<Vec<Id>> {
        Ok(self.links(owner, LinkKind::Target).await?.into_iter().map(|(id, _)| id).collect())
    }

    /// Up to `limit` claims strictly below `folder`, from just past the one on `after`.
    pub async fn claims_below(
        &self,
        space: ClaimSpace,
        folder: &Location,
        after: Option<&Location>,
        limit: usize,
    ) -> Result<Vec<Stored<Claim>>> {
        let RawKey { partition, sort } = Key::claim(space, folder).raw;
        let after = Key::claim(space, after.unwrap_or(folder)).raw.sort;
        let items = self.query(&partition, Some(&sort), Some(&after), Some(limit)).await?;
        items.iter().map(decode).collect()
    }

    /// The records of all the vacated folders strictly below `folder`.
    pub async fn vacated_below(&self, folder: &Location) -> Result<Vec<Stored<VacatedFolder>>> {
        let RawKey { partition, sort } = Key::vacated(folder).raw;
        self.query(&partition, Some(&sort), Some(&sort), None).await?.iter().map(decode).collect()
    }

    pub async fn has_children(&self, parent: Id) -> Result<bool> {
        let shards = (0..COUNT_SHARDS).map(|shard| RawKey::count(parent, shard));
        let batch = self.read(Keys(shards.collect())).await?;
        Ok(batch.0.values().any(|shard| shard.get(CHILDREN).is_some_and(|count| count != 0)))
    }

    pub(crate) async fn query(
        &self,
        partition: &str,
        prefix: Option<&str>,
        after: Option<&str>,
        limit: Option<usize>,
    ) -> Result<Vec<Value>> {
        self.query_range(Range { partition, prefix, after, backwards: false }, limit).await
    }

    pub(crate) async fn query_range(
        &self,
        range: Range<'_>,
        limit: Option<usize>,
    ) -> Result<Vec<Value>> {
        Ok(self.query_items(range, None, limit).await?.into_iter().map(json).collect())
    }

    async fn sort_keys(
        &self,
        partition: &str,
        after: Option<&str>,
        limit: Option<usize>,
    ) -> Result<Vec<String>> {
        let range = Range { partition, prefix: None, after, backwards: false };
        let items = self.query_items(range, Some(SORT), limit).await?;
        Ok(items.iter().filter_map(|item| Some(item.get(SORT)?.as_text()?.to_owned())).collect())
    }

    async fn query_items(
        &self,
        Range { partition, prefix, after, backwards }: Range<'_>,
        attributes: Option<&str>,
        limit: Option<usize>,
    ) -> Result<Vec<Item>> {
        let mut values = Item::from([(":pk".into(), text(in_realm(self.realm, partition)))]);
        values.extend(prefix.map(|prefix| (":prefix".into(), text(prefix))));
        let start = after.map(|after| RawKey::new(partition.into(), after).attributes(self.realm));
        let mut query = PageRequest {
            key_condition_expression: Some(match prefix {
                None => "pk = :pk",
                Some(_) => "pk = :pk AND begins_with(sk, :prefix)",
            }),
            expression_attribute_values: values,
            projection_expression: attributes,
            scan_index_forward: Some(!backwards),
            exclusive_start_key: start,
            ..self.page_request()
        };
        let mut items = Vec::new();
        loop {
            query.limit = limit.map(|limit| i32::try_from(limit - items.len()).unwrap_or(i32::MAX));
            let page: ItemPage = self.call_retrying("Query", &query).await?;
            items.extend(page.items);
            query.exclusive_start_key = page.last_evaluated_key;
            if query.exclusive_start_key.is_none() || limit.is_some_and(|it| items.len() >= it) {
                return Ok(items);
            }
        }
    }

    fn page_request(&self) -> PageRequest<'_> {
        PageRequest {
            table_name: &self.database.table,
            consistent_read: true,
            ..Default::default()
        }
    }

    /// For a call that does no harm if it arrives twice.
    pub(crate) async fn call_retrying<T: DeserializeOwned>(
        &self,
        operation: &str,
        input: &impl Serialize,
    ) -> Result<T> {
        let client = &self.database.client;
        self.retrying(|| async { client.call(operation, input).await.map_err(Failure::of) }).await
    }

    pub(crate) async fn retrying<T, F>(&self, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let output = call(&self.database.platform, self.deadline, Repeat::Always, attempt);
        output.await.map_err(Failure::into_error)
    }
}
