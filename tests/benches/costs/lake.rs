//! A stack with one catalog and one namespace, and tables of any size.

use std::sync::Arc;

use serac_api::{Api, Slice};
use serac_bench::History;
use serac_core::Services;
use serac_dev::{ApiServer, Stack, StackConfig, TableBackend};
use serac_platform::Transport;
use serac_tests::{Client, grant, json};
use tempfile::TempDir;

pub const TABLES: &str = "namespaces/db/tables";

pub struct Lake {
    /// At the catalog `lake`, which like one on AWS names no endpoint.
    pub client: Client,
    pub stack: Stack,
    pub folder: TempDir,
}

impl Lake {
    pub async fn start(transport: Arc<dyn Transport>) -> Self {
        let folder = TempDir::new().unwrap();
        let config = StackConfig::new(folder.path());
        let config = StackConfig { table: TableBackend::InMemory, transport, ..config };
        let stack = Stack::start(config).await.unwrap();
        let root = Client::new(stack.url()).log_in(stack.root()).await;
        let catalog = json!({
            "type": "INTERNAL", "name": "lake",
            "properties": { "default-base-location": "s3://warehouse/lake" },
            "storageConfigInfo": { "storageType": "S3", "roleArn": serac_dev::STORAGE_ROLE },
        });
        let (management, content) =
            (root.management(), grant::on_catalog("CATALOG_MANAGE_CONTENT"));
        management.post("catalogs", catalog).await.expect(201);
        let grants = "catalogs/lake/catalog-roles/catalog_admin/grants";
        management.put(grants, json!({ "grant": content })).await.expect(201);
        let client = root.catalog("lake");
        client.create_namespace(&["db"]).await;
        Self { client, stack, folder }
    }

    pub async fn table(&self, name: &str, snapshots: usize) -> History {
        let created = self.client.post(TABLES, History::definition(name, snapshots)).await.ok();
        let mut history = History::of(created.to_string().as_bytes()).unwrap();
        while history.snapshots() < snapshots {
            let append = history.grow_towards(snapshots);
            let commit = self.client.post(format!("{TABLES}/{name}"), append);
            assert_eq!(commit.header("accept-encoding", "gzip").await.status, 200);
        }
        history
    }

    /// With empty caches.
    pub fn api(&self) -> Api {
        let serac =
            Services::new(self.stack.serac().platform().clone(), self.stack.settings().clone());
        Api::new(serac, Slice::all_routes()).unwrap()
    }

    /// A further instance, which has read the realm and nothing else.
    pub async fn instance(&self) -> (ApiServer, Client) {
        let server = ApiServer::start(self.api()).unwrap();
        let client = self.client.through(server.url());
        client.head("namespaces/db").await.expect(204);
        (server, client)
    }
}
