//! Realms, signing keys, identity providers and Open Policy Agent.

mod console;
pub mod mock;
mod oidc;
mod opa;
mod provider;
mod realms;
mod signing_keys;

use serac_core::{Services, Settings};
use serac_model::RealmSettings;
use serac_tests::Rig;

const REALM: &str = Settings::DEFAULT_REALM;
const CONFIG: &str = "/api/catalog/v1/config?warehouse=demo";
const UNAUTHORIZED: &str = "NotAuthorizedException";
const FORBIDDEN: &str = "ForbiddenException";

/// Edits the default realm, and moves the clock to when every instance knows.
pub async fn configure(rig: &Rig, edit: impl FnOnce(&mut RealmSettings)) {
    let edit = |settings: &mut RealmSettings| {
        edit(settings);
        Ok(())
    };
    rig.admin().configure(REALM, edit, None).await.unwrap();
    rig.clock.advance(Services::REALM_CACHE_LIFE);
}
