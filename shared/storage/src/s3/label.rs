//! A session's name and tags, which show in CloudTrail.

use serac_model::{SessionField, sha256_hex};
use serde::Serialize;

use crate::scope::ResolvedScope;

const NAME_CHARS: usize = 64;
const TAG_CHARS: usize = 256;

#[derive(Serialize)]
pub(super) struct Label {
    pub name: String,
    pub tags: Vec<(&'static str, String)>,
}

impl Label {
    pub fn of(scope: &ResolvedScope<'_>) -> Self {
        let settings = &scope.warehouse.realm().settings.vending;
        let name = match scope.requester {
            Some(_) => {
                name(settings.session_name.iter().filter_map(|&f| value(scope, f)).collect())
            }
            None => "serac.server".to_owned(),
        };
        let tag = |&field| Some((tag_key(field), tag_value(&value(scope, field)?)));
        let mut tags: Vec<_> = settings.session_tags.iter().filter_map(tag).collect();
        tags.sort();
        tags.dedup();
        Self { name, tags }
    }
}

fn value(scope: &ResolvedScope<'_>, field: SessionField) -> Option<String> {
    Some(match field {
        SessionField::Realm => scope.warehouse.realm().name.clone(),
        SessionField::Catalog => scope.warehouse.catalog().to_owned(),
        SessionField::Namespace => scope.requester?.table.path.split_last()?.1.join("."),
        SessionField::Table => scope.requester?.table.path.last()?.clone(),
        SessionField::Principal => scope.requester?.principal.to_owned(),
        SessionField::Roles => {
            let mut roles = scope.requester?.roles.clone();
            roles.sort_unstable();
            // STS takes no comma in a tag.
            roles.join(" ")
        }
        SessionField::TraceId => scope.requester?.request_id.to_owned(),
    })
}

/// The fields share the room evenly, and a short one leaves its share to those after it.
fn name(fields: Vec<String>) -> String {
    let mut name = "serac".to_owned();
    for (done, field) in fields.iter().enumerate() {
        let share = NAME_CHARS.saturating_sub(name.len()) / (fields.len() - done);
        name.extend(["-", field].concat().chars().take(share).map(|c| plain(c, "_+=,.@-")));
    }
    name
}

/// Polaris's keys, so that policies written for it go on working.
fn tag_key(field: SessionField) -> &'static str {
    match field {
        SessionField::Realm => "polaris:realm",
        SessionField::Catalog => "polaris:catalog",
        SessionField::Namespace => "polaris:namespace",
        SessionField::Table => "polaris:table",
        SessionField::Principal => "polaris:principal",
        SessionField::Roles => "polaris:roles",
        SessionField::TraceId => "polaris:trace_id",
    }
}

/// Policies can test a tag, so a value that had to change gets a hash that tells it from its
/// look-alikes.
fn tag_value(text: &str) -> String {
    let kept = |length| text.chars().take(length).map(|c| plain(c, " _.:/=+-@")).collect();
    let whole: String = kept(TAG_CHARS);
    if whole == text {
        return whole;
    }
    let hash: String = sha256_hex(text.as_bytes()).chars().take(16).collect();
    format!("{}-{hash}", kept(TAG_CHARS - 17))
}

fn plain(c: char, extra: &str) -> char {
    if c.is_ascii_alphanumeric() || extra.contains(c) { c } else { '_' }
}
