//! Starting, stopping and restarting.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use serac_emulator::{Cloud, DynamoDb};
use serde_json::json;

use crate::multipart::{begin, complete, put_part};
use crate::rig::{Rig, config, listener};
use crate::secrets;

#[tokio::test]
async fn everything_survives_a_restart() {
    let rig = Rig::start().await;
    let admin = rig.admin();
    let session = rig
        .session(
            json!({ "Effect": "Allow", "Action": "s3:*", "Resource": "arn:aws:s3:::lake/t/*" }),
        )
        .await;
    session.put("/lake/t/k", "v").await.expect(200);
    let upload = begin(&session, "/lake/t/large").await;
    let etag = put_part(&session, &upload, 1, b"part").await;
    admin.secrets("CreateSecret", secrets::version(1, "s")).send().await.expect(200);

    let rig = rig.restart_as_if_killed().await;
    let (admin, session) = (rig.client(admin.credentials), rig.client(session.credentials));
    assert_eq!(session.read("/lake/t/k").await, "v");
    session.put("/lake/u/k", "v").await.refused(403, "AccessDenied");
    complete(&session, &upload, &[(1, &etag)]).send().await.expect(200);
    assert_eq!(admin.read("/lake/t/large").await, "part");
    assert_eq!(secrets::current(&rig).await.json()["SecretString"], "s");
}

#[tokio::test]
async fn secrets_stay_private() {
    let rig = Rig::start().await;
    let keys = rig.cloud.admin_keys();
    assert!(!format!("{keys:?}").contains(&keys.secret_access_key));
    rig.admin().secrets("CreateSecret", secrets::version(1, "s")).send().await.expect(200);
    #[cfg(unix)]
    for name in ["keys.json", "secrets.json"] {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(rig.dir.path().join(name).metadata().unwrap().mode() & 0o777, 0o600);
    }
}

#[tokio::test]
async fn a_start_that_fails_says_why() {
    let Rig { cloud, dir, .. } = Rig::start().await;
    let config = || config(dir.path(), &Arc::default());
    let failure = async |config| Cloud::start(config, listener()).await.err().unwrap().to_string();
    assert!(failure(config()).await.ends_with("is in use by another stack"));
    let not_a_database = DynamoDb::start(Some(dir.path()), &cloud, listener()).await;
    assert!(not_a_database.err().unwrap().to_string().starts_with("cannot open"));
    drop(cloud);

    let mut bad_bucket = config();
    bad_bucket.buckets.push("No Good".into());
    assert_eq!(failure(bad_bucket).await, "\"No Good\" is not a valid bucket name");
    std::fs::write(dir.path().join("secrets.json"), "\"hunter2\"").unwrap();
    assert!(failure(config()).await.ends_with("secrets.json is damaged at line 1"));
}

#[tokio::test]
async fn a_drop_does_not_wait_for_a_stalled_client_and_frees_everything() {
    let (dir, clock) = (tempfile::tempdir().unwrap(), Arc::default());
    let cloud = Cloud::start(config(dir.path(), &clock), listener()).await.unwrap();
    let dynamodb = DynamoDb::start(None, &cloud, listener()).await.unwrap();
    let stalled = [cloud.endpoint(), dynamodb.endpoint()].map(|endpoint| {
        let mut socket = TcpStream::connect(endpoint.strip_prefix("http://").unwrap()).unwrap();
        socket
            .write_all(b"POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n")
            .unwrap();
        // Once this arrives, the server is waiting for the body.
        socket.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
        socket
    });
    drop((cloud, dynamodb));
    assert_eq!(Arc::strong_count(&clock), 1, "a task still holds the cloud's state");
    for mut socket in stalled {
        assert!(socket.read_to_end(&mut Vec::new()).is_ok());
    }
}
