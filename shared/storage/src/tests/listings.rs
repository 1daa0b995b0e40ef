//! Whether a folder holds anything, as each cloud answers that.

use http::Response;
use serac_model::ErrorKind::Unavailable;
use serde_json::json;

use super::rig::{CONTAINER, World, assert_refused};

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
