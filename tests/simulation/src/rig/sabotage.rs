//! Takes a safeguard away underneath Serac, to show that the checks can fail.

use bytes::Bytes;
use http::Response;
use serde_json::{Value, json};

use super::Call;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Sabotage {
    /// A swap lands whatever the table points at
    SwapCondition,
    /// A write whose reply was lost is taken for one that lost its race
    OwnWriteCheck,
    /// Nobody sees the claims below a folder
    OverlapClaim,
    /// An undrop leaves the table's purge in the queue
    PurgeCancellation,
    /// Nothing records who owned a folder last
    FormerOwner,
    /// A commit records no checksum of its file
    Checksum,
}

impl Sabotage {
    pub(super) fn rewrite(self, call: &Call) -> Option<Call> {
        match self {
            Self::SwapCondition if call.is("UpdateItem") && call.writes("table") => {
                Some(call.edited(|update| {
                    // DynamoDB refuses names and values that no expression uses.
                    let condition = update["ConditionExpression"].as_str().unwrap_or_default();
                    update["ConditionExpression"] =
                        format!("({condition}) OR attribute_exists(pk)").into();
                }))
            }
            Self::OverlapClaim if call.is("Query") && call.mentions("#claim#") => {
                let body = String::from_utf8_lossy(&call.body).replace("#claim#", "#nothing#");
                Some(Call { body: body.into(), ..call.clone() })
            }
            Self::PurgeCancellation if call.is_transaction() && call.mentions("UNDROP") => {
                Some(call.edited(|transaction| {
                    if let Some(writes) = transaction["TransactItems"].as_array_mut() {
                        writes.retain(|write| write.get("Delete").is_none());
                    }
                }))
            }
            Self::FormerOwner if call.writes("vacated") => Some(call.edited(|request| {
                match request.get_mut("TransactItems").and_then(Value::as_array_mut) {
                    Some(writes) => writes.retain(|it| !it.to_string().contains("#vacated#")),
                    None => request["Item"]["departures"] = json!({ "L": [] }),
                }
            })),
            Self::Checksum if call.writes("table") => {
                let body = String::from_utf8_lossy(&call.body).replace("sha256", "ignored");
                Some(Call { body: body.into(), ..call.clone() })
            }
            _ => None,
        }
    }

    /// What an SDK's own retry would hear.
    pub(super) fn in_place_of_lost_reply(self, call: &Call) -> Option<Response<Bytes>> {
        (self == Self::OwnWriteCheck && call.writes("table")).then(|| {
            call.refusal(400, "ConditionalCheckFailedException", Some("ConditionalCheckFailed"))
        })
    }
}
