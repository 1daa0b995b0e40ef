//! A [`Storage`] over the embedded S3 and STS, or over stand-ins for the three clouds.

mod network;
mod stand_ins;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use aws_credential_types::Credentials;
use bytes::Bytes;
use http::{Request, StatusCode};
use serac_emulator::{Cloud, CloudConfig};
use serac_model::{
    Address, AllowedLocation, ErrorKind, Id, Kind, Location, Millis, OperatorLimits, Realm,
    RealmId, RealmSettings, Result, Secret, StorageConfig, Warehouse, sha256_hex,
};
use serac_platform::sigv4;
use serac_platform::{
    AwsSettings, Clock, Deadline, Entropy, Platform, SecretStore, SystemClock, Transport,
};
use serac_protocol::{CheckStep, SignRequest, Signed};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Access, Erasure, MetadataFiles, Scope, Storage};
pub use network::{Network, Sent, pairs, xml_error};
pub use stand_ins::DELEGATION_KEY;

pub const ROLE: &str = "arn:aws:iam::123456789012:role/lake";
pub const CONTAINER: &str = "abfss://data@acct.dfs.core.windows.net";
/// 2027-01-15T08:00:00Z, when the stand-ins' clock starts.
pub const START: Millis = Millis(1_800_000_000_000);

pub type Config = BTreeMap<String, String>;

pub struct TestClock(AtomicI64);

impl TestClock {
    pub fn advance(&self, seconds: i64) {
        self.0.fetch_add(seconds * 1000, Ordering::SeqCst);
    }
}

impl Clock for TestClock {
    fn now(&self) -> Millis {
        Millis(self.0.load(Ordering::SeqCst))
    }
}

/// Makes every pause between attempts zero.
struct NoJitter;

impl Entropy for NoJitter {
    fn fill(&self, bytes: &mut [u8]) {
        bytes.fill(0);
    }
}

pub struct World {
    pub network: Arc<Network>,
    pub clock: Arc<TestClock>,
    /// Of the catalogs that are opened from now on.
    pub realm: Realm,
    storage: Arc<Storage>,
    cloud: Option<(Cloud, TempDir)>,
}

impl World {
    /// The clouds' own host names, answered in memory.
    pub async fn with_stand_ins() -> Self {
        let keys = Credentials::new("SERVERKEY", "dummy", None, None, "test");
        let settings = AwsSettings { credentials: Some(keys), ..AwsSettings::default() };
        Self::new(settings, Arc::new(TestClock(START.0.into())), None).await
    }

    /// An S3 and STS that check signatures and policies, with the buckets `lake` and `other`.
    pub async fn embedded() -> Self {
        Self::embedded_keeping(None).await
    }

    /// The same, with versioning.
    pub async fn versioned() -> Self {
        Self::embedded_keeping(Some(Duration::from_secs(86_400))).await
    }

    async fn embedded_keeping(keep_old_versions: Option<Duration>) -> Self {
        let (dir, clock) = (TempDir::new().unwrap(), TestClock(SystemClock.now().0.into()));
        let clock = Arc::new(clock);
        let shared = clock.clone();
        let config = CloudConfig {
            dir: dir.path().into(),
            buckets: vec!["lake".into(), "other".into()],
            keep_old_versions,
            hosts: Default::default(),
            now_ms: Arc::new(move || shared.now().0),
        };
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let cloud = Cloud::start(config, listener).await.unwrap();
        let (keys, endpoint) = (cloud.admin_keys(), Some(cloud.endpoint().to_owned()));
        let (id, secret) = (&keys.access_key_id, &keys.secret_access_key);
        let settings = AwsSettings {
            credentials: Some(Credentials::new(id, secret, None, None, "test")),
            s3_endpoint: endpoint.clone(),
            sts_endpoint: endpoint,
            ..AwsSettings::default()
        };
        Self::new(settings, clock, Some((cloud, dir))).await
    }

    async fn new(aws: AwsSettings, clock: Arc<TestClock>, cloud: Option<(Cloud, TempDir)>) -> Self {
        let network = Arc::new(Network::new(clock.clone()));
        let aws = AwsSettings { region: Some("us-east-1".into()), ..aws };
        let platform = Platform::new(aws, network.clone(), clock.clone(), Arc::new(NoJitter)).await;
        let secrets = SecretStore::new(&platform, "serac");

        let mut settings = RealmSettings { limits: OperatorLimits::local(), ..Default::default() };
        settings.limits.outbound_hosts.push("*.test".into());
        settings.vending.azure.client_id = Some("application".into());
        settings.vending.gcs.identity_provider = Some("//iam.googleapis.com/provider".into());
        let realm = Realm {
            id: RealmId(Id([1; 12])),
            name: "acme".into(),
            service_admin: Id([2; 12]),
            keys: Vec::new(),
            settings,
            storage_keys: Default::default(),
            shares_files: false,
            origin: None,
            deleting: false,
        };
        Self { network, clock, realm, storage: Arc::new(Storage::new(platform, secrets)), cloud }
    }

    pub fn s3(&self, fields: Value) -> Catalog {
        let locations = ["s3://lake", "s3://other"];
        self.open(
            json!({"storageType": "S3", "roleArn": ROLE, "allowedLocations": locations}),
            fields,
        )
    }

    pub fn azure(&self, fields: Value) -> Catalog {
        let base =
            json!({"storageType": "AZURE", "tenantId": "tenant", "allowedLocations": [CONTAINER]});
        self.open(base, fields)
    }

    pub fn gcs(&self, fields: Value) -> Catalog {
        let locations = ["gs://lake", "gs://other"];
        self.open(json!({"storageType": "GCS", "allowedLocations": locations}), fields)
    }

    fn open(&self, mut config: Value, fields: Value) -> Catalog {
        config.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let config: StorageConfig = serde_json::from_value(config).unwrap();
        crate::validate(&config).unwrap();
        Catalog {
            warehouse: Warehouse::open(Arc::new(self.realm.clone()), "lake", &config).unwrap(),
            storage: self.storage.clone(),
            principal: "ana".into(),
            current_file: "metadata/00003-id.metadata.json".into(),
            table: ["sales", "eu", "orders"].map(String::from).into(),
        }
    }

    pub fn store_key(&self, name: &str, key: Value) {
        let name = self.storage.secrets.full_name(self.realm.id, name);
        self.network.put_secret(name, Secret::new(key.to_string()));
    }

    /// The embedded S3's URL for `bucket/key?query`.
    pub fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.cloud.as_ref().unwrap().0.endpoint())
    }

    /// Sends a request to the embedded S3, as a client with a vended credential would.
    pub async fn send_with(&self, config: &Config, method: &str, path: &str) -> StatusCode {
        self.send_with_headers(config, method, path, &[]).await
    }

    pub async fn send_with_headers(
        &self,
        config: &Config,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
    ) -> StatusCode {
        let [id, secret, token] = ["access-key-id", "secret-access-key", "session-token"]
            .map(|key| config[&format!("s3.{key}")].clone());
        let keys = Credentials::new(id, secret, Some(token), None, "vended");
        self.send_as(&keys, method, path, headers).await.status()
    }

    /// The key of each version and delete marker in the embedded bucket `lake`.
    pub async fn versions(&self) -> Vec<String> {
        let keys = self.storage.platform.aws_settings.credentials.as_ref().unwrap();
        let listing = self.send_as(keys, "GET", "lake?versions", &[]).await.into_body();
        let listing = String::from_utf8(listing.into()).unwrap();
        listing.split("<Key>").skip(1).map(|it| it.split_once('<').unwrap().0.into()).collect()
    }

    async fn send_as(
        &self,
        keys: &Credentials,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
    ) -> http::Response<Bytes> {
        let request = Request::builder().method(method).uri(self.url(path));
        let request = headers.iter().fold(request, |it, &(name, value)| it.header(name, value));
        let mut request = request.header("content-length", 0).body(Bytes::new()).unwrap();
        let platform = &self.storage.platform;
        sigv4::sign(platform, &mut request, keys, "s3", "us-east-1", sha256_hex(&[])).unwrap();
        self.network.send(request).await.unwrap()
    }

    /// Sends a request that the server has signed.
    pub async fn send_signed(&self, method: &str, signed: &Signed, body: &str) -> StatusCode {
        let mut request = Request::builder().method(method).uri(&signed.uri);
        for (name, values) in &signed.headers {
            request = request.header(name, values.join(","));
        }
        let request = request.header("content-length", body.len()).body(body.to_owned().into());
        self.network.send(request.unwrap()).await.unwrap().status()
    }
}

/// A catalog's storage, as one principal uses it for one table.
pub struct Catalog {
    pub warehouse: Arc<Warehouse>,
    pub principal: String,
    pub table: Vec<String>,
    /// Below the table's first folder.
    pub current_file: String,
    storage: Arc<Storage>,
}

impl Catalog {
    pub async fn try_vend(&self, folders: &[&str], access: Access) -> Result<Option<Config>> {
        let vend = async |scope: &Scope<'_>| self.storage.vend(scope, deadline()).await;
        let credential = self.in_scope(folders, access, vend).await?;
        let exposed = |(key, value): (String, Secret)| (key, value.expose().to_owned());
        Ok(credential.map(|credential| credential.config.into_iter().map(exposed).collect()))
    }

    pub async fn vend(&self, folder: &str, access: Access) -> Config {
        self.try_vend(&[folder], access).await.unwrap().unwrap()
    }

    pub async fn sign(&self, folder: &str, access: Access, request: SignRequest) -> Result<Signed> {
        let sign = async |scope: &Scope<'_>| self.storage.sign(scope, request, deadline()).await;
        self.in_scope(&[folder], access, sign).await
    }

    pub async fn read(&self, file: &str) -> Result<Option<Bytes>> {
        self.storage.read(&self.admit(file), 100, deadline()).await
    }

    pub async fn write(&self, file: &str, content: &str) -> Result<()> {
        self.storage.write(&self.admit(file), content.to_owned().into(), deadline()).await
    }

    pub async fn delete(&self, file: &str) -> Result<()> {
        self.storage.delete(&self.admit(file), deadline()).await
    }

    pub async fn delete_all(&self, files: &[String]) -> Result<()> {
        let files: Vec<_> = files.iter().map(|file| self.admit(file)).collect();
        self.storage.delete_all(&files, deadline()).await
    }

    pub async fn erase(&self, file: &str) -> Result<Erasure> {
        self.storage.erase(&self.admit(file), deadline()).await
    }

    pub async fn has_files(&self, folder: &str) -> Result<bool> {
        self.storage.has_files(&self.admit(folder), deadline()).await
    }

    pub async fn list_files(&self, folder: &str, after: Option<&str>) -> Result<crate::FilePage> {
        self.storage.list_files(&self.admit(folder), after, deadline()).await
    }

    pub async fn check(&self, base: &str) -> Vec<CheckStep> {
        self.storage.check(&self.admit(base), deadline()).await
    }

    async fn in_scope<T>(
        &self,
        folders: &[&str],
        access: Access,
        act: impl AsyncFnOnce(&Scope<'_>) -> T,
    ) -> T {
        let folders: Vec<_> = folders.iter().map(|folder| self.admit(folder)).collect();
        let current = format!("{}/{}", folders[0].location(), self.current_file);
        let current = Location::parse_metadata_file(&current).unwrap();
        act(&Scope {
            metadata_files: &MetadataFiles::around(&current),
            folders: &folders,
            access,
            principal: &self.principal,
            roles: vec!["writer", "analyst"],
            table: &Address { kind: Kind::Table, catalog: "lake".into(), path: self.table.clone() },
            request_id: "request-1",
        })
        .await
    }

    fn admit(&self, location: &str) -> AllowedLocation {
        self.warehouse.admit(&Location::parse(location).unwrap()).unwrap()
    }
}

pub fn deadline() -> Deadline {
    Deadline::after(Duration::from_secs(120))
}

pub fn to_sign(method: &str, uri: &str, headers: &[(&str, &str)]) -> SignRequest {
    SignRequest {
        region: "us-east-1".into(),
        uri: uri.into(),
        method: method.into(),
        headers: headers.iter().map(|&(name, value)| (name.into(), vec![value.into()])).collect(),
        body: None,
        provider: None,
    }
}

#[track_caller]
pub fn assert_refused<T>(outcome: Result<T>, kind: ErrorKind, says: &str) {
    let error = outcome.err().unwrap_or_else(|| panic!("no refusal that says {says:?}"));
    assert_eq!(error.kind, kind, "{error}");
    assert_says(&error.message, says);
}

#[track_caller]
pub fn assert_says(text: impl AsRef<str> + Debug, part: &str) {
    assert!(text.as_ref().contains(part), "{text:?} does not say {part:?}");
}
