use jiff::Timestamp;
use serac_model::ErrorKind::{Forbidden, Validation};
use serde_json::json;

use super::rig::{CONTAINER, Config, START, World, assert_refused, pairs, xml_error};
use crate::Access::{Read, ReadWrite};

const TABLE: &str = "abfss://data@acct.dfs.core.windows.net/ns/a b+销";
const BESIDE: &str = "abfss://data@acct.dfs.core.windows.net/ns/beside";

fn sas(config: &Config) -> Config {
    pairs(&config["adls.sas-token"])
}

#[tokio::test]
async fn a_sas_covers_one_directory_as_azures_sdk_would_sign_it() {
    let catalog = World::with_stand_ins().await.azure(json!({"hierarchical": true}));
    let config = catalog.vend(TABLE, ReadWrite).await;
    // The signature is from `generate_directory_sas` of azure-storage-file-datalake 12.20.
    let expected = json!({
        "sp": "racwdl", "st": "2027-01-15T07:55:00Z", "se": "2027-01-15T09:00:00Z",
        "skoid": "object", "sktid": "tenant", "skt": "2027-01-15T07:55:00Z",
        "ske": "2027-01-15T10:00:00Z", "sks": "b", "skv": "2020-12-06",
        "spr": "https", "sv": "2020-12-06", "sr": "d", "sdd": "2",
        "sig": "i8wKNN7ZsDPn1ZlbR2bynrX81peGiOqJ9yFBSWGnKtI=",
    });
    assert_eq!(json!(sas(&config)), expected);
    assert_eq!(sas(&catalog.vend(TABLE, Read).await)["sp"], "rl");

    let token = &config["adls.sas-token"];
    let expected = json!({
        "adls.account-name": "acct",
        "adls.sas-token": token,
        "adls.sas-token.acct": token,
        "adls.sas-token.acct.dfs.core.windows.net": token,
        "adls.sas-token-expires-at-ms.acct.dfs.core.windows.net": (START.0 + 3_600_000).to_string(),
    });
    assert_eq!(json!(config), expected);
}

#[tokio::test]
async fn neither_a_sas_nor_its_key_spans_seven_days() {
    let mut world = World::with_stand_ins().await;
    world.realm.settings.vending.duration_seconds = u32::MAX;
    let catalog = world.azure(json!({}));
    let week = 7 * 86_400;
    for folder in [TABLE, BESIDE] {
        let sas = sas(&catalog.vend(folder, Read).await);
        let [st, se, skt, ske] =
            ["st", "se", "skt", "ske"].map(|it| sas[it].parse::<Timestamp>().unwrap().as_second());
        assert!(skt <= st && se <= ske && ske - skt < week && se - st > week / 2, "{sas:?}");
        world.clock.advance(3 * 86_400);
    }
    assert_eq!(world.network.count("userdelegationkey"), 1);
}

#[tokio::test]
async fn a_sas_covers_the_container_only_if_the_operator_says_so() {
    let mut world = World::with_stand_ins().await;
    let flat = world.azure(json!({"hierarchical": false}));
    assert_refused(flat.try_vend(&[TABLE], Read).await, Validation, "--azure-container-scope");
    let unsaid = world.azure(json!({}));
    assert_eq!(sas(&unsaid.vend(TABLE, Read).await)["sr"], "d");
    assert_refused(unsaid.try_vend(&[TABLE, BESIDE], Read).await, Validation, "one directory");

    world.realm.settings.vending.azure.container_scope = true;
    for fields in [json!({}), json!({"hierarchical": false})] {
        assert_eq!(sas(&world.azure(fields).vend(TABLE, Read).await)["sr"], "c");
    }
    let second = CONTAINER.replace("data@", "more@");
    let catalog =
        world.azure(json!({"hierarchical": true, "allowedLocations": [CONTAINER, second]}));
    assert_eq!(sas(&catalog.vend(TABLE, Read).await)["sr"], "d");
    assert_refused(catalog.try_vend(&[TABLE, &second], Read).await, Validation, "one container");
}

#[tokio::test]
async fn the_server_signs_in_with_its_aws_identity_in_the_accounts_cloud() {
    for (domain, login, audience) in [
        ("windows.net", "login.microsoftonline.com", "api://AzureADTokenExchange"),
        ("usgovcloudapi.net", "login.microsoftonline.us", "api://AzureADTokenExchangeUSGov"),
        ("chinacloudapi.cn", "login.chinacloudapi.cn", "api://AzureADTokenExchangeChina"),
    ] {
        let world = World::with_stand_ins().await;
        let container = CONTAINER.replace("windows.net", domain);
        let catalog = world.azure(json!({"allowedLocations": [container]}));
        catalog.vend(&format!("{container}/t"), Read).await;
        assert_eq!(world.network.last("GetWebIdentityToken").form()["Audience.member.1"], audience);
        let sent = world.network.last("client_credentials");
        assert_eq!(sent.url(), format!("https://{login}/tenant/oauth2/v2.0/token"));
        assert_eq!(sent.form()["client_assertion"], "aws-jwt");
    }
}

#[tokio::test]
async fn a_realm_without_federation_needs_a_stored_secret() {
    let mut world = World::with_stand_ins().await;
    world.realm.settings.vending.azure.client_id = None;
    let catalog = world.azure(json!({}));
    assert_refused(catalog.try_vend(&[TABLE], Read).await, Forbidden, "no identity on Azure");

    world.store_key("storage/azure/default", json!({"client-id": "id", "client-secret": "a&b"}));
    world.clock.advance(60);
    catalog.vend(TABLE, Read).await;
    assert_eq!(world.network.last("client_credentials").form()["client_secret"], "a&b");
}

#[tokio::test]
async fn a_token_that_was_refused_is_not_used_again() {
    let world = World::with_stand_ins().await;
    let catalog = world.azure(json!({}));
    world.network.answer_next("userdelegationkey", xml_error(403, "AuthenticationFailed"));
    assert_refused(catalog.try_vend(&[TABLE], Read).await, Forbidden, "Blob Data Contributor");
    catalog.vend(TABLE, Read).await;
    assert_eq!(world.network.count("client_credentials"), 2);
}

#[tokio::test]
async fn metadata_files_go_to_the_blob_service() {
    let world = World::with_stand_ins().await;
    let (catalog, file) = (world.azure(json!({})), format!("{TABLE}/f"));
    let url = "https://acct.blob.core.windows.net/data/ns/a%20b%2B%E9%94%80/f";
    catalog.write(&file, "x").await.unwrap();
    let sent = world.network.last(&format!("PUT {url} x"));
    assert_eq!(sent.header("x-ms-blob-type"), "BlockBlob");
    assert!(sent.header("authorization").starts_with("Bearer token-"));

    assert_eq!(catalog.read(&file).await.unwrap().unwrap(), "content");
    world.network.answer_next(&format!("GET {url}"), xml_error(404, "BlobNotFound"));
    assert_eq!(catalog.read(&file).await, Ok(None));
}

#[tokio::test]
async fn a_sas_of_a_realm_that_shares_its_files_cannot_delete() {
    let mut world = World::with_stand_ins().await;
    world.realm.shares_files = true;
    let config = world.azure(json!({"hierarchical": true})).vend(TABLE, ReadWrite).await;
    assert_eq!(sas(&config)["sp"], "racwl");
}
