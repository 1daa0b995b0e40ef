//! What vended credentials reach, and for how long.

use std::time::Duration;

use http::Method;
use percent_encoding::percent_decode;
use serac_model::{OperatorLimits, RealmSettings};
use serac_platform::Clock;
use serac_tests::{Fault, Rig, S3, encode, grant, json};

use super::*;

const HOUR: Duration = Duration::from_secs(3600);

#[tokio::test]
async fn tables_whose_folders_start_alike_have_no_access_across() {
    let rig = rig_with_db().await;
    let mut tables = Vec::new();
    for (n, folder) in ["t1", "t10", "t$", "t${aws:userid}", "t%31", "t1 "].iter().enumerate() {
        tables.push(create_at(&rig.demo, &format!("t{n}"), &format!("{DB}/{folder}")).await.ok());
    }
    for holder in &tables {
        let s3 = S3::vended(holder);
        for table in &tables {
            let expected = if holder == table { 200 } else { 403 };
            let folder = location(table);
            for reply in [
                s3.get(text(&table["metadata-location"])).await,
                s3.put(&format!("{folder}/data/f"), "x").await,
                s3.list(&format!("{folder}/")).await,
            ] {
                assert_eq!(reply.status, expected, "from {}: {reply:?}", location(holder));
            }
        }
    }
}

#[tokio::test]
async fn the_privilege_decides_between_writing_reading_and_nothing() {
    let rig = rig_with_db().await;
    let table = create(&rig.demo, "t", json!({})).await.ok();
    let (metadata, data) = (text(&table["metadata-location"]), format!("{}/f", location(&table)));
    let load_with = async |privilege: &str| {
        let client = rig.principal(privilege, &[grant::on_table(&["db"], "t", privilege)]).await;
        let loaded = client.demo().get("namespaces/db/tables/t").vended().await.ok();
        (loaded, client.demo().get("namespaces/db/tables/t/credentials").await)
    };
    for (privilege, put) in [("TABLE_WRITE_DATA", 200), ("TABLE_READ_DATA", 403)] {
        let (loaded, refreshed) = load_with(privilege).await;
        let s3 = S3::vended(&loaded);
        assert_eq!((s3.get(metadata).await.status, s3.put(&data, "x").await.status), (200, put));
        assert_eq!(refreshed.ok()["storage-credentials"], loaded["storage-credentials"]);
    }
    let (loaded, refreshed) = load_with("TABLE_READ_PROPERTIES").await;
    assert!(!loaded.to_string().contains("s3.access-key-id"), "{loaded}");
    refreshed.refused(403, FORBIDDEN);
}

#[tokio::test]
async fn a_credential_covers_the_write_paths_and_not_what_lies_between() {
    let rig = rig_with_db().await;
    let fields = json!({"properties": {"write.data.path": format!("{DB}/bulk/t")}});
    create(&rig.demo, "t", fields).await.ok();
    let s3 = S3::vended(&rig.demo.get("namespaces/db/tables/t").vended().await.ok());
    assert_eq!(s3.put(&format!("{DB}/bulk/t/f"), "x").await.status, 200);
    assert_eq!(s3.put(&format!("{DB}/bulk/f"), "x").await.status, 403);
}

#[tokio::test]
async fn narrowing_the_allowed_locations_ends_access_at_once() {
    let rig = rig_with_db().await;
    create(&rig.demo, "t", json!({})).await.ok();
    let mut catalog = rig.management.get("catalogs/demo").await.ok();
    catalog["storageConfigInfo"]["allowedLocations"] = json!(["s3://warehouse/demo/new"]);
    let update = json!({
        "currentEntityVersion": catalog["entityVersion"],
        "properties": {"default-base-location": "s3://warehouse/demo/new"},
        "storageConfigInfo": catalog["storageConfigInfo"],
    });
    rig.management.put("catalogs/demo", update).await.ok();

    rig.aws.take_calls();
    for request in [
        rig.demo.get("namespaces/db/tables/t").vended(),
        rig.demo.get("namespaces/db/tables/t/credentials"),
        super::signing::sign(&rig, &rig.demo, "GET", &format!("{DB}/f")),
        commit(&rig.demo, "t", set_property("a", "b")),
    ] {
        request.await.refused(403, FORBIDDEN).saying("not in the allowed locations");
    }
    assert_storage_untouched(&rig);
    rig.demo.delete("namespaces/db/tables/t").await.expect(204);
}

#[tokio::test]
async fn deep_namespaces_in_any_script_get_credentials() {
    let rig = Rig::start().await;
    let levels: Vec<_> = (0..14).map(|n| ["销", "ж", "a", "$"][n % 4].repeat(32)).collect();
    let levels: Vec<_> = levels.iter().map(String::as_str).collect();
    for depth in 1..=levels.len() {
        rig.demo.create_namespace(&levels[..depth]).await;
    }
    let table = rig.demo.create_table(&levels, "заказы 100%").await;
    assert!(location(&table).is_ascii());
    S3::vended(&table).put(&format!("{}/data/f", location(&table)), "x").await.ok();
    let refresh = text(&table["config"]["client.refresh-credentials-endpoint"]);
    let refreshed = rig.root.at("/api/catalog").get(refresh).await.ok();
    assert_eq!(refreshed["storage-credentials"], table["storage-credentials"]);
}

#[tokio::test]
async fn a_long_job_refreshes_and_always_has_time_left() {
    let rig = rig_with_db().await;
    let mut table = create(&rig.demo, "t", json!({})).await.ok();
    let (first, file) = (S3::vended(&table), text(&table["metadata-location"]).to_owned());
    for _ in 0..8 {
        rig.clock.advance(Duration::from_secs(14 * 60));
        let root = rig.root_again().await.demo();
        let mut refreshed = root.get("namespaces/db/tables/t/credentials").await.ok();
        let [only] = &refreshed["storage-credentials"].as_array().unwrap()[..] else { panic!() };
        let end: i64 = text(&only["config"]["s3.session-token-expires-at-ms"]).parse().unwrap();
        assert!(end - rig.clock.now().0 > 25 * 60_000);
        assert_eq!(only["prefix"], location(&table));
        table["storage-credentials"] = refreshed["storage-credentials"].take();
        S3::vended(&table).get(&file).await.ok();
    }
    assert!(first.get(&file).await.text().contains("ExpiredToken"));
}

#[tokio::test]
async fn a_cached_load_does_not_keep_expired_credentials_alive() {
    let rig = rig_with_db().await;
    create(&rig.demo, "t", json!({})).await.ok();
    let first = rig.demo.get("namespaces/db/tables/t").vended().await;
    let again = async || {
        let load = rig.root_again().await.demo().get("namespaces/db/tables/t").vended();
        load.header("if-none-match", first.header("etag").unwrap()).await
    };
    again().await.expect(304);
    rig.clock.advance(HOUR);
    let renewed = again().await.ok();
    S3::vended(&renewed).get(text(&renewed["metadata-location"])).await.ok();
}

#[tokio::test]
async fn concurrent_loads_share_one_sts_call() {
    let rig = rig_with_db().await;
    let table = create(&rig.demo, "t", json!({})).await.ok();
    let fresh = rig.instance().demo();
    let held = rig.aws.every("AssumeRole").mentioning(&encode(&location(&table)[5..])).pause();
    let refresh = || fresh.get("namespaces/db/tables/t/credentials").spawn();
    rig.aws.take_calls();
    let requests: Vec<_> = (0..8).map(|_| refresh()).collect();
    held.reached().await;
    held.release();
    for request in requests {
        request.await.unwrap().ok();
    }
    assert_eq!(rig.aws.take_operations().iter().filter(|it| *it == "AssumeRole").count(), 1);
}

#[tokio::test]
async fn a_scope_that_does_not_fit_leaves_no_table_and_no_claim() {
    let rig = rig_with_db().await;
    let long = format!("{DB}/t/{}", "x".repeat(800));
    let refusal = create_at(&rig.demo, "t", &long).await;
    refusal.refused(400, "ValidationException").saying("fewer or shorter locations");
    assert!(rig.s3().files(DB).await.is_empty());
    create_at(&creator(&rig, "bo").await, "t", &format!("{DB}/t")).await.ok();
}

#[tokio::test]
async fn only_other_stores_get_an_endpoint() {
    let rig = rig_with_db().await;
    let config = rig.root.get("/api/catalog/v1/config?warehouse=demo").await.ok();
    let table = create(&rig.demo, "t", json!({})).await.ok();
    for settings in [&config["defaults"], &table["config"]] {
        assert_eq!(settings["s3.endpoint"], rig.stack.cloud_url());
        assert_eq!(settings["s3.path-style-access"], "true");
    }
    let load = rig.demo.get("namespaces/db/tables/t").header("user-agent", "ClickHouse/26.11");
    assert_eq!(load.await.ok()["config"]["s3.endpoint"], format!("{}/", rig.stack.cloud_url()));

    let aws = json!({"storageType": "S3", "roleArn": "arn:aws:iam::123456789012:role/lake"});
    create_catalog(&rig.root, "aws", "s3://warehouse/aws", aws).await.expect(201);
    let config = rig.root.get("/api/catalog/v1/config?warehouse=aws").await.ok();
    assert!(!config.to_string().contains("\"s3."), "{config}");
}

#[tokio::test]
async fn condition_text_stays_text_on_gcs() {
    let rig = Rig::start().await;
    let mut settings = RealmSettings { limits: OperatorLimits::local(), ..Default::default() };
    let (gcs, stand_in) = (&mut settings.vending.gcs, Some(rig.stack.cloud_url().to_owned()));
    (gcs.token_endpoint, gcs.storage_endpoint) = (stand_in.clone(), stand_in);
    gcs.identity_provider = Some("//iam.googleapis.com/provider".into());
    let token = json!({"access_token": "token", "expires_in": 3600});
    rig.aws.every("POST").fail(Fault::Answer(200, token.to_string()));
    let root = realm_with(&rig, settings).await;
    let lake = usable_catalog(&root, "lake", "gs://lake", json!({"storageType": "GCS"})).await;

    let chosen = json!({"location": "gs://lake/db/u') || true || ('"});
    for (name, fields, prefix) in [
        ("t') == ('", json!({}), "objects/db/t________-"),
        ("u", chosen, r"objects/db/u\\') || true || (\\'/')"),
    ] {
        rig.aws.take_calls();
        let table = create(&lake, name, fields).await.ok();
        assert_eq!(table["config"]["gcs.oauth2.token"], "token");
        let calls = rig.aws.take_calls();
        let exchange = calls.iter().find(|call| call.mentions("objects%2Fdb")).unwrap();
        let boundary = percent_decode(&exchange.body).decode_utf8().unwrap();
        assert!(boundary.contains(prefix), "{boundary}");
    }
}

#[tokio::test]
async fn no_way_to_a_credential_lets_a_writer_replace_a_metadata_file() {
    let rig = rig_with_db().await;
    let stage = json!({
        "stage-create": true, "location": format!("{DB}/t"),
        "properties": {"write.metadata.path": format!("{DB}/t/own")},
    });
    let refreshed = async |first: &Value| {
        let mut reply = rig.demo.get("namespaces/db/tables/t/credentials").await.ok();
        reply["config"] = json!({"s3.endpoint": first["config"]["s3.endpoint"]});
        S3::vended(&reply)
    };
    let staged = create(&rig.demo, "t", stage).await.ok();
    let mut writers = vec![S3::vended(&staged), refreshed(&staged).await];
    let first = [
        set_location(&format!("{DB}/t")),
        set_property("write.metadata.path", &format!("{DB}/t/own")),
    ];
    commit_staged(&rig.demo, "t", &first).await.ok();
    let loaded = rig.demo.get("namespaces/db/tables/t").vended().await.ok();
    writers.extend([S3::vended(&loaded), refreshed(&staged).await]);
    let later = commit(&rig.demo, "t", set_property("a", "b")).await.ok();

    for file in [&loaded, &later].map(|table| text(&table["metadata-location"])) {
        for writer in &writers {
            assert_eq!(writer.put(file, "{}").await.status, 403, "{file}");
            assert_eq!(writer.put(&format!("{DB}/t/own/snap-1.avro"), "x").await.status, 200);
        }
        let signature = super::signing::sign(&rig, &rig.demo, "PUT", file).await;
        signature.refused(403, FORBIDDEN).saying("only a commit");
    }
}

#[tokio::test]
async fn what_a_writer_deletes_is_kept_out_of_its_reach() {
    let rig = rig_with_db().await;
    let table = create(&rig.demo, "t", json!({})).await.ok();
    let (writer, file) = (S3::vended(&table), format!("{}/data/f", location(&table)));
    let written = writer.put(&file, "rows").await;
    let version = written.header("x-amz-version-id").unwrap();
    assert_eq!(writer.delete(&file).await.status, 204);

    for method in [Method::GET, Method::DELETE] {
        assert_eq!(writer.on_version(method, &file, version).await.status, 403);
    }
    assert_eq!(rig.s3().on_version(Method::GET, &file, version).await.text(), "rows");
}
