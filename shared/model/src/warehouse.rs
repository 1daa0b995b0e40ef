//! Checks that a location is one that its catalog may use, before storage code can touch it.

use std::sync::Arc;

use crate::{AzureHost, Backend, Error, Location, Realm, Result, StorageConfig};

/// A catalog's storage, checked against its realm's limits.
#[derive(Debug)]
pub struct Warehouse {
    realm: Arc<Realm>,
    catalog: String,
    config: StorageConfig,
    allowed: Vec<Location>,
}

/// A location that its catalog may use. Files are read and written, and credentials are
/// vended, only for one of these, and [`Warehouse::admit`] is the only way to get one.
#[derive(Debug, Clone)]
pub struct AllowedLocation {
    warehouse: Arc<Warehouse>,
    location: Location,
}

impl Warehouse {
    pub fn open(realm: Arc<Realm>, catalog: &str, config: &StorageConfig) -> Result<Arc<Self>> {
        let allowed = config.allowed()?;
        let limits = &realm.settings.limits;
        for location in &allowed {
            limits.check_location(&realm.name, location)?;
            if let Some(host) = AzureHost::of(location).filter(|host| host.login_url().is_none()) {
                limits.check_url(&realm.name, &host.url())?;
            }
        }
        let identity = match &config.backend {
            Backend::S3(s3) => {
                let endpoints = [&s3.endpoint, &s3.endpoint_internal, &s3.sts_endpoint];
                for endpoint in endpoints.into_iter().flatten() {
                    limits.check_url(&realm.name, endpoint)?;
                }
                s3.role_arn.as_deref().filter(|_| s3.sts_unavailable != Some(true))
            }
            Backend::Azure(azure) => Some(azure.tenant_id.as_str()),
            Backend::Gcs(gcs) => gcs.gcs_service_account.as_deref(),
        };
        limits.check_role(&realm.name, identity.unwrap_or("self"))?;
        Ok(Arc::new(Self { realm, catalog: catalog.to_owned(), config: config.clone(), allowed }))
    }

    pub fn admit(self: &Arc<Self>, location: &Location) -> Result<AllowedLocation> {
        // An Azure account's name alone does not say whose host it is.
        let host = AzureHost::of(location);
        if self.allowed.iter().any(|it| it.contains(location) && AzureHost::of(it) == host) {
            return Ok(AllowedLocation { warehouse: self.clone(), location: location.clone() });
        }
        Err(Error::forbidden(format!(
            "Invalid locations: {location} is not in the allowed locations of catalog {}: {}",
            self.catalog,
            self.config.allowed_locations.join(", ")
        )))
    }

    /// The file that a table's metadata or manifests name as `path`, exactly as it is spelled, for
    /// the server to read or delete. `None` unless it lies inside the table's `folders`, which must
    /// come from its pointer, since a writer chose the path. Fails if the catalog may no longer use
    /// that folder.
    pub fn admit_table_file(
        self: &Arc<Self>,
        folders: &[Location],
        path: &str,
    ) -> Result<Option<AllowedLocation>> {
        let Ok(file) = Location::parse_file(path) else { return Ok(None) };
        let folder = folders.iter().find(|it| it.contains(&file) && !it.same_place(&file));
        let Some(folder) = folder else { return Ok(None) };
        self.admit(folder)?;
        // On Azure, the path can still name another host.
        Ok(self.admit(&file).ok())
    }

    pub fn realm(&self) -> &Arc<Realm> {
        &self.realm
    }

    pub fn catalog(&self) -> &str {
        &self.catalog
    }

    pub fn config(&self) -> &StorageConfig {
        &self.config
    }

    pub fn allowed(&self) -> &[Location] {
        &self.allowed
    }
}

impl AllowedLocation {
    pub fn location(&self) -> &Location {
        &self.location
    }

    pub fn warehouse(&self) -> &Arc<Warehouse> {
        &self.warehouse
    }
}
