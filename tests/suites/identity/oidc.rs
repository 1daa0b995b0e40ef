use std::time::Duration;

use aws_lc_rs::hmac;
use serac_model::{OidcMode, OidcSettings, RoleMapping};
use serac_platform::Clock;
use serac_tests::{Client, Reply, Rig, Value, grant, json};

use super::mock::{Answer, Mock};
use super::provider::{DISCOVERY, KEYS, Key, Provider, encode, token};
use super::{CONFIG, FORBIDDEN, REALM, UNAUTHORIZED, configure};

const UNAVAILABLE: &str = "ServiceUnavailableException";
const PAST_THE_PAUSE: Duration = Duration::from_secs(11);

/// A realm in mixed mode, where the principal `ana` may list namespaces.
struct Scene {
    rig: Rig,
    provider: Provider,
    /// With a token of Serac's own.
    ana: Client,
}

impl Scene {
    async fn start() -> Self {
        Self::with(|_| {}).await
    }

    async fn with(edit: impl FnOnce(&mut OidcSettings)) -> Self {
        let (rig, provider) = (Rig::start().await, Provider::start().await);
        let ana = rig.principal("ana", &[grant::on_catalog("NAMESPACE_LIST")]).await;
        let mut oidc = provider.settings();
        edit(&mut oidc);
        configure(&rig, |settings| settings.oidc = Some(oidc)).await;
        Self { rig, provider, ana }
    }

    /// Good claims, with `changes` laid over them. Null removes a claim.
    fn claims(&self, changes: Value) -> Value {
        let mut claims = json!({
            "iss": self.provider.server.url,
            "aud": "serac",
            "sub": "ana",
            "exp": self.now() + 300,
            "scope": "openid PRINCIPAL_ROLE:ALL",
        });
        let fields = claims.as_object_mut().unwrap();
        fields.extend(changes.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());
        claims
    }

    fn now(&self) -> i64 {
        self.rig.clock.now().seconds()
    }

    fn token(&self, changes: Value) -> String {
        self.provider.key.sign(&self.claims(changes))
    }

    async fn list(&self, token: &str) -> Reply {
        self.rig.anonymous.with_token(token).demo().get("namespaces").await
    }

    async fn list_with(&self, changes: Value) -> Reply {
        self.list(&self.token(changes)).await
    }

    async fn list_signed_by(&self, key: &Key) -> Reply {
        self.list(&key.sign(&self.claims(json!({})))).await
    }
}

#[tokio::test]
async fn mixed_mode_takes_both_kinds_of_token_and_asks_the_provider_once() {
    let scene = Scene::start().await;
    scene.ana.demo().get("namespaces").await.ok();
    assert!(scene.provider.server.take().is_empty());

    scene.list_with(json!({})).await.ok();
    scene.list_with(json!({ "aud": ["account", "serac"], "nbf": scene.now() + 30 })).await.ok();
    let paths: Vec<_> = scene.provider.server.take().into_iter().map(|it| it.path).collect();
    assert_eq!(paths, [DISCOVERY, KEYS]);
}

#[tokio::test]
async fn external_mode_neither_issues_nor_takes_its_own_tokens() {
    let scene = Scene::with(|oidc| oidc.mode = OidcMode::External).await;
    scene.list_with(json!({})).await.ok();
    scene.ana.get(CONFIG).await.refused(401, UNAUTHORIZED).saying("identity provider");
    scene.rig.anonymous.request_token(scene.rig.stack.root(), "catalog").await.expect(501);
}

#[tokio::test]
async fn a_providers_token_counts_only_in_a_realm_that_names_the_provider() {
    let scene = Scene::start().await;
    let other = scene.rig.realm("other").await;
    other.management().post("principals", json!({ "name": "ana" })).await.expect(201);
    let token = scene.token(json!({}));
    scene.list(&token).await.ok();
    other.with_token(&token).get(CONFIG).await.refused(401, UNAUTHORIZED);

    configure(&scene.rig, |settings| settings.oidc = None).await;
    scene.list(&token).await.refused(401, UNAUTHORIZED);
}

#[tokio::test]
async fn each_claim_is_checked() {
    let scene = Scene::start().await;
    for (changes, words) in [
        (json!({ "iss": format!("{}/", scene.provider.server.url) }), "not valid in this realm"),
        (json!({ "iss": null }), "not valid in this realm"),
        (json!({ "aud": "billing" }), "another audience"),
        (json!({ "aud": [] }), "another audience"),
        (json!({ "aud": null }), "another audience"),
        (json!({ "exp": scene.now() }), "has expired"),
        (json!({ "exp": null }), "no expiry"),
        (json!({ "exp": "never" }), "no expiry"),
        (json!({ "nbf": scene.now() + 200 }), "not valid yet"),
        (json!({ "nbf": "now" }), "not valid yet"),
        (json!({ "sub": null }), "names no principal"),
        (json!({ "sub": 7 }), "names no principal"),
        (json!({ "sub": "nobody" }), "does not exist"),
        (json!({ "sub": "n".repeat(3000) }), "does not exist"),
        (json!({ "sub": "root" }), "names root"),
        (json!({ "scope": "PRINCIPAL_ROLE:service_admin" }), "does not hold"),
    ] {
        scene.list_with(changes).await.refused(401, UNAUTHORIZED).saying(words);
    }
}

#[tokio::test]
async fn only_the_providers_signature_in_an_accepted_algorithm_counts() {
    let scene = Scene::start().await;
    let (claims, key) = (scene.claims(json!({})), &scene.provider.key);
    let (rsa, stranger) = (Key::rsa("rsa"), Key::ec("first"));
    let mut for_encryption = rsa.jwk();
    (for_encryption["kid"], for_encryption["use"]) = ("enc".into(), "enc".into());
    let mut for_pss = rsa.jwk();
    (for_pss["kid"], for_pss["alg"]) = ("pss".into(), "PS256".into());
    let shared = json!({ "kid": "shared", "kty": "oct", "k": encode("a published secret") });
    let unknown = json!({ "kid": "new", "kty": "AKP" });
    scene.provider.publish(&[unknown, shared, for_encryption, for_pss, rsa.jwk(), key.jwk()]);

    scene.list(&rsa.sign(&claims)).await.ok();
    scene.list(&key.sign_with(&json!({ "alg": "ES256" }), &claims)).await.ok();

    let secret = hmac::Key::new(hmac::HMAC_SHA256, b"a published secret");
    let mac = |message: &[u8]| hmac::sign(&secret, message).as_ref().to_vec();
    for bad in [
        token(&json!({ "alg": "none" }), &claims, |_| Vec::new()),
        token(&json!({ "alg": "ES256", "kid": "first" }), &claims, |_| Vec::new()),
        token(&json!({ "alg": "HS256", "kid": "shared" }), &claims, mac),
        stranger.sign(&claims),
        stranger.sign_with(&json!({ "alg": "ES256", "jwk": stranger.jwk() }), &claims),
        rsa.sign_with(&json!({ "alg": "RS256", "kid": "enc" }), &claims),
        rsa.sign_with(&json!({ "alg": "RS256", "kid": "pss" }), &claims),
        rsa.sign_with(&json!({ "alg": "RS256", "kid": "first" }), &claims),
        key.sign_with(&json!({ "alg": "ES256", "kid": "first", "crit": ["b64"] }), &claims),
    ] {
        scene.list(&bad).await.refused(401, UNAUTHORIZED);
    }

    configure(&scene.rig, |it| it.oidc.as_mut().unwrap().algorithms = vec!["ES256".into()]).await;
    scene.list(&rsa.sign(&claims)).await.refused(401, UNAUTHORIZED).saying("RS256");
}

#[tokio::test]
async fn a_token_with_no_usable_role_has_no_rights() {
    let scene = Scene::start().await;
    for scope in [json!(null), json!(""), json!("catalog"), json!("ana"), json!("PRINCIPAL_ROLE:")]
    {
        let token = scene.token(json!({ "scope": scope }));
        scene.rig.anonymous.with_token(&token).get(CONFIG).await.refused(403, FORBIDDEN);
        scene.list(&token).await.refused(403, FORBIDDEN);
    }
}

#[tokio::test]
async fn claims_and_roles_are_mapped() {
    let mapping =
        |regex: &str, to: &str| RoleMapping { regex: regex.into(), replacement: to.into() };
    let scene = Scene::with(|oidc| {
        oidc.audience_claim = "client_id".into();
        oidc.name_claim = "https://example.com/user".into();
        oidc.roles_claim = "realm_access/roles".into();
        oidc.role_filter = Some("lake-.*|unused".into());
        oidc.role_mappings = vec![mapping("^lake-", ""), mapping("^(.+)$", "PRINCIPAL_ROLE:$1")];
    })
    .await;
    let with_roles = |roles: Value| {
        scene.list_with(json!({
            "aud": null,
            "client_id": "serac",
            "sub": "6f1c",
            "https://example.com/user": "ana",
            "realm_access": { "roles": roles },
        }))
    };
    with_roles(json!(["offline_access", "not-lake-admin", 3, "lake-ana"])).await.ok();
    with_roles(json!(["ana"])).await.refused(403, FORBIDDEN);
    with_roles(json!(["lake-admin"])).await.refused(401, UNAUTHORIZED).saying("role admin");
}

#[tokio::test]
async fn a_revocation_holds_on_the_next_request() {
    let scene = Scene::start().await;
    let token = scene.token(json!({}));
    scene.list(&token).await.ok();
    scene.rig.management.delete("principals/ana/principal-roles/ana").await.expect(204);
    scene.list(&token).await.refused(403, FORBIDDEN);
    scene.rig.management.delete("principals/ana").await.expect(204);
    scene.list(&token).await.refused(401, UNAUTHORIZED);
}

#[tokio::test]
async fn a_providers_token_does_not_lead_to_credentials_of_seracs_own() {
    let scene = Scene::start().await;
    let token = scene.token(json!({}));
    let ana = scene.rig.anonymous.with_token(&token);
    ana.management().post("principals/ana/rotate", json!({})).await.refused(403, FORBIDDEN);
    let exchange = ana.request(http::Method::POST, Client::TOKENS).form(&[
        ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
        ("subject_token", &token),
        ("subject_token_type", "urn:ietf:params:oauth:token-type:access_token"),
    ]);
    assert_eq!(exchange.await.expect(400)["error"], "invalid_client");
}

#[tokio::test]
async fn the_operator_can_let_the_provider_speak_for_root() {
    let scene = Scene::with(|oidc| oidc.allow_root = true).await;
    let root = scene.rig.anonymous.with_token(&scene.token(json!({ "sub": "root" })));
    root.management().get("principals").await.ok();
}

#[tokio::test]
async fn keys_follow_the_providers_rotation() {
    let scene = Scene::start().await;
    scene.list_with(json!({})).await.ok();
    let second = Key::ec("second");
    scene.provider.publish(&[scene.provider.key.jwk(), second.jwk()]);
    scene.rig.clock.advance(PAST_THE_PAUSE);
    scene.list_signed_by(&second).await.ok();
    scene.list_with(json!({})).await.ok();

    scene.provider.publish(&[second.jwk()]);
    scene.rig.clock.advance(Duration::from_secs(5 * 60));
    scene.list_with(json!({})).await.refused(401, UNAUTHORIZED);
    scene.list_signed_by(&second).await.ok();
}

#[tokio::test]
async fn unknown_key_ids_do_not_flood_the_provider() {
    let scene = Scene::start().await;
    let (stranger, start) = (Key::ec("unknown"), scene.now());
    for _ in 0..5 {
        scene.list_signed_by(&stranger).await.refused(401, UNAUTHORIZED);
    }
    // Discovery and the key set, once for each pause of ten seconds that has begun.
    let pauses = usize::try_from((scene.now() - start) / 10).unwrap() + 1;
    assert!(scene.provider.server.take().len() <= 2 * pauses);
}

#[tokio::test]
async fn known_keys_outlast_an_outage_by_an_hour() {
    let scene = Scene::start().await;
    scene.list_with(json!({})).await.ok();
    scene.provider.server.answer(KEYS, Answer::Text(502, String::new()));
    scene.rig.clock.advance(Duration::from_secs(30 * 60));
    scene.list_with(json!({})).await.ok();
    scene.list_signed_by(&Key::ec("second")).await.refused(503, UNAVAILABLE).saying("502");

    scene.rig.clock.advance(Duration::from_secs(30 * 60));
    scene.list_with(json!({})).await.refused(503, UNAVAILABLE);
    scene.provider.publish(&[scene.provider.key.jwk()]);
    scene.rig.clock.advance(PAST_THE_PAUSE);
    scene.list_with(json!({})).await.ok();
}

#[tokio::test]
async fn a_provider_that_answers_wrongly_is_not_trusted() {
    let scene = Scene::start().await;
    let Mock { url, .. } = &scene.provider.server;
    let keys = format!("{url}{KEYS}");
    for (answer, words) in [
        (Answer::json(&json!({ "issuer": "another", "jwks_uri": keys })), "another issuer"),
        (Answer::json(&json!({ "issuer": url })), "no jwks_uri"),
        (Answer::json(&json!([])), "another issuer"),
        (Answer::Text(200, "<html>".into()), "JSON"),
        (Answer::Text(200, " ".repeat(600_000)), "larger than"),
        (Answer::Redirect(keys.clone()), "307"),
    ] {
        scene.provider.server.answer(DISCOVERY, answer);
        scene.rig.clock.advance(PAST_THE_PAUSE);
        scene.list_with(json!({})).await.refused(503, UNAVAILABLE).saying(words);
    }
    assert!(scene.provider.server.take().iter().all(|asked| asked.path == DISCOVERY));
}

#[tokio::test]
async fn discovery_reaches_another_host_only_if_the_operator_allows_it() {
    let (scene, elsewhere) = (Scene::start().await, Provider::start().await);
    let keys = format!("{}{KEYS}", elsewhere.server.url);
    configure(&scene.rig, |settings| settings.limits.outbound_hosts.clear()).await;
    scene.list_with(json!({})).await.ok();

    scene.provider.describe(&scene.provider.server.url, &keys);
    let token = elsewhere.key.sign(&scene.claims(json!({})));
    let fresh = || scene.rig.instance().with_token(&token).demo().get("namespaces");
    fresh().await.refused(503, UNAVAILABLE).saying("--allow-host");
    assert!(elsewhere.server.take().is_empty());

    configure(&scene.rig, |it| it.limits.outbound_hosts = vec![elsewhere.server.url.clone()]).await;
    fresh().await.ok();

    configure(&scene.rig, |settings| {
        settings.limits.outbound_hosts.clear();
        settings.oidc.as_mut().unwrap().jwks_url = Some(keys);
    })
    .await;
    scene.provider.server.take();
    fresh().await.ok();
    assert!(scene.provider.server.take().is_empty());
}

#[tokio::test]
async fn unusable_settings_are_refused() {
    let scene = Scene::start().await;
    let good = scene.provider.settings();
    for (oidc, words) in [
        (OidcSettings { issuer: "login.example.com".into(), ..good.clone() }, "URL"),
        (OidcSettings { audiences: Vec::new(), ..good.clone() }, "needs an audience"),
        (OidcSettings { algorithms: vec!["HS256".into()], ..good.clone() }, "Choose algorithms"),
        (OidcSettings { algorithms: vec!["none".into()], ..good.clone() }, "Choose algorithms"),
        (OidcSettings { role_filter: Some("a)|(b".into()), ..good.clone() }, "regular expression"),
    ] {
        let edit = |settings: &mut serac_model::RealmSettings| {
            settings.oidc = Some(oidc);
            Ok(())
        };
        let error = scene.rig.admin().configure(REALM, edit, None).await.unwrap_err();
        assert!(error.message.contains(words), "{error}");
    }
    let realm = scene.rig.admin().realm(REALM).await.unwrap().unwrap();
    assert_eq!(realm.settings.oidc, Some(good));
}
