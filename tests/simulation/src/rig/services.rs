//! AWS with no sockets and no disk. Each call takes effect at once and whole.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use dynoxide::Database;
use http::Response;
use jiff::fmt::rfc2822::DateTimePrinter;
use serac_model::{Location, Millis};
use serac_platform::Clock;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::call::{Service, response};
use super::dice::WallClock;
use super::{Call, lock};

pub const TABLE: &str = "serac";
/// Few, so that a small table takes several pages.
const FILES_PER_PAGE: usize = 40;

pub struct FakeAws {
    database: Database,
    /// By `/bucket/key`, with the time of the write.
    files: Mutex<BTreeMap<String, (Bytes, Millis)>>,
    secrets: Mutex<BTreeMap<String, Value>>,
    clock: WallClock,
}

impl FakeAws {
    pub fn new(clock: WallClock) -> Self {
        let database = Database::memory_with_clock(Arc::new(clock.clone())).expect("SQLite opens");
        Self { database, files: Mutex::default(), secrets: Mutex::default(), clock }
    }

    pub fn answer(&self, call: &Call) -> Response<Bytes> {
        match call.service {
            Service::DynamoDb => self.dynamodb(&call.operation, &call.body),
            Service::S3 => self.s3(call),
            Service::Secrets => self.secrets_manager(call),
            Service::Sts => self.sts(),
            Service::Events => response(200, r#"{"FailedEntryCount":0}"#),
            // It passes for a configuration and for any namespace.
            Service::Remote => response(200, r#"{"namespace":["db"],"properties":{}}"#),
        }
    }

    pub fn file(&self, location: &Location) -> Option<Bytes> {
        self.read(&location.to_string())
    }

    /// `file` starts with `s3://`.
    pub fn read(&self, file: &str) -> Option<Bytes> {
        lock(&self.files).get(file.strip_prefix("s3:/")?).map(|(content, _)| content.clone())
    }

    pub fn write(&self, file: &str, content: Bytes) {
        self.set_file(&Location::parse_file(file).expect("it is a location"), Some(content));
    }

    pub fn now(&self) -> Millis {
        self.clock.now()
    }

    pub fn files_in(&self, folder: &Location) -> Vec<Location> {
        let (files, prefix) = (lock(&self.files), format!("{}/", path_of(folder)));
        let paths = files.range(prefix.clone()..).map(|(path, _)| path);
        let paths = paths.take_while(|path| path.starts_with(&prefix));
        paths
            .map(|path| Location::parse(&format!("s3:/{path}")).expect("it is a location"))
            .collect()
    }

    pub fn set_file(&self, location: &Location, content: Option<Bytes>) {
        let mut files = lock(&self.files);
        match content {
            Some(content) => files.insert(path_of(location), (content, self.now())),
            None => files.remove(&path_of(location)),
        };
    }

    /// An item as plain JSON.
    pub fn item(&self, partition: &str, sort: &str) -> Option<Value> {
        let found = self.direct("GetItem", json!({ "Key": key(partition, sort) }));
        found.get("Item").map(plain_map)
    }

    /// Every item in DynamoDB's own JSON, as [`Self::put_item`] takes it.
    pub fn items(&self) -> Vec<Value> {
        let (mut items, mut scan) = (Vec::new(), json!({}));
        loop {
            let mut page = self.direct("Scan", scan);
            items.append(page["Items"].as_array_mut().expect("a scan has items"));
            let Some(last) = page.get("LastEvaluatedKey") else { return items };
            scan = json!({ "ExclusiveStartKey": last });
        }
    }

    pub fn put_item(&self, item: &Value) {
        self.direct("PutItem", json!({ "Item": item }));
    }

    pub fn delete_item(&self, item: &Value) {
        self.direct("DeleteItem", json!({ "Key": { "pk": item["pk"], "sk": item["sk"] } }));
    }

    /// The stream's next records, and the place after them.
    pub fn stream(&self, from: Option<String>) -> (Vec<Value>, Option<String>) {
        let iterator = from.map(Value::from).unwrap_or_else(|| {
            let arn = self.direct("DescribeTable", json!({}))["Table"]["LatestStreamArn"].take();
            let stream = self.direct("DescribeStream", json!({ "StreamArn": arn }));
            let shard = &stream["StreamDescription"]["Shards"][0]["ShardId"];
            let start =
                json!({ "StreamArn": arn, "ShardId": shard, "ShardIteratorType": "TRIM_HORIZON" });
            self.direct("GetShardIterator", start)["ShardIterator"].take()
        });
        let mut page =
            self.direct("GetRecords", json!({ "ShardIterator": iterator, "Limit": 100 }));
        let records = serde_json::from_value(page["Records"].take()).expect("it has records");
        (records, page["NextShardIterator"].as_str().map(str::to_owned))
    }

    /// For a run that does not read it. Each write searches the whole stream for its end.
    pub fn end_stream(&self) {
        self.direct("UpdateTable", json!({ "StreamSpecification": { "StreamEnabled": false } }));
    }

    /// Until this is called, expired items stay readable.
    pub fn remove_expired_items(&self) {
        self.database.sweep_ttl().expect("the sweep works");
    }

    fn direct(&self, operation: &str, mut request: Value) -> Value {
        request["TableName"] = TABLE.into();
        let response = self.dynamodb(operation, request.to_string().as_bytes());
        assert!(response.status().is_success(), "{operation} failed: {:?}", response.body());
        serde_json::from_slice(response.body()).expect("DynamoDB answers in JSON")
    }

    fn dynamodb(&self, operation: &str, body: &[u8]) -> Response<Bytes> {
        let database = &self.database;
        match operation {
            "GetItem" => run(body, |it| database.get_item(it)),
            "BatchGetItem" => run(body, |it| database.batch_get_item(it)),
            "Query" => run(body, |it| database.query(it)),
            "Scan" => run(body, |it| database.scan(it)),
            "PutItem" => run(body, |it| database.put_item(it)),
            "UpdateItem" => run(body, |it| database.update_item(it)),
            "DeleteItem" => run(body, |it| database.delete_item(it)),
            "BatchWriteItem" => run(body, |it| database.batch_write_item(it)),
            "TransactWriteItems" => run(body, |it| database.transact_write_items(it)),
            "CreateTable" => run(body, |it| database.create_table(it)),
            "UpdateTable" => run(body, |it| database.update_table(it)),
            "DescribeTable" => run(body, |it| database.describe_table(it)),
            "UpdateTimeToLive" => run(body, |it| database.update_time_to_live(it)),
            "DescribeStream" => run(body, |it| database.describe_stream(it)),
            "GetShardIterator" => run(body, |it| database.get_shard_iterator(it)),
            "GetRecords" => run(body, |it| database.get_records(it)),
            other => panic!("the simulated DynamoDB has no {other}"),
        }
    }

    fn s3(&self, call: &Call) -> Response<Bytes> {
        if call.is("GET") && call.query.contains("list-type=2") {
            return self.list(call);
        }
        if call.is("GET") && call.query.split(['&', '=']).any(|it| it == "versions") {
            return response(200, "<ListVersionsResult></ListVersionsResult>");
        }
        let mut files = lock(&self.files);
        match call.operation.as_str() {
            "GET" | "HEAD" => match files.get(&call.path) {
                Some((content, _)) => response(200, content.clone()),
                None => call.refusal(404, "NoSuchKey", None),
            },
            "PUT" => {
                files.insert(call.path.clone(), (call.body.clone(), self.now()));
                response(200, "")
            }
            "DELETE" => {
                for path in call.deleted() {
                    files.remove(&path);
                }
                response(200, "<DeleteResult></DeleteResult>")
            }
            other => panic!("the simulated S3 has no {other}"),
        }
    }

    fn list(&self, call: &Call) -> Response<Bytes> {
        let bucket = format!("{}/", call.path.trim_end_matches('/'));
        let parameter = |name| call.query.split('&').find_map(|it| it.strip_prefix(name));
        let path = |name| bucket.clone() + &parameter(name).unwrap_or("").replace("%2F", "/");
        let (prefix, files) = (path("prefix="), lock(&self.files));
        let size = parameter("max-keys=").and_then(|it| it.parse().ok()).unwrap_or(usize::MAX);
        let rest = files.range(path("continuation-token=").max(prefix.clone())..);
        let mut rest = rest.take_while(|(path, _)| path.starts_with(&prefix));

        let mut xml = String::new();
        for (path, (content, written)) in rest.by_ref().take(size.min(FILES_PER_PAGE)) {
            let (key, bytes, time) = (&path[bucket.len()..], content.len(), timestamp(*written));
            xml += &format!(
                "<Contents><Key>{key}</Key><Size>{bytes}</Size>\
                 <LastModified>{time}</LastModified></Contents>"
            );
        }
        if let Some(next) = rest.next().map(|(path, _)| &path[bucket.len()..]) {
            xml += &format!(
                "<IsTruncated>true</IsTruncated>\
                 <NextContinuationToken>{next}</NextContinuationToken>"
            );
        }
        let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&timestamp(self.now()));
        let answer = Response::builder().header("date", date.expect("it is a date"));
        let xml = format!("<ListBucketResult>{xml}</ListBucketResult>");
        answer.body(xml.into()).expect("the header is valid")
    }

    fn secrets_manager(&self, call: &Call) -> Response<Bytes> {
        let (request, mut secrets) = (call.json(), lock(&self.secrets));
        let name = request.get("SecretId").unwrap_or(&request["Name"]).to_string();
        match (call.operation.as_str(), secrets.get(&name)) {
            ("GetSecretValue", Some(value)) => {
                return response(200, json!({ "SecretString": value }).to_string());
            }
            ("CreateSecret", _) | ("PutSecretValue", Some(_)) => {
                secrets.insert(name, request["SecretString"].clone())
            }
            ("DeleteSecret", Some(_)) => secrets.remove(&name),
            _ => return call.refusal(400, "ResourceNotFoundException", None),
        };
        response(200, "{}")
    }

    fn sts(&self) -> Response<Bytes> {
        let end = timestamp(self.now() + Duration::from_secs(3600));
        let xml = format!(
            "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>id</AccessKeyId>\
             <SecretAccessKey>key</SecretAccessKey><SessionToken>token</SessionToken>\
             <Expiration>{end}</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>"
        );
        response(200, xml)
    }
}

pub fn path_of(location: &Location) -> String {
    format!("/{}/{}", location.bucket(), location.path())
}

/// In whole seconds.
fn timestamp(time: Millis) -> jiff::Timestamp {
    jiff::Timestamp::from_second(time.seconds()).unwrap_or_default()
}

fn run<Q: DeserializeOwned, A: Serialize>(
    body: &[u8],
    operation: impl FnOnce(Q) -> dynoxide::Result<A>,
) -> Response<Bytes> {
    match operation(serde_json::from_slice(body).expect("the request is well formed")) {
        Ok(answer) => response(200, serde_json::to_vec(&answer).expect("the answer serializes")),
        Err(error) => response(error.status_code(), error.to_json()),
    }
}

fn key(partition: &str, sort: &str) -> Value {
    json!({ "pk": { "S": partition }, "sk": { "S": sort } })
}

pub(crate) fn plain_map(map: &Value) -> Value {
    map.as_object().into_iter().flatten().map(|(name, it)| (name.clone(), plain(it))).collect()
}

fn plain(attribute: &Value) -> Value {
    match attribute.as_object().and_then(|it| it.iter().next()).map(|(k, v)| (k.as_str(), v)) {
        Some(("M", map)) => plain_map(map),
        Some(("L", Value::Array(list))) => list.iter().map(plain).collect(),
        Some(("N", Value::String(number))) => number.parse().unwrap_or_default(),
        Some(("S" | "BOOL", value)) => value.clone(),
        _ => Value::Null,
    }
}
