//! Pages of results. A cursor only says where to go on, so it needs no signature.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use schemars::JsonSchema;
use serac_core::Paging;
use serac_model::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const DEFAULT_LIMIT: u8 = 50;
const MAX_LIMIT: u8 = 200;

#[derive(Deserialize, JsonSchema)]
pub struct PageArguments {
    /// The most results to return. 50 by default.
    #[schemars(range(min = 1, max = 200))]
    limit: Option<u64>,
    /// The next_cursor of the previous call, whose other arguments must stay the same.
    cursor: Option<String>,
}

impl PageArguments {
    pub fn limit(&self) -> u8 {
        let asked = self.limit.map(|limit| u8::try_from(limit).unwrap_or(MAX_LIMIT));
        asked.unwrap_or(DEFAULT_LIMIT).clamp(1, MAX_LIMIT)
    }

    /// For an operation that has page tokens of its own.
    pub fn paging(&self) -> Paging {
        Paging { token: self.cursor.clone(), size: Some(self.limit().into()) }
    }

    pub fn position<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let Some(cursor) = self.cursor.as_ref().filter(|it| !it.is_empty()) else {
            return Ok(None);
        };
        let json = URL_SAFE_NO_PAD.decode(cursor).map_err(|_| foreign_cursor())?;
        serde_json::from_slice(&json).map(Some).map_err(|_| foreign_cursor())
    }

    /// This page of `all`, in the order of their keys, and the cursor of the next.
    pub fn of<K, T>(
        &self,
        all: impl IntoIterator<Item = (K, T)>,
    ) -> Result<(Vec<T>, Option<String>)>
    where
        K: Ord + Serialize + DeserializeOwned,
    {
        let (after, limit) = (self.position::<K>()?, usize::from(self.limit()));
        let is_later = |(key, _): &(K, T)| after.as_ref().is_none_or(|after| key > after);
        let mut page: Vec<_> = all.into_iter().filter(is_later).collect();
        page.sort_by(|a, b| a.0.cmp(&b.0));
        let next = page.get(limit).and(page.get(limit - 1)).and_then(|(last, _)| cursor(last));
        Ok((page.into_iter().take(limit).map(|(_, item)| item).collect(), next))
    }

    pub fn of_names(
        &self,
        names: impl IntoIterator<Item = String>,
    ) -> Result<(Vec<String>, Option<String>)> {
        self.of(names.into_iter().map(|name| (name.clone(), name)))
    }
}

pub fn cursor(position: &impl Serialize) -> Option<String> {
    serde_json::to_vec(position).ok().map(|json| URL_SAFE_NO_PAD.encode(json))
}

pub fn foreign_cursor() -> Error {
    Error::illegal("The cursor did not come from this tool with these arguments")
}
