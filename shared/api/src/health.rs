//! The health checks, at the paths and in the shape that Polaris's monitors expect.

use std::sync::Arc;

use http::{Method, StatusCode};
use serac_core::Services;
use serac_model::{ErrorKind, Result};
use serde_json::json;

use crate::{Base, Reply, Request, Route};

pub fn routes() -> Vec<Route> {
    vec![
        Base::Root.open(Method::GET, "/q/health", ready),
        Base::Root.open(Method::GET, "/q/health/ready", ready),
        Base::Root.open(Method::GET, "/q/health/live", live),
    ]
}

async fn live(_: &Arc<Services>, _: &Request) -> Result<Reply> {
    Reply::json(&json!({ "status": "UP", "checks": [] }))
}

async fn ready(serac: &Arc<Services>, request: &Request) -> Result<Reply> {
    let (status, word) = match serac.warm_up(request.deadline()).await {
        // A deployment need not have the default realm.
        Err(error) if error.kind != ErrorKind::NoSuchRealm => {
            tracing::error!(error = error.message, "DynamoDB cannot be read");
            (StatusCode::SERVICE_UNAVAILABLE, "DOWN")
        }
        _ => (StatusCode::OK, "UP"),
    };
    let body = json!({ "status": word, "checks": [{ "name": "DynamoDB", "status": word }] });
    Ok(Reply::json(&body)?.with_status(status))
}
