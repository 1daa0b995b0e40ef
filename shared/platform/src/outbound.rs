use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response, Uri};
use serac_model::Realm;

use crate::{Platform, Transport, TransportError, TrustedCertificates};

/// The transport for addresses that a tenant or a remote server chose: it reaches only the
/// hosts that the operator has listed for the realm.
#[derive(Clone)]
pub struct Outbound {
    http: Arc<dyn Transport>,
    realm: Arc<Realm>,
    named: Option<Uri>,
}

impl Outbound {
    pub fn new(platform: &Platform, realm: Arc<Realm>) -> Self {
        Self { http: platform.http.clone(), realm, named: None }
    }

    /// Also reaches the origin of `url`, which the operator gave for one purpose. Listing that
    /// host instead would let the realm's catalogs send requests to it too.
    pub fn also_to(self, url: &str) -> Self {
        Self { named: url.parse().ok(), ..self }
    }
}

#[async_trait]
impl Transport for Outbound {
    async fn send(&self, mut request: Request<Bytes>) -> Result<Response<Bytes>, TransportError> {
        let limits = &self.realm.settings.limits;
        let url = request.uri();
        let same_origin =
            |it: &Uri| (it.scheme(), it.authority()) == (url.scheme(), url.authority());
        if !self.named.as_ref().is_some_and(same_origin) {
            limits
                .check_url(&self.realm.name, &url.to_string())
                .map_err(TransportError::Refused)?;
        }
        if let Some(pem) = &limits.trusted_certificates {
            request.extensions_mut().insert(TrustedCertificates(pem.as_str().into()));
        }
        self.http.send(request).await
    }
}
