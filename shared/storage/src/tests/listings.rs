//! What a folder holds, as each cloud answers that.

use std::time::Duration;

use http::Response;
use serac_model::ErrorKind::Unavailable;
use serde_json::json;

use super::rig::{CONTAINER, World, assert_refused};
use crate::{FilePage, ListedFile};

fn s3(elements: &str) -> String {
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <ListBucketResult xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">\
         <Name>lake</Name><Prefix>t/</Prefix><MaxKeys>20</MaxKeys>{elements}</ListBucketResult>"
    )
}

fn azure(blobs: &str, marker: &str) -> String {
    format!(
        "\u{feff}<?xml version=\"1.0\" encoding=\"utf-8\"?>\
         <EnumerationResults ContainerName=\"data\"><Prefix>t/</Prefix><Delimiter>/</Delimiter>\
         {blobs}{marker}</EnumerationResults>"
    )
}

#[tokio::test]
async fn a_folder_is_empty_only_if_a_listing_says_so_to_its_end() {
    let world = World::with_stand_ins().await;
    let more = "<IsTruncated>true</IsTruncated><NextContinuationToken>a+b</NextContinuationToken>";
    let blob = "<Blob><Name>t/f</Name><Properties><Etag>0x1</Etag></Properties></Blob>";
    let folder = "<BlobPrefix><Name>t/metadata/</Name></BlobPrefix>";
    let blobs = |items: &str| azure(&format!("<Blobs>{items}</Blobs>"), "<NextMarker />");
    let clouds = [
        (
            (world.s3(json!({})), "s3://lake/t".to_owned(), "continuation-token=a%2Bb"),
            (s3("<IsTruncated>false</IsTruncated>"), s3(more)),
            vec![
                s3("<Contents><Key>t/f</Key><Size>1</Size></Contents>"),
                s3("<CommonPrefixes><Prefix>t/metadata/</Prefix></CommonPrefixes>"),
            ],
        ),
        (
            (world.azure(json!({})), format!("{CONTAINER}/t"), "marker=a%2Bb"),
            (
                azure("<Blobs />", "<NextMarker />"),
                azure("<Blobs/>", "<NextMarker>a+b</NextMarker>"),
            ),
            vec![blobs(blob), blobs(folder), blobs(&[folder, blob, folder].concat())],
        ),
        (
            (world.gcs(json!({})), "gs://lake/t".to_owned(), "pageToken=a%2Bb"),
            (
                json!({"kind": "storage#objects"}).to_string(),
                json!({"nextPageToken": "a+b"}).to_string(),
            ),
            vec![json!({"items": [{"name": "t/f", "generation": "1"}]}).to_string()],
        ),
    ];
    for ((catalog, folder, next_page), (empty, unfinished), full) in clouds {
        let has_files = async |pages: &[&str]| {
            for page in pages {
                world.network.answer_next("prefix=t%2F", Response::new(page.to_string().into()));
            }
            catalog.has_files(&folder).await
        };
        assert_eq!(has_files(&[&empty]).await, Ok(false), "{empty}");
        assert_eq!(has_files(&[&unfinished, &empty]).await, Ok(false), "{unfinished}");
        assert_eq!(world.network.count(next_page), 1);
        for page in &full {
            assert_eq!(has_files(&[page]).await, Ok(true), "{page}");
            assert_eq!(has_files(&[&unfinished, &unfinished, page]).await, Ok(true), "{page}");
        }
        for nonsense in ["", "<html><body>Sign in</body></html>"] {
            assert_refused(has_files(&[nonsense]).await, Unavailable, "makes no sense");
        }
    }
}

#[tokio::test]
async fn the_embedded_stores_listing_is_understood() {
    let world = World::embedded().await;
    let catalog = world.s3(json!({}));
    catalog.write("s3://lake/t1/metadata/f", "x").await.unwrap();
    assert_eq!(catalog.has_files("s3://lake/t1").await, Ok(true));
    assert_eq!(catalog.has_files("s3://lake/t").await, Ok(false));
}

#[tokio::test]
async fn files_are_listed_with_exact_keys_and_ages_by_the_stores_clock() {
    let world = World::with_stand_ins().await;
    let object = |key: &str, time: &str| {
        format!(
            "<Contents><Key>{key}</Key><LastModified>{time}</LastModified><Size>7</Size></Contents>"
        )
    };
    let on_s3 = s3(&[
        "<EncodingType>url</EncodingType><IsTruncated>true</IsTruncated>",
        "<NextContinuationToken>a+b</NextContinuationToken>",
        &object("t/d/", "2020-01-01T00:00:00.000Z"),
        &object("t/d/a%2Bb%253D%26+", "2020-01-01T00:00:00.000Z"),
        &object("t/new", "2020-01-01T01:00:01.000Z"),
    ]
    .concat());
    let blob = |name: &str, time: &str, property: &str, metadata: &str| {
        format!(
            "<Blob><Name>{name}</Name><Properties><Last-Modified>Wed, 01 Jan 2020 {time} GMT\
             </Last-Modified><Content-Length>7</Content-Length><Content-MD5 />{property}\
             </Properties>{metadata}</Blob>"
        )
    };
    let blobs = [
        blob("t/d", "00:00:00", "<ResourceType>directory</ResourceType>", ""),
        blob("t/d/a+b%3D&amp; ", "00:00:00", "<ResourceType>file</ResourceType>", "<Metadata />"),
        blob("t/e", "00:00:00", "", "<Metadata><hdi_isfolder>true</hdi_isfolder></Metadata>"),
        blob("t/new", "01:00:01", "", "<Metadata><owner>ann</owner></Metadata>"),
    ];
    let on_azure =
        azure(&format!("<Blobs>{}</Blobs>", blobs.concat()), "<NextMarker>a+b</NextMarker>");
    let on_gcs = json!({"nextPageToken": "a+b", "items": [
        {"name": "t/d/", "size": "0", "updated": "2020-01-01T00:00:00.000Z"},
        {"name": "t/d/a+b%3D& ", "size": "7", "updated": "2020-01-01T00:00:00.000Z"},
        {"name": "t/new", "size": "7", "updated": "2020-01-01T01:00:00.500Z"},
    ]});
    let clouds = [
        (world.s3(json!({})), "s3://lake/t".to_owned(), on_s3, "continuation-token=a%2Bb"),
        (world.azure(json!({})), format!("{CONTAINER}/t"), on_azure, "marker=a%2Bb"),
        (world.gcs(json!({})), "gs://lake/t".to_owned(), on_gcs.to_string(), "pageToken=a%2Bb"),
    ];
    let file =
        |key: &str, age| ListedFile { key: key.into(), bytes: 7, age: Duration::from_secs(age) };
    let files = vec![file("t/d/a+b%3D& ", 3600), file("t/new", 0)];
    let expected = Ok(FilePage { files, next: Some("a+b".into()) });
    for (catalog, folder, page, next_page) in clouds {
        let list = async |page: &str, header: &str, after| {
            let response = Response::builder().header(header, "Wed, 01 Jan 2020 01:00:00 GMT");
            world
                .network
                .answer_next("prefix=t%2F", response.body(page.to_owned().into()).unwrap());
            catalog.list_files(&folder, after).await
        };
        assert_eq!(list(&page, "date", None).await, expected, "{page}");
        assert_eq!(list(&page, "date", Some("a+b")).await, expected);
        assert_eq!(world.network.count(next_page), 1);
        assert_refused(list(&page, "expires", None).await, Unavailable, "lacks a Date header");
        let undated = page.replace("2020", "once");
        assert_refused(list(&undated, "date", None).await, Unavailable, "lacks the time of a file");
    }
    assert_eq!(world.network.count("delimiter"), 0);
}

#[tokio::test]
async fn the_embedded_stores_files_age_with_the_emulated_clock() {
    let world = World::embedded().await;
    let catalog = world.s3(json!({}));
    for file in ["t/data/old", "t/new", "t1/other"] {
        catalog.write(&format!("s3://lake/{file}"), "x").await.unwrap();
        world.clock.advance(86_400);
    }
    let page = catalog.list_files("s3://lake/t", None).await.unwrap();
    let days: Vec<_> = page.files.iter().map(|it| (&*it.key, it.age.as_secs() / 86_400)).collect();
    assert_eq!((days, &page.next), (vec![("t/data/old", 3), ("t/new", 2)], &None));
}
