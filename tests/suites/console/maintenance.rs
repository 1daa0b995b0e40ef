//! The health of a catalog, and a table's tab for maintenance.

use serac_api::Api;
use serac_core::Services;
use serac_tests::{grant, json};

use super::browser::between;
use super::{Browser, Rendered, links, rig_with_table};
use crate::iceberg::fixtures::file;
use crate::maintenance::{HOUR, Lake};

const HEALTH: &str = "health?catalog=demo";
const TAB: &str = "table?catalog=demo&ns=db&name=t&tab=maintenance";

#[tokio::test]
async fn a_table_is_enabled_run_charted_undone_resumed_and_disabled() {
    let lake = Lake::with_history().await;
    lake.wait(HOUR * 24 * 6).await;
    let mut root = Browser::root(&lake.rig).await;
    root.get(HEALTH).await.shows(200, "Snapshot expiry is due: 2 snapshots have passed");
    root.get(TAB).await.shows(200, "<dt>Data files</dt><dd>–<");
    root.submit(TAB, "run", &[]).await.shows(400, "Maintenance is off");

    root.submit(TAB, "enable", &[("keep-days", "2"), ("keep-snapshots", "")]).await.redirects();
    root.get(TAB).await.shows(200, "The last 2 days, and at least 1 snapshot");
    root.submit(TAB, "run", &[]).await.redirects();
    root.get(TAB).await.shows(200, "waiting for its turn");
    lake.work().await;
    let page = root.get(TAB).await;
    for words in ["Snapshots</span><b>3 → 1<", "Expired 2 snapshots", "can come back: 2,"] {
        page.shows(200, words);
    }

    let undone = root.submit(TAB, "undo", &[]).await;
    undone.shows(200, "Snapshots brought back: 2.");
    undone.shows(200, "Resume expiry");
    assert_eq!(lake.snapshots().await, [1, 2, 3]);
    root.get(HEALTH).await.shows(200, "Snapshot expiry is stuck: An undo has paused it");
    root.submit(TAB, "resume", &[]).await.redirects();
    root.submit(TAB, "disable", &[]).await.redirects();
    let health = lake.health().await;
    assert_eq!((&health["expiry-paused"], &health["enabled"]), (&json!(false), &json!(false)));
}

#[tokio::test]
async fn a_catalogs_form_checks_its_numbers_and_its_callers_rights() {
    let lake = Lake::empty().await;
    let read = [grant::on_catalog("TABLE_READ_DATA")];
    let reader = lake.rig.create_principal("demo", "reader", &read).await;
    let mut reader = Browser::of(&lake.rig, &reader).await;
    reader.submit(HEALTH, "enable", &[]).await.shows(403, "TABLE_WRITE_DATA");
    let mut root = Browser::root(&lake.rig).await;
    for (field, words) in [
        (("keep-days", "soon"), "keep-days must be a number"),
        (("keep-days", "NaN"), "keep-days must be from 0"),
        (("keep-snapshots", "1.5"), "keep-snapshots must be a whole number"),
    ] {
        root.submit(HEALTH, "enable", &[field]).await.shows(400, words);
    }
    assert_eq!(lake.health().await["enabled"], false);
    root.submit(HEALTH, "enable", &[("keep-snapshots", "9")]).await.redirects();
    let health = lake.health().await;
    assert_eq!((&health["enabled"], &health["keep-snapshots"]), (&json!(true), &json!(9)));
}

#[tokio::test]
async fn the_health_page_is_linked_from_the_catalog_and_paged() {
    let rig = rig_with_table().await;
    for number in 0..25 {
        rig.demo.create_table(&["db"], &format!("n{number:02}")).await;
    }
    let mut root = Browser::root(&rig).await;
    let catalog = root.open("browse?catalog=demo").await;
    assert_eq!(links(&catalog, "Health")[0], format!("/console/{HEALTH}"));
    let first = root.open(HEALTH).await;
    assert_eq!(between(&first, "<span>db.", "<").len(), 25);
    let second = root.open(&links(&first, "Next")[0]).await;
    assert_eq!(between(&second, "<a class=\"entity\" href=\"", "\""), [TAB]);
    assert!(links(&second, "Next").is_empty());
}

#[tokio::test]
async fn a_reason_stays_text_and_unreadable_metadata_is_named() {
    let lake = Lake::with_history().await;
    let tag = json!({
        "action": "set-snapshot-ref", "ref-name": "<xss>", "type": "tag", "snapshot-id": 1,
        "max-ref-age-ms": 1000,
    });
    let table = lake.update(tag).await;
    lake.wait(HOUR).await;
    let mut root = Browser::root(&lake.rig).await;
    for page in [HEALTH, TAB] {
        let html = root.open(page).await;
        assert!(html.contains("&#60;xss&#62;") && !html.contains("<xss"), "{page}");
    }

    lake.rig.s3().delete(file(&table)).await;
    // Another instance does not have the file in its cache.
    let stack = &lake.rig.stack;
    let uncached = Services::new(stack.serac().platform().clone(), stack.settings().clone());
    let console = lake.rig.serve(Api::new(uncached, serac_console::routes()).unwrap());
    root.url = format!("{}/console", console.url());
    root.get(HEALTH).await.shows(200, "Metadata is unreadable");
    root.get(TAB).await.shows(200, "<dt>To reclaim</dt><dd>–<");
}
