//! The health checks, at the paths and in the shape that Polaris's monitors expect.

use std::sync::Arc;

use http::{Method, StatusCode};
use serac_core::Services;
use serac_model::{ErrorKind, Result};
use serac_protocol::{Health, HealthCheck, HealthStatus};

use crate::{Base, Reply, Request, Route};

pub fn routes() -> Vec<Route> {
    vec![
        Base::Root.open(Method::GET, "/q/health", ready),
        Base::Root.open(Method::GET, "/q/health/ready", ready),
        Base::Root.open(Method::GET, "/q/health/live", live),
    ]
}

async fn live(_: &Arc<Services>, _: &Request) -> Result<Reply> {
    Reply::json(&Health { status: HealthStatus::Up, checks: Vec::new() })
}

async fn ready(serac: &Arc<Services>, request: &Request) -> Result<Reply> {
    let (code, status) = match serac.warm_up(request.deadline()).await {
        // A deployment need not have the default realm.
        Err(error) if error.kind != ErrorKind::NoSuchRealm => {
            tracing::error!(error = error.message, "DynamoDB cannot be read");
            (StatusCode::SERVICE_UNAVAILABLE, HealthStatus::Down)
        }
        _ => (StatusCode::OK, HealthStatus::Up),
    };
    let body = Health { status, checks: vec![HealthCheck { name: "DynamoDB".into(), status }] };
    Ok(Reply::json(&body)?.with_status(code))
}
