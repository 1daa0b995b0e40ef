//! Catalogs and namespaces that another catalog owns.

mod adoption;
mod connections;
mod faults;
mod forwarding;
mod grants;
mod hive;
mod metastore;
mod storage;

use serac_core::{CheckOptions, Credentials};
use serac_model::{OperatorLimits, RealmSettings};
use serac_tests::{Client, Pending, Reply, Rig, Value, grant, json};

pub const MOUNT: &str = "/api/catalog/serac/v1/demo/namespaces/db/mount";
/// Inside the demo catalog's allowed location.
pub const OLD: &str = "s3://warehouse/demo/old";

/// A stack with a second realm, whose catalog `old` is the remote and has the table `sales.t`.
pub struct Pair {
    pub rig: Rig,
    /// Root of the remote, at `old`.
    pub remote: Client,
    pub credentials: Credentials,
}

impl Pair {
    pub async fn start() -> Self {
        let rig = Rig::start().await;
        let credentials = Credentials::random(rig.stack.serac().platform());
        let settings = RealmSettings { limits: OperatorLimits::local(), ..Default::default() };
        rig.admin().create_realm("far", settings, &credentials).await.unwrap();
        let root = rig.anonymous.with_header("polaris-realm", "far").log_in(&credentials).await;
        create_catalog(&rig, &root, "old", OLD, json!({})).await.expect(201);
        allow_content(&root, "old").await;
        let remote = root.catalog("old");
        remote.create_namespace(&["sales"]).await;
        remote.create_table(&["sales"], "t").await;
        Self { rig, remote, credentials }
    }

    /// With the remote's `sales` mounted as `demo.db`.
    pub async fn mounted() -> Self {
        let pair = Self::start().await;
        pair.mount(pair.connection()).await.ok();
        pair
    }

    pub fn connection(&self) -> Value {
        json!({
            "connectionType": "ICEBERG_REST",
            "uri": format!("{}/api/catalog", self.rig.stack.url()),
            "remoteCatalogName": "old",
            "properties": { "header.Polaris-Realm": "far" },
            "authenticationParameters": {
                "authenticationType": "OAUTH",
                "clientId": self.credentials.client_id,
                "clientSecret": self.credentials.client_secret.expose(),
                "scopes": ["PRINCIPAL_ROLE:ALL"],
            },
        })
    }

    pub fn mount(&self, connection: Value) -> Pending {
        self.rig.root.put(MOUNT, json!({ "connection": connection, "remote-namespace": ["sales"] }))
    }
}

/// `fields` on top of an internal catalog with the demo one's storage.
async fn create_catalog(
    rig: &Rig,
    root: &Client,
    name: &str,
    location: &str,
    mut fields: Value,
) -> Reply {
    let mut demo = rig.management.get("catalogs/demo").await.ok();
    fields["name"] = name.into();
    fields["properties"]["default-base-location"] = location.into();
    fields["storageConfigInfo"] = demo["storageConfigInfo"].take();
    fields["storageConfigInfo"]["allowedLocations"] = json!([location]);
    root.management().post("catalogs", json!({ "catalog": fields })).await
}

async fn allow_content(root: &Client, catalog: &str) {
    let path = format!("catalogs/{catalog}/catalog-roles/catalog_admin/grants");
    root.management().put(path, grant::on_catalog("CATALOG_MANAGE_CONTENT")).await.expect(201);
}

pub async fn set_switch(rig: &Rig, name: &str, value: bool) {
    let properties = json!({ format!("polaris.config.{name}"): value.to_string() });
    rig.management.put("catalogs/demo", json!({ "properties": properties })).await.ok();
}

/// The tests' snapshots name manifest lists that nobody writes.
async fn assert_sound(rig: &Rig) {
    let realm = &rig.stack.settings().default_realm;
    let findings = rig
        .admin()
        .check(realm, CheckOptions { skip_files: true, repair: false }, &|_| {})
        .await
        .unwrap();
    assert!(findings.is_empty(), "{findings:#?}");
}

fn names(listing: &Value) -> Vec<Value> {
    crate::iceberg::fixtures::each(&listing["identifiers"], "name")
}
