//! Puts a transaction's actions into DynamoDB's terms.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::dynamodb::{AttributeValue, Item};
use crate::item::{REV, STAMP, number, text};
use crate::key::PARTITION;
use crate::mark::MARK;
use crate::transaction::{Action, CHILDREN, Condition, Effect};
use crate::{Revision, Store};

/// It has the same form in a transaction and as a call of its own.
#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Write {
    table_name: Arc<str>,
    #[serde(flatten)]
    target: Target,
    condition_expression: Option<String>,
    return_values_on_condition_check_failure: Option<&'static str>,
    #[serde(flatten)]
    terms: Terms,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "PascalCase")]
enum Target {
    Put { item: Item },
    Update { key: Item, update_expression: String },
    Delete { key: Item },
    Check { key: Item },
}

/// An expression's names and values. Only placeholders go into its text.
#[derive(Default, Serialize)]
struct Terms {
    #[serde(rename = "ExpressionAttributeNames", skip_serializing_if = "BTreeMap::is_empty")]
    names: BTreeMap<String, String>,
    #[serde(rename = "ExpressionAttributeValues", skip_serializing_if = "BTreeMap::is_empty")]
    values: Item,
}

impl Write {
    /// Its name in a transaction.
    pub fn kind(&self) -> &'static str {
        match self.target {
            Target::Put { .. } => "Put",
            Target::Update { .. } => "Update",
            Target::Delete { .. } => "Delete",
            Target::Check { .. } => "ConditionCheck",
        }
    }

    /// The call that makes it alone, if there is one.
    pub fn operation(&self) -> Option<&'static str> {
        match self.target {
            Target::Put { .. } => Some("PutItem"),
            Target::Update { .. } => Some("UpdateItem"),
            Target::Delete { .. } => Some("DeleteItem"),
            Target::Check { .. } => None,
        }
    }
}

impl Store {
    pub(crate) fn render_all(&self, actions: Vec<Action>, revision: Revision) -> Vec<Write> {
        actions.into_iter().map(|action| self.render(action, revision)).collect()
    }

    fn render(&self, action: Action, revision: Revision) -> Write {
        let key = action.key.attributes(self.realm);
        // It costs nothing, and shows whether the item has copies.
        let on_failure = action.changes_shared_item().then_some("ALL_OLD");
        let mut terms = Terms::default();
        let condition_expression = terms.condition(action.condition);
        let stamp = (STAMP.to_owned(), text(revision.stamp));
        let target = match action.effect {
            Effect::Put(mut item) => {
                item.extend(key.into_iter().chain([stamp]));
                item.entry(REV.into()).or_insert(number(revision.rev));
                Target::Put { item }
            }
            Effect::Set(mut item) => {
                item.extend([stamp]);
                let (set, raise) = (terms.set(item), terms.pair(REV, " ", number(1)));
                Target::Update { key, update_expression: format!("{set} ADD {raise}") }
            }
            Effect::Mark(item) => Target::Update { key, update_expression: terms.set(item) },
            Effect::Count(step) => {
                let (set, add) =
                    (terms.set([stamp].into()), terms.pair(CHILDREN, " ", number(step)));
                Target::Update { key, update_expression: format!("{set} ADD {add}") }
            }
            Effect::Delete => Target::Delete { key },
            Effect::Check => Target::Check { key },
        };
        Write {
            table_name: self.database.table.clone(),
            target,
            condition_expression,
            return_values_on_condition_check_failure: on_failure,
            terms,
        }
    }
}

impl Terms {
    fn pair(&mut self, attribute: &str, operator: &str, value: AttributeValue) -> String {
        let (name, placeholder) = (format!("#{attribute}"), format!(":v{}", self.values.len()));
        let term = format!("{name}{operator}{placeholder}");
        self.names.insert(name, attribute.to_owned());
        self.values.insert(placeholder, value);
        term
    }

    fn set(&mut self, item: Item) -> String {
        let pairs = item.into_iter().map(|(name, value)| self.pair(&name, " = ", value));
        format!("SET {}", pairs.collect::<Vec<_>>().join(", "))
    }

    fn condition(&mut self, condition: Condition) -> Option<String> {
        match condition {
            Condition::Always => None,
            Condition::Absent => Some(format!("attribute_not_exists({PARTITION})")),
            Condition::Present => Some(format!("attribute_exists({PARTITION})")),
            Condition::Equal(pairs) => {
                let terms = pairs.into_iter().map(|(name, value)| self.pair(name, " = ", value));
                Some(terms.collect::<Vec<_>>().join(" AND "))
            }
            Condition::At(stamp) => Some(self.pair(STAMP, " = ", text(stamp))),
            Condition::AnyOf(conditions) => {
                let terms = conditions.into_iter().filter_map(|it| self.condition(it));
                Some(format!("({})", terms.collect::<Vec<_>>().join(" OR ")))
            }
            Condition::Unmarked(condition) => {
                let unmarked = format!("NOT begins_with({})", self.pair(STAMP, ", ", text(MARK)));
                Some(match self.condition(*condition) {
                    Some(term) => format!("{term} AND {unmarked}"),
                    None => unmarked,
                })
            }
        }
    }
}
