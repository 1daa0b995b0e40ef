//! One HTTP request from Serac to AWS.

use std::fmt;

use bytes::Bytes;
use http::Response;
use serde_json::{Value, json};

tokio::task_local! {
    /// The number of the client's operation that the current task serves.
    pub static ORIGIN: u64;
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Service {
    DynamoDb,
    S3,
    Sts,
    Secrets,
    Events,
    /// A REST catalog, for a mount to name.
    Remote,
}

#[derive(Clone)]
pub struct Call {
    /// Zero for the operator's commands and the worker.
    pub origin: u64,
    pub service: Service,
    /// DynamoDB's or Secrets Manager's name for it, or else the HTTP method.
    pub operation: String,
    pub path: String,
    pub query: String,
    pub body: Bytes,
    /// The partition and sort keys of the items that a write to DynamoDB names.
    pub keys: Vec<(String, String)>,
}

impl Call {
    pub fn new(request: http::Request<Bytes>) -> Self {
        let target = request.headers().get("x-amz-target").and_then(|it| it.to_str().ok());
        let (service, operation) = match target.and_then(|target| target.split_once('.')) {
            Some(("secretsmanager", operation)) => (Service::Secrets, operation),
            Some(("AWSEvents", operation)) => (Service::Events, operation),
            Some((_, operation)) => (Service::DynamoDb, operation),
            None if request.uri().path() == "/" => (Service::Sts, "AssumeRole"),
            None if request.uri().path().starts_with("/v1/") => (Service::Remote, "GET"),
            None if request.uri().query().is_some_and(is_bulk_delete) => (Service::S3, "DELETE"),
            None => (Service::S3, request.method().as_str()),
        };
        let mut call = Self {
            origin: ORIGIN.try_with(|origin| *origin).unwrap_or(0),
            service,
            operation: operation.to_owned(),
            path: request.uri().path().to_owned(),
            query: request.uri().query().unwrap_or_default().to_owned(),
            body: request.into_body(),
            keys: Vec::new(),
        };
        if call.writes_items() {
            collect_keys(&call.json(), &mut call.keys);
        }
        call
    }

    pub fn is(&self, operation: &str) -> bool {
        self.operation == operation
    }

    /// The paths of the files that it deletes.
    pub fn deleted(&self) -> Vec<String> {
        if !is_bulk_delete(&self.query) {
            return Vec::from_iter(self.is("DELETE").then(|| self.path.clone()));
        }
        let (bucket, body) = (self.path.trim_end_matches('/'), String::from_utf8_lossy(&self.body));
        let keys = body.split("<Key>").filter_map(|rest| rest.split_once("</Key>"));
        keys.map(|(key, _)| format!("{bucket}/{key}")).collect()
    }

    pub fn is_transaction(&self) -> bool {
        self.is("TransactWriteItems")
    }

    pub fn writes_items(&self) -> bool {
        self.is_transaction()
            || ["PutItem", "UpdateItem", "DeleteItem", "BatchWriteItem"]
                .iter()
                .any(|it| self.is(it))
    }

    /// Whether it writes, or checks, an item of this kind.
    pub fn writes(&self, kind: &str) -> bool {
        self.keys.iter().any(|(partition, _)| partition.split('#').nth(1) == Some(kind))
    }

    /// The items that it reads. A query counts as one item of its partition.
    pub fn keys_read(&self) -> Vec<(String, String)> {
        let (request, mut keys) = (self.json(), Vec::new());
        match request["ExpressionAttributeValues"][":pk"]["S"].as_str() {
            Some(partition) => keys.push((partition.to_owned(), "-".to_owned())),
            None => collect_keys(&request, &mut keys),
        }
        keys
    }

    pub fn makes_copies(&self) -> bool {
        self.is_transaction() && self.writes("copy") && !self.deletes_copies()
    }

    pub fn deletes_copies(&self) -> bool {
        self.writes("copy") && self.mentions(r#""Delete":"#)
    }

    /// Whether it writes a claim that a cleanup holds while it deletes.
    pub fn claims_for_deletion(&self) -> bool {
        self.writes("claim") && self.mentions(r#""deleting":{"BOOL":true}"#)
    }

    pub fn mentions(&self, text: &str) -> bool {
        std::str::from_utf8(&self.body).is_ok_and(|body| body.contains(text))
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn edited(&self, edit: impl FnOnce(&mut Value)) -> Self {
        let mut body = self.json();
        edit(&mut body);
        Self { body: body.to_string().into(), ..self.clone() }
    }

    /// The service's way to say `code`. A transaction gives it as the reason for each action.
    pub fn refusal(&self, status: u16, code: &str, as_reason: Option<&str>) -> Response<Bytes> {
        let body = match (self.service, as_reason.filter(|_| self.is_transaction())) {
            (Service::S3, _) => format!("<Error><Code>{code}</Code></Error>"),
            (Service::Sts, _) => {
                format!("<ErrorResponse><Error><Code>{code}</Code></Error></ErrorResponse>")
            }
            (_, None) => json!({ "__type": code, "message": "injected" }).to_string(),
            (_, Some(reason)) => {
                let mut reasons = vec![json!({ "Code": "None" }); self.keys.len() - 1];
                reasons.push(json!({ "Code": reason }));
                json!({ "__type": "TransactionCanceledException", "CancellationReasons": reasons })
                    .to_string()
            }
        };
        response(status, body)
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{} {} {}", self.origin, self.operation, self.path.trim_start_matches('/'))?;
        self.keys.iter().try_for_each(|(partition, sort)| {
            let partition = partition.split_once('#').map_or(&**partition, |(_, rest)| rest);
            write!(f, " [{partition:.22} {sort:.24}]")
        })
    }
}

pub fn response(status: u16, body: impl Into<Bytes>) -> Response<Bytes> {
    Response::builder().status(status).body(body.into()).expect("the status is valid")
}

/// Whether requests for different tables read the items of this partition.
pub fn is_shared(partition: &str) -> bool {
    let kind = partition.split('#').nth(1).unwrap_or_default();
    ["principal", "person", "principal-role", "sign-out", "binding", "catalog", "namespace"]
        .contains(&kind)
}

fn is_bulk_delete(query: &str) -> bool {
    query.trim_end_matches('=') == "delete"
}

fn collect_keys(value: &Value, keys: &mut Vec<(String, String)>) {
    match (value["pk"]["S"].as_str().zip(value["sk"]["S"].as_str()), value) {
        (Some((partition, sort)), _) => keys.push((partition.to_owned(), sort.to_owned())),
        (_, Value::Array(values)) => values.iter().for_each(|it| collect_keys(it, keys)),
        (_, Value::Object(map)) => map.values().for_each(|it| collect_keys(it, keys)),
        _ => {}
    }
}
