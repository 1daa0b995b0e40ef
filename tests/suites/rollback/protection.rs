//! What `serac protect` stops.

use super::*;

#[tokio::test]
async fn no_drop_purge_overwrite_or_rename_passes_at_any_level_until_it_is_lifted() {
    let rig = with_written(&["t"]).await;
    let (api, loaded) = (own(&rig.root), rig.demo.get(T).await.ok());
    for target in ["protection?namespace=db&table=t", "protection?namespace=db", "protection"] {
        assert_eq!(api.put(target, json!({})).await.ok()["protected"], true);
        for attempt in [
            rig.demo.delete(T),
            rig.demo.delete(format!("{T}?purgeRequested=true")),
            rig.demo.post(format!("{T}/unregister"), json!({})),
            overwrite(&rig.demo, "t", file(&loaded)),
            rename(&rig.demo, "t", "u"),
            api.post(format!("{T}/erase"), json!({})),
        ] {
            attempt.await.saying("serac unprotect").expect(403);
        }
        assert_eq!(api.delete(target).await.ok()["protected"], false);
    }
    rig.demo.delete(T).await.expect(204);
}

#[tokio::test]
async fn views_namespaces_and_catalogs_are_protected_too_and_writes_go_on() {
    let rig = with_written(&["t"]).await;
    let api = own(&rig.root);
    create_view(&rig.demo, "v").await.ok();
    rig.demo.create_namespace(&["empty"]).await;
    rig.catalog("other", json!({})).await;
    for target in [
        "protection?namespace=db&view=v",
        "protection?namespace=db&table=t",
        "protection?namespace=empty",
        "/api/catalog/serac/v1/other/protection",
    ] {
        api.put(target, json!({})).await.ok();
    }
    for drop in ["namespaces/db/views/v", "namespaces/empty", "/api/management/v1/catalogs/other"] {
        rig.demo.delete(drop).await.saying("protected").expect(403);
    }
    write(&rig, "t", 2).await;
    assert_eq!(api.get("protection?namespace=db&table=t").await.ok()["protected"], true);
    for misspelt in
        ["protection?namespace=db&tabel=t", "protection?namespace=", "protection?table=t"]
    {
        api.delete(misspelt).await.expect(400);
    }
}

#[tokio::test]
async fn a_drop_that_is_under_way_loses_to_the_protection_of_its_table() {
    let rig = with_written(&["t"]).await;
    let protect =
        async { own(&rig.root).put("protection?namespace=db&table=t", json!({})).await.ok() };
    rig.overtake(rig.demo.delete(T), protect).await.saying("protected").expect(403);
}

#[tokio::test]
async fn it_holds_a_purge_that_was_waiting_and_a_rollbacks_rename() {
    let rig = with_written(&["t", "old"]).await;
    let (before, loaded) = (moment(&rig), rig.demo.get(T).await.ok());
    rename(&rig.demo, "old", "new").await.expect(204);
    rig.demo.delete(format!("{T}?purgeRequested=true")).await.expect(204);
    own(&rig.root).put("protection?namespace=db", json!({})).await.ok();
    assert_eq!(actions(&plan(&rig, &["db"], &before).await), ["new: blocked", "t: undrop"]);

    let status_in_a_week = async || {
        rig.clock.advance(Duration::from_secs(8 * 24 * 3600));
        rig.stack.worker().catch_up().await.unwrap();
        rig.s3().get(file(&loaded)).await.status
    };
    assert_eq!(status_in_a_week().await, 200);
    own(&rig.root_again().await).delete("protection?namespace=db").await.ok();
    assert_eq!(status_in_a_week().await, 404);
}
