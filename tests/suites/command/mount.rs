//! `serac mount`, and the flags for a remote catalog.

use std::time::Duration;

use serac_tests::{Fault, Value, json};

use super::{Shell, assert_line};
use crate::federation::{MOUNT, OLD, Pair};

fn remote_flags(pair: &Pair) -> String {
    format!(
        "--remote {}/api/catalog --remote-warehouse old --remote-client-id {} \
         --remote-scope PRINCIPAL_ROLE:ALL --remote-property header.Polaris-Realm=far",
        pair.rig.stack.url(),
        pair.credentials.client_id
    )
}

#[tokio::test]
async fn a_namespace_is_mounted_and_adopted() {
    let pair = Pair::start().await;
    let (rig, secret) = (&pair.rig, pair.credentials.client_secret.expose());
    let shell = Shell::beside(rig);
    shell.fails("mount create demo.db", "--remote").await;
    let create = format!("mount create demo.db --remote-namespace sales {}", remote_flags(&pair));
    assert_line(&shell.feed(&create, secret).await.ok(), &format!("Locations: {OLD}/sales"));
    assert_line(&shell.ok("table list demo.db").await, "demo.db.t");

    let lost = pair.remote.create_table(&["sales"], "lost").await;
    rig.s3().delete(lost["metadata-location"].as_str().unwrap()).await;
    shell.fails("mount adopt demo.db", "1 cannot be adopted").await;
    assert_eq!(shell.json("mount show demo.db").await["state"], "mounted");

    // The wait is over before the command starts.
    rig.root.post(format!("{MOUNT}/adoption"), json!({})).await.ok();
    rig.clock.advance(Duration::from_secs(30));
    let adopted = shell.json("mount adopt demo.db --leave-behind").await;
    assert_eq!((&adopted["native"], &adopted["adopted"]), (&json!(true), &json!(1)));
    shell.fails("mount delete demo.db", "Nothing is mounted").await;
}

/// Runs `mount adopt`, of which the `slow` steps run out of time after their first batch. Steps
/// count from 0, which is the dry run. `meanwhile` runs once the first has listed the remote.
async fn adopt_slowly(pair: &Pair, slow: &[usize], meanwhile: impl Future) -> Value {
    let rig = &pair.rig;
    rig.root.post(format!("{MOUNT}/adoption"), json!({})).await.ok();
    rig.clock.advance(Duration::from_secs(30));
    // A step lists the views last. A rule does not see the calls that an earlier one takes.
    let pause = |(earlier, step): (usize, &usize)| {
        rig.aws.next("GET").mentioning("namespaces/sales/views").skip(step - earlier).pause()
    };
    let pauses: Vec<_> = slow.iter().enumerate().map(pause).collect();
    let remote = async {
        let mut meanwhile = Some(meanwhile);
        for pause in pauses {
            pause.reached().await;
            if let Some(change) = meanwhile.take() {
                change.await;
            }
            rig.clock.advance(Duration::from_secs(15));
        }
    };
    let shell = Shell::beside(rig);
    tokio::join!(shell.json("mount adopt demo.db"), remote).0
}

#[tokio::test]
async fn a_name_that_appears_behind_a_pass_is_adopted_by_the_next() {
    let pair = Pair::mounted().await;
    pair.remote.create_namespace(&["sales", "m"]).await;
    let adopted = adopt_slowly(&pair, &[1], pair.remote.create_namespace(&["sales", "a"])).await;
    assert_eq!(adopted, json!({ "native": true, "adopted": 3, "failures": [] }));
    let listed = pair.rig.demo.get("namespaces?parent=db").await.ok();
    assert_eq!(listed["namespaces"], json!([["db", "a"], ["db", "m"]]));
    pair.rig.root.get(MOUNT).await.saying("Nothing is mounted");
}

#[tokio::test]
async fn a_long_pass_that_finds_nothing_new_is_the_last() {
    let pair = Pair::mounted().await;
    let rig = &pair.rig;
    // More than a batch of tables that are listed and are not Iceberg's, as BigQuery has them.
    let names = (0..17).map(|number| format!("other{number}")).chain(["t".to_owned()]);
    let listed = names.map(|name| json!({ "namespace": ["sales"], "name": name }));
    let listed = json!({ "identifiers": Vec::from_iter(listed) }).to_string();
    let absent = json!({ "error": { "message": "not Iceberg's" } }).to_string();
    rig.aws.every("GET").mentioning("sales/tables/other").fail(Fault::Answer(404, absent));
    let table = pair.remote.get("namespaces/sales/tables/t").await.ok().to_string();
    rig.aws.every("GET").mentioning("sales/tables/t").fail(Fault::Answer(200, table));
    let listings = rig.aws.every("GET").mentioning("sales/tables").fail(Fault::Answer(200, listed));
    let team = json!({ "updates": { "team": "bi" } });
    pair.remote.post("namespaces/sales/properties", team).await.ok();

    let adopted = adopt_slowly(&pair, &[1, 3], async {}).await;
    assert_eq!(adopted, json!({ "native": true, "adopted": 1, "failures": [] }));
    assert_eq!(listings.hits(), 5, "a dry run, and two passes of two steps");
    assert_eq!(rig.demo.get("namespaces/db").await.ok()["properties"]["team"], "bi");
    assert_line(&Shell::beside(rig).ok("table list demo.db").await, "demo.db.t");
}

#[tokio::test]
async fn an_adoption_is_finished_as_it_is_without_the_remote() {
    let Pair { rig, remote, .. } = Pair::mounted().await;
    let adoption = format!("{MOUNT}/adoption");
    let lost = remote.create_table(&["sales"], "lost").await;
    rig.s3().delete(lost["metadata-location"].as_str().unwrap()).await;
    rig.root.post(&adoption, json!({})).await.ok();
    rig.clock.advance(Duration::from_secs(30));
    assert_eq!(rig.root.post(&adoption, json!({})).await.ok()["state"], "through");

    rig.aws.every("GET").mentioning("/api/catalog").fail(Fault::NotSent);
    let shell = Shell::beside(&rig);
    let shown = shell.ok("mount adopt demo.db --as-is").await;
    assert!(shown.contains("Its properties were not copied"), "{shown}");
    assert_line(&shown, "demo.db is native now.");
    assert_line(&shell.ok("table list demo.db").await, "demo.db.t");
}

#[tokio::test]
async fn a_catalog_is_federated() {
    let pair = Pair::start().await;
    let secret = pair.credentials.client_secret.expose();
    let shell = Shell::beside(&pair.rig).with("SERAC_REMOTE_SECRET", secret);
    let flags = remote_flags(&pair);
    shell.ok(&format!("catalog create fed s3://warehouse/fed --like demo {flags}")).await;
    assert_line(&shell.ok("namespace list fed").await, "fed.sales");
    let shown = shell.ok(&format!("catalog update fed {flags}")).await;
    assert!(shown.contains("ICEBERG_REST") && !shown.contains(secret), "{shown}");
}
