//! DynamoDB's JSON protocol. dynoxide has a server of its own, but that verifies no signature,
//! invites every web page, and can only be given a socket, which anyone could reach past a proxy.

use std::sync::Arc;

use dynoxide::{Database, DynoxideError};
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use s3s::Body;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::iam::{Authority, Caller, sigv4};
use crate::server::response;

const MAX_CALL_BYTES: usize = 16 * 1024 * 1024;
const TARGETS: [&str; 2] = ["DynamoDB_20120810.", "DynamoDBStreams_20120810."];

/// A status and a body in JSON.
type Reply = (StatusCode, String);

/// Blocks its thread, which serves nothing else.
pub async fn answer(
    database: Database,
    authority: Arc<Authority>,
    request: Request<Incoming>,
) -> Response<Body> {
    let (head, body) = request.into_parts();
    let (status, body) = match Limited::new(body, MAX_CALL_BYTES).collect().await {
        Err(_) => refusal("ValidationException", "The body is cut short or exceeds 16 MB."),
        Ok(body) => {
            let request = Request::from_parts(head, body.to_bytes());
            match sigv4::authenticate(&authority, "dynamodb", &request).map(|it| it.caller) {
                Err(rejection) => refusal(rejection.json_code(), rejection.message()),
                Ok(Caller::Session(..)) => {
                    refusal("AccessDeniedException", "Only the administrator may use DynamoDB.")
                }
                Ok(Caller::Admin) => {
                    let target = sigv4::header(request.headers(), "x-amz-target").unwrap_or("");
                    let operation = TARGETS.iter().find_map(|start| target.strip_prefix(start));
                    dispatch(&database, operation.unwrap_or(""), request.body())
                }
            }
        }
    };
    response(status, "application/x-amz-json-1.0", body).map(Body::from)
}

fn dispatch(database: &Database, operation: &str, body: &[u8]) -> Reply {
    match operation {
        "BatchExecuteStatement" => run(body, |it| database.batch_execute_statement(it)),
        "BatchGetItem" => run(body, |it| database.batch_get_item(it)),
        "BatchWriteItem" => run(body, |it| database.batch_write_item(it)),
        "CreateTable" => run(body, |it| database.create_table(it)),
        "DeleteItem" => run(body, |it| database.delete_item(it)),
        "DeleteTable" => run(body, |it| database.delete_table(it)),
        "DescribeStream" => run(body, |it| database.describe_stream(it)),
        "DescribeTable" => run(body, |it| database.describe_table(it)),
        "DescribeTimeToLive" => run(body, |it| database.describe_time_to_live(it)),
        "ExecuteStatement" => run(body, |it| database.execute_statement(it)),
        "ExecuteTransaction" => run(body, |it| database.execute_transaction(it)),
        "GetItem" => run(body, |it| database.get_item(it)),
        "GetRecords" => run(body, |it| database.get_records(it)),
        "GetShardIterator" => run(body, |it| database.get_shard_iterator(it)),
        "ListStreams" => run(body, |it| database.list_streams(it)),
        "ListTables" => run(body, |it| database.list_tables(it)),
        "ListTagsOfResource" => run(body, |it| database.list_tags_of_resource(it)),
        "PutItem" => run(body, |it| database.put_item(it)),
        "Query" => run(body, |it| database.query(it)),
        "Scan" => run(body, |it| database.scan(it)),
        "TagResource" => run(body, |it| database.tag_resource(it)),
        "TransactGetItems" => run(body, |it| database.transact_get_items(it)),
        "TransactWriteItems" => run(body, |it| database.transact_write_items(it)),
        "UntagResource" => run(body, |it| database.untag_resource(it)),
        "UpdateItem" => run(body, |it| database.update_item(it)),
        "UpdateTable" => run(body, |it| database.update_table(it)),
        "UpdateTimeToLive" => run(body, |it| database.update_time_to_live(it)),
        _ => refusal("UnknownOperationException", "The embedded DynamoDB has no such operation."),
    }
}

fn run<I: DeserializeOwned, O: Serialize>(
    body: &[u8],
    operation: impl FnOnce(I) -> dynoxide::Result<O>,
) -> Reply {
    let input = match serde_json::from_slice(body) {
        Ok(input) => input,
        Err(error) => return refusal("ValidationException", &error.to_string()),
    };
    let output = operation(input).and_then(|output| {
        serde_json::to_string(&output)
            .map_err(|error| DynoxideError::InternalServerError(error.to_string()))
    });
    match output {
        Ok(json) => (StatusCode::OK, json),
        Err(error) => {
            let status = StatusCode::from_u16(error.status_code());
            (status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), error.to_json())
        }
    }
}

fn refusal(code: &str, message: &str) -> Reply {
    (StatusCode::BAD_REQUEST, json!({ "__type": code, "message": message }).to_string())
}
