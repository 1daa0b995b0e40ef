use bytes::Bytes;
use http::Response;
use serde_json::json;

use super::rig::{World, assert_says, xml_error};
use serac_protocol::CheckOutcome::{self, Failed, Passed, Skipped};
use serac_protocol::CheckStep;

const BASE: &str = "s3://lake/base";

fn outcomes(steps: &[CheckStep]) -> Vec<CheckOutcome> {
    let names: Vec<_> = steps.iter().map(|step| step.step.as_str()).collect();
    assert_eq!(names, ["assume", "write", "read", "list", "delete", "write-outside"]);
    assert!(steps.iter().all(|step| step.remedy.is_some() || step.outcome != Failed));
    steps.iter().map(|step| step.outcome).collect()
}

#[tokio::test]
async fn a_sound_store_passes_and_keeps_no_file() {
    let world = World::embedded().await;
    let catalog = world.s3(json!({}));
    let steps = catalog.check(BASE).await;
    assert_eq!(outcomes(&steps), [Passed; 6]);
    assert_says(steps[4].remedy.as_ref().unwrap(), "Turn on the bucket's versioning");
    assert_eq!(catalog.read(steps[1].detail.strip_prefix("Wrote ").unwrap()).await, Ok(None));
}

#[tokio::test]
async fn without_sts_there_is_no_credential_to_try() {
    let world = World::embedded().await;
    let steps = world.s3(json!({"stsUnavailable": true})).check(BASE).await;
    assert_eq!(outcomes(&steps), [Skipped, Passed, Passed, Passed, Passed, Skipped]);
}

#[tokio::test]
async fn another_store_without_sts_must_not_turn_a_signed_write_into_a_copy() {
    let world = World::embedded().await;
    let catalog = world.s3(json!({"stsUnavailable": true, "endpoint": world.url("")}));
    assert_eq!(
        outcomes(&catalog.check(BASE).await),
        [Skipped, Passed, Passed, Passed, Passed, Passed]
    );

    // What the first run wrote, a lax store would give back at the second reading.
    let [written, bait] = ["probe.txt", "neighbour.txt"].map(|file| {
        world.network.all(file).into_iter().find(|sent| sent.0.method() == "PUT").unwrap()
    });
    for content in [written.body(), bait.body()] {
        world.network.answer_next(&format!("GET {}", written.url()), Response::new(content.into()));
    }
    let steps = catalog.check(BASE).await;
    assert_eq!(outcomes(&steps), [Skipped, Passed, Passed, Passed, Passed, Failed]);
    assert_says(&steps[5].detail, "not signed");
    assert_eq!(world.network.last("neighbour").0.method(), "DELETE");
}

#[tokio::test]
async fn each_step_that_fails_has_its_remedy() {
    for (request, expected, remedy) in [
        ("AssumeRole", [Failed, Skipped, Skipped, Skipped, Skipped, Skipped], "trust policy"),
        ("PUT ", [Passed, Failed, Skipped, Skipped, Skipped, Skipped], "s3:PutObject"),
        ("GET ", [Passed, Passed, Failed, Passed, Passed, Passed], "s3:GetObject"),
        ("list-type", [Passed, Passed, Passed, Failed, Passed, Passed], "s3:ListBucket"),
        ("DELETE ", [Passed, Passed, Passed, Passed, Failed, Passed], "s3:DeleteObject"),
    ] {
        let world = World::embedded().await;
        world.network.answer_next(request, xml_error(403, "AccessDenied"));
        let steps = world.s3(json!({})).check(BASE).await;
        assert_eq!(outcomes(&steps), expected, "{request}");
        assert_says(steps.into_iter().find_map(|step| step.remedy).unwrap(), remedy);
    }
}

#[tokio::test]
async fn a_store_that_ignores_the_policy_fails_and_is_tidied() {
    let world = World::embedded().await;
    world.network.answer_next("neighbour", Response::new(Bytes::new()));
    let steps = world.s3(json!({})).check(BASE).await;
    assert_eq!(outcomes(&steps), [Passed, Passed, Passed, Passed, Passed, Failed]);
    assert_says(&steps[5].detail, "reaches other tables");
    assert_eq!(world.network.last("neighbour").0.method(), "DELETE");
}

#[tokio::test]
async fn a_role_that_cannot_erase_old_versions_is_told_so() {
    let world = World::versioned().await;
    let steps = world.s3(json!({})).check(BASE).await;
    assert_eq!(outcomes(&steps), [Passed; 6]);
    assert!(steps.iter().all(|step| step.remedy.is_none()));
    assert!(world.versions().await.is_empty());

    (0..2).for_each(|_| world.network.answer_next("?versions", xml_error(403, "AccessDenied")));
    let steps = world.s3(json!({})).check(BASE).await;
    assert_eq!(outcomes(&steps), [Passed, Passed, Passed, Passed, Failed, Passed]);
    assert_says(steps[4].remedy.as_ref().unwrap(), "s3:ListBucketVersions");
}
