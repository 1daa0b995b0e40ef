//! A bucket's versioning, and `ListObjectVersions`.

use s3s::dto::*;
use s3s::{S3Response, s3_error};

use super::api::{Call, Reply};
use super::headers::{etag, timestamp};
use super::listing::{Encoding, page_size};
use super::store::{ObjectId, Store, Versioning};

pub async fn status(call: Call<GetBucketVersioningInput>) -> Reply<GetBucketVersioningOutput> {
    call.allow("s3:GetBucketVersioning", &call.input.bucket, None)?;
    let versioning = call.store.run(move |store| store.versioning(&call.input.bucket)).await?;
    let status = versioning.map(|versioning| {
        BucketVersioningStatus::from_static(match versioning {
            Versioning::Enabled => BucketVersioningStatus::ENABLED,
            Versioning::Suspended => BucketVersioningStatus::SUSPENDED,
        })
    });
    Ok(S3Response::new(GetBucketVersioningOutput { status, ..Default::default() }))
}

pub async fn set_status(call: Call<PutBucketVersioningInput>) -> Reply<PutBucketVersioningOutput> {
    call.allow("s3:PutBucketVersioning", &call.input.bucket, None)?;
    let status = call.input.versioning_configuration.status.as_ref();
    let versioning = match status.map(BucketVersioningStatus::as_str) {
        Some(BucketVersioningStatus::ENABLED) => Versioning::Enabled,
        Some(BucketVersioningStatus::SUSPENDED) => Versioning::Suspended,
        _ => return Err(s3_error!(MalformedXML, "Status must be Enabled or Suspended.")),
    };
    call.store.run(move |store| store.set_versioning(&call.input.bucket, versioning)).await?;
    Ok(S3Response::new(PutBucketVersioningOutput {}))
}

pub async fn list(call: Call<ListObjectVersionsInput>) -> Reply<ListObjectVersionsOutput> {
    let input = call.input.clone();
    call.allow("s3:ListBucketVersions", &input.bucket, input.prefix.as_deref())?;
    if input.delimiter.as_ref().is_some_and(|delimiter| !delimiter.is_empty()) {
        return Err(s3_error!(NotImplemented, "The embedded S3 lists versions with no delimiter."));
    }
    let encoding = Encoding::of(input.encoding_type.as_ref())?;
    let limit = page_size(input.max_keys)?;
    let (bucket, prefix) = (input.bucket.clone(), input.prefix.clone().unwrap_or_default());
    let version = input.version_id_marker.as_deref().filter(|id| !id.is_empty());
    let after = ObjectId::new(input.key_marker.as_deref().unwrap_or_default(), version);
    // One more tells whether the page is the last.
    let list = move |store: &Store| store.list_versions(&bucket, &prefix, &after, limit + 1);
    let mut found = call.store.run(list).await?;
    let is_truncated = found.len() > limit;
    found.truncate(limit);
    let last = found.last().filter(|_| is_truncated);
    let (next_key_marker, next_version_id_marker) =
        last.map(|it| (encoding.apply(&it.key), it.id.clone())).unzip();

    let (mut versions, mut markers) = (Vec::new(), Vec::new());
    for version in found {
        let (key, version_id) = (Some(encoding.apply(&version.key)), Some(version.id));
        let (is_latest, last_modified) = (Some(version.is_latest), Some(timestamp(version.made)));
        match version.content {
            Some(stat) => versions.push(ObjectVersion {
                key,
                version_id,
                is_latest,
                last_modified,
                size: Some(stat.size),
                e_tag: Some(etag(&stat)),
                ..Default::default()
            }),
            None => markers.push(DeleteMarkerEntry {
                key,
                version_id,
                is_latest,
                last_modified,
                owner: None,
            }),
        }
    }
    Ok(S3Response::new(ListObjectVersionsOutput {
        name: Some(input.bucket),
        prefix: Some(encoding.apply(&input.prefix.unwrap_or_default())),
        max_keys: i32::try_from(limit).ok(),
        encoding_type: input.encoding_type,
        is_truncated: Some(is_truncated),
        next_key_marker,
        next_version_id_marker,
        versions: Some(versions),
        delete_markers: Some(markers),
        ..Default::default()
    }))
}
