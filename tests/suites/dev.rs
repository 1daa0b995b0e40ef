//! `serac dev` as a process.

use std::net::TcpListener;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use serac_core::Credentials;
use serac_tests::{Client, PATIENCE, S3, Value, binary, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::main_job::{TABLE, append, create_orders, location};

const ANY_PORT: [&str; 3] = ["dev", "--port", "0"];

struct Dev {
    process: Child,
    printed: String,
    /// `dev.json`.
    file: Value,
    root: Client,
}

fn serac(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(binary("serac"));
    command.args(arguments).current_dir(folder).env_clear().kill_on_drop(true);
    command.env("AWS_EC2_METADATA_DISABLED", "true");
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

impl Dev {
    /// With the default data folder, below `folder`.
    async fn start(folder: &Path, arguments: &[&str]) -> Self {
        let mut process = serac(folder, arguments).spawn().unwrap();
        let mut output = BufReader::new(process.stdout.take().unwrap());
        let mut printed = String::new();
        let ready = async {
            while !printed.contains("print(") {
                if output.read_line(&mut printed).await.unwrap() == 0 {
                    process.stderr.take().unwrap().read_to_string(&mut printed).await.unwrap();
                    panic!("serac dev stopped: {printed}");
                }
            }
            loop {
                match std::fs::read(folder.join(".serac/dev.json")) {
                    Ok(bytes) => break serde_json::from_slice::<Value>(&bytes).unwrap(),
                    Err(_) => tokio::time::sleep(Duration::from_millis(5)).await,
                }
            }
        };
        let file = tokio::time::timeout(PATIENCE, ready).await.unwrap();
        let credentials: Credentials = serde_json::from_value(file.clone()).unwrap();
        let root = Client::new(file["url"].as_str().unwrap()).log_in(&credentials).await;
        Self { process, printed, file, root }
    }

    fn setting(&self, name: &str) -> &str {
        self.file[name].as_str().unwrap_or_else(|| panic!("dev.json has no {name}"))
    }

    fn address(&self, name: &str) -> String {
        self.setting(name).trim_start_matches("http://").to_owned()
    }

    /// `kill -9`.
    async fn kill(&mut self) {
        self.process.kill().await.unwrap();
    }
}

/// The one line with which `serac` fails.
async fn complaint(folder: &Path, arguments: &[&str]) -> String {
    let mut command = serac(folder, arguments);
    let output = tokio::time::timeout(PATIENCE, command.output()).await.unwrap().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), stderr.lines().count()), (Some(1), 1), "{stderr}");
    assert_eq!(output.stdout, b"");
    stderr
}

fn loopback() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").unwrap()
}

#[tokio::test]
async fn it_tells_people_and_scripts_how_to_connect() {
    let folder = TempDir::new().unwrap();
    let mut dev = Dev::start(folder.path(), &["--port", "0", "--log", "info"]).await;

    for name in ["url", "realm", "catalog", "client_id", "client_secret"] {
        assert!(dev.printed.contains(dev.setting(name)), "{name} is not in {}", dev.printed);
    }
    for name in ["url", "s3_endpoint", "dynamodb_endpoint"] {
        assert!(dev.setting(name).starts_with("http://127.0.0.1:"));
    }
    assert_eq!(dev.file["function_env"]["SERAC_TABLE"], dev.setting("dynamodb_table"));
    let table = create_orders(&dev.root.catalog(dev.setting("catalog"))).await;
    let (key_id, secret) = (dev.setting("s3_access_key_id"), dev.setting("s3_secret_access_key"));
    let s3 = S3::new(dev.setting("s3_endpoint"), key_id, secret, None);
    assert_eq!(s3.files("s3://warehouse/").await, [table["metadata-location"].as_str().unwrap()]);

    dev.kill().await;
    let mut log = String::new();
    dev.process.stderr.take().unwrap().read_to_string(&mut log).await.unwrap();
    assert!(log.contains(r#"principal="root" operation="create_table" status=200"#), "{log}");
    assert!(!log.contains(dev.root.token()) && !log.contains(dev.setting("client_secret")));
}

#[cfg(unix)]
#[tokio::test]
async fn its_secrets_are_private() {
    use std::os::unix::fs::PermissionsExt;

    let folder = TempDir::new().unwrap();
    let _dev = Dev::start(folder.path(), &ANY_PORT).await;
    for name in [".serac", ".serac/dev.json", ".serac/cloud/secrets.json"] {
        let mode = folder.path().join(name).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{name}");
    }
}

#[tokio::test]
async fn no_port_answers_a_web_page() {
    let folder = TempDir::new().unwrap();
    let arguments = [&ANY_PORT[..], &["--hostname", "lake.test"]].concat();
    let dev = Dev::start(folder.path(), &arguments).await;
    for name in ["url", "s3_endpoint", "dynamodb_endpoint"] {
        let (server, own) = (Client::new(dev.setting(name)), dev.setting(name));
        for (header, value, refusal) in [
            ("origin", "http://page.test", Some("another site")),
            ("origin", "http://127.0.0.1:1", Some("another site")),
            ("origin", "null", Some("another site")),
            ("host", "page.test:8181", Some("--hostname")),
            ("host", "localhost.page.test", Some("--hostname")),
            ("origin", own, None),
            ("host", "localhost:8181", None),
            ("host", "[::1]:8181", None),
            ("host", "Lake.test:8181", None),
        ] {
            for method in [http::Method::OPTIONS, http::Method::POST] {
                let reply = server.request(method, "/").header(header, value).await;
                assert_eq!(reply.header("access-control-allow-origin"), None);
                let (text, case) = (reply.text(), format!("{name} with {header}: {value}"));
                match refusal {
                    Some(words) => assert!(reply.status == 403 && text.contains(words), "{case}"),
                    None => assert!(!text.contains("The local stack"), "{case}"),
                }
            }
        }
    }
}

#[tokio::test]
async fn everything_survives_a_kill_and_a_move_to_other_ports() {
    let folder = TempDir::new().unwrap();
    let mut before = Dev::start(folder.path(), &ANY_PORT).await;
    let created = create_orders(&before.root.demo()).await;
    let file = format!("{}/data/1.parquet", location(&created));
    assert_eq!(S3::vended(&created).put(&file, "rows").await.status, 200);
    let committed = before.root.demo().post(TABLE, append(&created)).await.ok();
    before.kill().await;

    std::fs::remove_file(folder.path().join(".serac/dev.json")).unwrap();
    let endpoints = ["url", "s3_endpoint", "dynamodb_endpoint"];
    let _occupied = endpoints.map(|name| TcpListener::bind(before.address(name)));
    let after = Dev::start(folder.path(), &ANY_PORT).await;
    assert!(endpoints.iter().all(|name| after.setting(name) != before.setting(name)));
    assert_eq!(after.setting("client_secret"), before.setting("client_secret"));

    let with_old_token = before.root.through(after.setting("url")).demo();
    let loaded = with_old_token.get(TABLE).vended().await.ok();
    assert_eq!(loaded["metadata"], committed["metadata"]);
    assert_eq!(S3::vended(&loaded).get(&file).await.text(), "rows");
    with_old_token.post(TABLE, append(&loaded)).await.ok();
}

#[tokio::test]
async fn a_restart_keeps_what_the_user_changed() {
    let folder = TempDir::new().unwrap();
    let mut before = Dev::start(folder.path(), &ANY_PORT).await;
    let api = before.root.management();
    api.delete("catalogs/demo").await.expect(204);
    let chosen = json!({ "clientId": "chosen-id", "clientSecret": "chosen-secret" });
    api.post("principals/root/reset", chosen).await.ok();
    before.kill().await;

    let after = Dev::start(folder.path(), &ANY_PORT).await;
    let chosen = json!({ "client_id": "chosen-id", "client_secret": "chosen-secret" });
    let root = after.root.log_in(&serde_json::from_value(chosen).unwrap()).await;
    assert_eq!(root.management().get("catalogs").await.ok()["catalogs"], json!([]));
}

#[tokio::test]
async fn stacks_side_by_side_share_nothing() {
    let folders = [TempDir::new().unwrap(), TempDir::new().unwrap()];
    let first = Dev::start(folders[0].path(), &ANY_PORT).await;
    let second = Dev::start(folders[1].path(), &ANY_PORT).await;

    create_orders(&first.root.demo()).await;
    second.root.demo().head(TABLE).await.expect(404);
    first.root.through(second.setting("url")).demo().head(TABLE).await.expect(401);
}

#[tokio::test]
async fn a_folder_in_use_is_refused_and_left_alone() {
    let folder = TempDir::new().unwrap();
    let first = Dev::start(folder.path(), &ANY_PORT).await;

    assert!(complaint(folder.path(), &ANY_PORT).await.contains(".serac is in use"));
    assert!(folder.path().join(".serac/dev.json").exists());
    create_orders(&first.root.demo()).await;
}

#[tokio::test]
async fn other_obstacles_get_one_line_each() {
    let folder = TempDir::new().unwrap();
    let busy = loopback();
    let port = busy.local_addr().unwrap().port().to_string();
    let line = complaint(folder.path(), &["dev", "--port", &port]).await;
    assert!(line.contains(&format!("port {port} is in use")), "{line}");

    std::fs::write(folder.path().join("file"), "").unwrap();
    // A server that is not DynamoDB.
    let rig = serac_tests::Rig::start().await;
    for (flags, cause) in [
        (["--data-dir", "file"], "cannot use file as the data folder"),
        (["--dynamodb-endpoint", "not-a-url"], "must be an http or https URL"),
        (["--dynamodb-endpoint", rig.stack.url()], "cannot use DynamoDB at http://127.0.0.1:"),
    ] {
        let line = complaint(folder.path(), &[&ANY_PORT[..], &flags].concat()).await;
        assert!(line.contains(cause), "{line}");
    }
}

#[tokio::test]
async fn it_creates_reuses_and_adopts_a_table_on_another_server() {
    let server = serac_tests::Rig::start().await;
    let endpoint = &server.stack.function_env()["AWS_ENDPOINT_URL_DYNAMODB"];
    let flags = ["--dynamodb-endpoint", endpoint, "--dynamodb-table", "mine"];
    let arguments = [&ANY_PORT[..], &flags].concat();
    // Unlike DynamoDB Local, this server takes only its own keys.
    let with_its_keys = || {
        let folder = TempDir::new().unwrap();
        let cloud = folder.path().join(".serac/cloud");
        std::fs::create_dir_all(&cloud).unwrap();
        std::fs::copy(server.data_dir.path().join("cloud/keys.json"), cloud.join("keys.json"))
            .unwrap();
        folder
    };
    let folder = with_its_keys();

    let mut first = Dev::start(folder.path(), &arguments).await;
    assert_eq!(first.setting("dynamodb_endpoint"), endpoint);
    assert_eq!(first.setting("dynamodb_table"), "mine");
    create_orders(&first.root.demo()).await;
    first.kill().await;
    assert!(!folder.path().join(".serac/dynamodb.sqlite").exists());

    let mut again = Dev::start(folder.path(), &arguments).await;
    again.root.demo().get(TABLE).await.ok();
    again.kill().await;

    let new_folder = with_its_keys();
    let adopter = Dev::start(new_folder.path(), &arguments).await;
    let table = adopter.root.demo().create_table(&["shop"], "later").await;
    assert_eq!(table["config"]["s3.endpoint"], adopter.setting("s3_endpoint"));
}

/// Only Linux answers on all of 127.0.0.0/8 without being set up for it.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn host_moves_every_service_of_an_existing_stack() {
    let folder = TempDir::new().unwrap();
    let mut before = Dev::start(folder.path(), &ANY_PORT).await;
    let created = create_orders(&before.root.demo()).await;
    before.kill().await;

    let dev = Dev::start(folder.path(), &[&ANY_PORT[..], &["--host", "127.0.0.2"]].concat()).await;
    for name in ["url", "s3_endpoint", "dynamodb_endpoint"] {
        assert!(dev.setting(name).starts_with("http://127.0.0.2:"));
    }
    dev.root.demo().post(TABLE, append(&created)).await.ok();
}
