//! Deleting a file with all its versions.

use http::Response;
use serac_model::ErrorKind::Forbidden;
use serde_json::json;

use super::rig::{CONTAINER, World, assert_refused, assert_says, xml_error};
use crate::Erasure::{Complete, VersionsKept};

const FILE: &str = "s3://lake/t/f";

#[tokio::test]
async fn every_version_and_marker_goes_and_nothing_else() {
    let world = World::versioned().await;
    let catalog = world.s3(json!({}));
    catalog.write("s3://lake/t/f2", "neighbour").await.unwrap();
    for (name, writes, deleted) in
        [("f", 25, false), ("f", 2, true), (" a&b+销 ", 1, false), ("never", 0, false)]
    {
        let file = format!("s3://lake/t/{name}");
        for _ in 0..writes {
            catalog.write(&file, "x").await.unwrap();
        }
        if deleted {
            catalog.delete(&file).await.unwrap();
        }
        assert_eq!(catalog.erase(&file).await, Ok(Complete));
        assert_eq!(world.versions().await, ["t/f2"], "{name}");
    }
}

#[tokio::test]
async fn a_file_costs_one_call_without_versioning_and_two_with_it() {
    for (world, calls) in [(World::embedded().await, 1), (World::versioned().await, 2)] {
        let catalog = world.s3(json!({}));
        catalog.write("s3://lake/t/first", "x").await.unwrap();
        assert_eq!(catalog.erase("s3://lake/t/first").await, Ok(Complete));
        catalog.write(FILE, "x").await.unwrap();
        let before = world.network.count("");
        assert_eq!(catalog.erase(FILE).await, Ok(Complete));
        assert_eq!(world.network.count("") - before, calls);
        assert!(world.versions().await.is_empty());
    }
}

#[tokio::test]
async fn without_the_right_to_versions_the_file_goes_and_the_cause_is_given() {
    for refused in ["?versions", "?versionId="] {
        let world = World::versioned().await;
        let catalog = world.s3(json!({}));
        catalog.write("s3://lake/t/first", "x").await.unwrap();
        assert_eq!(catalog.erase("s3://lake/t/first").await, Ok(Complete));
        catalog.write(FILE, "x").await.unwrap();
        world.network.answer_next(refused, xml_error(403, "AccessDenied"));
        let Ok(VersionsKept(error)) = catalog.erase(FILE).await else { panic!("{refused}") };
        assert_says(&error.message, "s3:DeleteObjectVersion");
        assert_eq!(catalog.read(FILE).await, Ok(None));

        (0..4).for_each(|_| world.network.answer_next("DELETE ", xml_error(403, "AccessDenied")));
        assert_refused(catalog.erase(FILE).await, Forbidden, "s3:DeleteObject ");
    }
}

#[tokio::test]
async fn a_bucket_without_versioning_needs_no_right_to_versions() {
    let world = World::embedded().await;
    let catalog = world.s3(json!({}));
    world.network.answer_next("?versions", xml_error(403, "AccessDenied"));
    for _ in 0..2 {
        catalog.write(FILE, "x").await.unwrap();
        assert_eq!(catalog.erase(FILE).await, Ok(Complete));
        assert_eq!(catalog.read(FILE).await, Ok(None));
    }
    assert_eq!(world.network.count("?version"), 1);
}

#[tokio::test]
async fn versions_and_markers_come_mixed_from_aws_and_the_markers_go_last() {
    let world = World::with_stand_ins().await;
    let entry = |tag: &str, id: &str| {
        format!(
            "<{tag}><Key>t/f</Key><VersionId>{id}</VersionId><IsLatest>false</IsLatest></{tag}>"
        )
    };
    let entries =
        [("DeleteMarker", "d"), ("Version", "c"), ("DeleteMarker", "b"), ("Version", "a")];
    let listing = format!(
        "<ListVersionsResult><KeyMarker/><IsTruncated>false</IsTruncated>{}</ListVersionsResult>",
        entries.map(|(tag, id)| entry(tag, id)).concat()
    );
    world.network.answer_next("?versions", Response::new(listing.into()));
    assert_eq!(world.s3(json!({})).erase(FILE).await, Ok(Complete));
    let deletes = world.network.all("?versionId=");
    assert_eq!(deletes.iter().filter_map(|it| it.url().pop()).collect::<String>(), "cadb");
}

#[tokio::test]
async fn on_gcs_each_generation_is_deleted() {
    let world = World::with_stand_ins().await;
    let items = [("t/f", "1"), ("t/f", "2"), ("t/f2", "3")];
    let items = items.map(|(name, generation)| json!({"name": name, "generation": generation}));
    let listing = json!({"items": items, "nextPageToken": "more"}).to_string();
    world.network.answer_next("versions=true", Response::new(listing.into()));
    assert_eq!(world.gcs(json!({})).erase("gs://lake/t/f").await, Ok(Complete));
    let deletes = world.network.all("DELETE ").into_iter().map(|it| it.url());
    let names: Vec<_> = deletes.map(|url| url.rsplit('/').next().unwrap().to_owned()).collect();
    assert_eq!(names, ["t%2Ff", "t%2Ff?generation=1", "t%2Ff?generation=2"]);
}

#[tokio::test]
async fn on_azure_snapshots_and_versions_are_deleted() {
    let (world, file) = (World::with_stand_ins().await, format!("{CONTAINER}/t/f"));
    let listing = "<EnumerationResults><Blobs><Blob><Name>t/f</Name><VersionId>1:2</VersionId>\
        </Blob></Blobs><NextMarker/></EnumerationResults>";
    world.network.answer_next("DELETE ", xml_error(409, "SnapshotsPresent"));
    world.network.answer_next("include=versions", Response::new(listing.into()));
    assert_eq!(world.azure(json!({})).erase(&file).await, Ok(Complete));
    let [_, with_snapshots, version] = &world.network.all("DELETE ")[..] else { panic!() };
    assert_eq!(with_snapshots.header("x-ms-delete-snapshots"), "include");
    assert_says(version.url(), "/data/t/f?versionid=1%3A2");

    assert_eq!(world.azure(json!({"hierarchical": true})).erase(&file).await, Ok(Complete));
    assert_eq!(world.network.count("include=versions"), 1);
}
