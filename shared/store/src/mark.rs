//! The mark on an item that has copies.

use serac_model::Id;
use serde_json::Value;

use crate::dynamodb::Item;
use crate::item::STAMP;

pub(crate) const MARK: &str = "copied:";

/// What stands in for an original's `stamp`. A placeholder has none.
pub(crate) fn mark(stamp: Option<Id>) -> String {
    stamp.map_or_else(|| MARK.to_owned(), |stamp| format!("{MARK}{stamp}"))
}

pub(crate) fn is_marked(item: &Item) -> bool {
    item.get(STAMP).and_then(|it| it.as_text()).is_some_and(|it| it.starts_with(MARK))
}

/// [`is_marked`] for an item that has been read.
pub(crate) fn has_mark(item: &Value) -> bool {
    item[STAMP].as_str().is_some_and(|it| it.starts_with(MARK))
}

/// The item as it would be without copies. `None` for a placeholder.
pub(crate) fn unmarked(mut item: Value) -> Option<Value> {
    match item[STAMP].as_str().and_then(|it| it.strip_prefix(MARK)).map(str::to_owned) {
        Some(stamp) if stamp.is_empty() => return None,
        Some(stamp) => item[STAMP] = stamp.into(),
        None => {}
    }
    Some(item)
}
