//! Where a bucket is reached.

use serac_model::{Error, Result};
use serac_platform::Partition;
use url::Url;

use super::S3;
use crate::exchange::Route;
use crate::validate::{is_aws_region, made_of};

/// The domain of AWS's hosts in a Region, such as `amazonaws.com`.
pub fn aws_domain(region: &str) -> Result<&'static str> {
    if !is_aws_region(region) {
        return Err(Error::illegal("Invalid region: it must be a Region's name, like us-east-1"));
    }
    Ok(Partition::of(region).domain)
}

impl S3<'_> {
    /// `None` means AWS.
    pub(super) fn server_endpoint(&self) -> Option<&str> {
        self.config.endpoint_internal.as_deref().or(self.config.endpoint.as_deref())
    }

    /// `None` means AWS.
    pub(super) fn sts_endpoint(&self) -> Option<&str> {
        self.config.sts_endpoint.as_deref().or(self.server_endpoint())
    }

    pub(super) fn region(&self) -> &str {
        self.config.region.as_deref().unwrap_or(self.call.platform.aws_region())
    }

    pub(super) fn partition(&self) -> &str {
        let of_role = self.config.role_arn.as_deref().and_then(|arn| arn.split(':').nth(1));
        // Other stores have their own word in a role's ARN, but AWS's in a bucket's.
        let of_role = of_role.filter(|name| name.starts_with("aws") && made_of(name, 3..=32, "-"));
        of_role.unwrap_or(Partition::of(self.region()).name)
    }

    /// The URL, without a trailing slash, at which the server reaches a bucket.
    pub(super) fn bucket_url(&self, bucket: &str, region: &str) -> Result<(String, Route)> {
        let path_style = self.config.path_style_access;
        if let Some(endpoint) = self.server_endpoint() {
            return Ok((at(endpoint, bucket, path_style)?, Route::AllowListed));
        }
        let url = match &self.call.platform.aws_settings.s3_endpoint {
            Some(endpoint) => at(endpoint, bucket, true),
            None => at(&format!("https://s3.{region}.{}", aws_domain(region)?), bucket, path_style),
        };
        Ok((url?, Route::Trusted))
    }

    /// Every URL at which a client may reach a bucket.
    pub(super) fn client_urls(&self, bucket: &str, region: &str) -> Result<Vec<String>> {
        if let Some(endpoint) = self.config.endpoint.as_deref().or(self.server_endpoint()) {
            // A path-style store would take the key's first segment for the bucket, so it
            // gets no signature for the other form.
            let styles = [true, self.config.path_style_access];
            return styles.into_iter().map(|style| at(endpoint, bucket, style)).collect();
        }
        let domain = aws_domain(region)?;
        let mut urls = Vec::new();
        for service in ["s3", "s3.dualstack", "s3-fips", "s3-fips.dualstack"] {
            let host = format!("{service}.{region}.{domain}");
            urls.extend([format!("https://{host}/{bucket}"), format!("https://{bucket}.{host}")]);
        }
        urls.push(format!("https://s3.{domain}/{bucket}"));
        urls.push(format!("https://{bucket}.s3.{domain}"));
        if let Some(endpoint) = &self.call.platform.aws_settings.s3_endpoint {
            urls.push(at(endpoint, bucket, true)?);
        }
        Ok(urls)
    }
}

fn at(endpoint: &str, bucket: &str, path_style: bool) -> Result<String> {
    let invalid = |_| Error::illegal("Invalid endpoint: it must be an http or https URL");
    let mut url = Url::parse(endpoint).map_err(invalid)?;
    // A certificate's wildcard covers one label, and an address or a bare name has no labels.
    let virtual_host = url
        .domain()
        .filter(|domain| !path_style && domain.contains('.') && !bucket.contains(['.', '_']))
        .map(|domain| format!("{bucket}.{domain}"));
    let Some(host) = virtual_host else {
        return Ok(format!("{}/{bucket}", url.as_str().trim_end_matches('/')));
    };
    url.set_host(Some(&host)).map_err(invalid)?;
    Ok(url.as_str().trim_end_matches('/').to_owned())
}
