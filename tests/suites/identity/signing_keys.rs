use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serac_core::Services;
use serac_tests::{Client, Rig, Value};

use super::{CONFIG, REALM, UNAUTHORIZED};

fn key_id(client: &Client) -> Value {
    let header = BASE64_URL_SAFE_NO_PAD.decode(client.token().split('.').next().unwrap()).unwrap();
    serde_json::from_slice::<Value>(&header).unwrap()["kid"].take()
}

#[tokio::test]
async fn rotation_ends_no_token_on_any_instance() {
    let rig = Rig::start().await;
    rig.admin().rotate_signing_key(REALM).await.unwrap();
    let newer = rig.instance().log_in(rig.stack.root()).await;
    assert_ne!(key_id(&newer), key_id(&rig.root));

    // The first instance has cached the realm from before the rotation.
    newer.through(rig.root.url()).get(CONFIG).await.ok();
    rig.instance().get(CONFIG).await.ok();
    assert_eq!(key_id(&rig.root_again().await), key_id(&newer));
}

#[tokio::test]
async fn a_key_stays_for_as_long_as_its_last_token_and_no_longer() {
    let rig = Rig::start().await;
    let first = rig.admin().rotate_signing_key(REALM).await.unwrap().keys[0].id;
    rig.clock.advance(Duration::from_secs(50 * 60));
    let realm = rig.admin().rotate_signing_key(REALM).await.unwrap();
    assert_eq!(realm.keys.len(), 3);
    rig.instance().get(CONFIG).await.ok();

    rig.clock.advance(Duration::from_secs(15 * 60));
    let realm = rig.admin().rotate_signing_key(REALM).await.unwrap();
    assert_eq!(realm.keys.len(), 3);
    assert!(realm.keys.iter().all(|key| key.id != first));
    let private = rig.admin().secrets().get(realm.id, "signing-keys").await.unwrap().unwrap();
    assert!(!private.expose().contains(&first.to_string()));
}

#[tokio::test]
async fn revoking_the_older_keys_ends_their_tokens() {
    let rig = Rig::start().await;
    rig.admin().rotate_signing_key(REALM).await.unwrap();
    rig.admin().revoke_older_signing_keys(REALM).await.unwrap();
    rig.clock.advance(Services::REALM_CACHE_LIFE);
    rig.root.get(CONFIG).await.refused(401, UNAUTHORIZED);
    rig.root_again().await.get(CONFIG).await.ok();
}
