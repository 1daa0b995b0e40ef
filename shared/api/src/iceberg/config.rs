//! `GET /v1/config`.

use std::sync::LazyLock;

use serac_core::{Caller, IdempotencyKey};
use serac_model::{Error, Result};
use serac_platform::percent::encode;
use serac_protocol::{CatalogConfig, ConfigOverrides};

use crate::{Reply, Request, Route, governance};

/// Every route of Iceberg's and Polaris's below a catalog's prefix.
static ENDPOINTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let routes = super::routes().into_iter().chain(governance::routes());
    routes.filter(|route| route.path.contains("{prefix}")).map(advertised).collect()
});

pub async fn get_config(caller: &Caller, request: &Request) -> Result<Reply> {
    let catalog = request.given("warehouse");
    let catalog = catalog.ok_or_else(|| Error::bad_request("Please specify a warehouse"))?;
    let config = caller.config(catalog).await?;
    let endpoints = ENDPOINTS.iter().filter(|endpoint| {
        (config.generic_tables || !endpoint.contains("/generic-tables"))
            && (config.policies || !endpoint.contains("policies"))
    });
    Reply::json(&CatalogConfig {
        overrides: ConfigOverrides { prefix: encode(catalog), namespace_separator: "%1F".into() },
        endpoints: endpoints.cloned().collect(),
        defaults: config.defaults,
        idempotency_key_lifetime: IdempotencyKey::LIFETIME.into(),
    })
}

fn advertised(route: Route) -> String {
    // Polaris's Spark plugin looks for these without their first slash.
    match route.path.contains("/generic-tables") {
        true => route.endpoint().replacen(" /", " ", 1),
        false => route.endpoint(),
    }
}
