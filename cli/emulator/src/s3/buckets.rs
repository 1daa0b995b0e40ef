//! Operations on buckets. A bucket is in whichever region the caller signs for.

use std::sync::Arc;

use s3s::dto::*;
use s3s::{S3Request, S3Response, S3Result, s3_error};

use super::auth::allow_bucket;
use super::headers::timestamp;
use super::store::Store;

/// S3's first region, which has no location constraint and lets an owner create a bucket twice.
const FIRST_REGION: &str = "us-east-1";

fn region<T>(request: &S3Request<T>) -> String {
    request.region.as_ref().map_or(FIRST_REGION, |region| region.as_str()).to_owned()
}

pub async fn create(
    store: &Arc<Store>,
    request: S3Request<CreateBucketInput>,
) -> S3Result<S3Response<CreateBucketOutput>> {
    allow_bucket(&request, "s3:CreateBucket", &request.input.bucket)?;
    let (region, bucket) = (region(&request), request.input.bucket);
    let location = Some(format!("/{bucket}"));
    let is_new = store.run(move |store| store.create_bucket(&bucket)).await?;
    if !is_new && region != FIRST_REGION {
        return Err(s3_error!(BucketAlreadyOwnedByYou, "The bucket exists."));
    }
    Ok(S3Response::new(CreateBucketOutput { location }))
}

pub async fn head(
    store: &Arc<Store>,
    request: S3Request<HeadBucketInput>,
) -> S3Result<S3Response<HeadBucketOutput>> {
    allow_bucket(&request, "s3:ListBucket", &request.input.bucket)?;
    let bucket_region = Some(region(&request));
    store.run(move |store| store.require_bucket(&request.input.bucket)).await?;
    Ok(S3Response::new(HeadBucketOutput { bucket_region, ..Default::default() }))
}

pub async fn location(
    store: &Arc<Store>,
    request: S3Request<GetBucketLocationInput>,
) -> S3Result<S3Response<GetBucketLocationOutput>> {
    allow_bucket(&request, "s3:GetBucketLocation", &request.input.bucket)?;
    let region = region(&request);
    store.run(move |store| store.require_bucket(&request.input.bucket)).await?;
    let location_constraint = (region != FIRST_REGION).then(|| region.into());
    Ok(S3Response::new(GetBucketLocationOutput { location_constraint }))
}

pub async fn delete(
    store: &Arc<Store>,
    request: S3Request<DeleteBucketInput>,
) -> S3Result<S3Response<DeleteBucketOutput>> {
    allow_bucket(&request, "s3:DeleteBucket", &request.input.bucket)?;
    store.run(move |store| store.delete_bucket(&request.input.bucket)).await?;
    Ok(S3Response::new(DeleteBucketOutput {}))
}

pub async fn list(
    store: &Arc<Store>,
    request: S3Request<ListBucketsInput>,
) -> S3Result<S3Response<ListBucketsOutput>> {
    allow_bucket(&request, "s3:ListAllMyBuckets", "*")?;
    let prefix = request.input.prefix;
    let buckets = (store.run(Store::buckets).await?.into_iter())
        .filter(|(name, _)| name.starts_with(prefix.as_deref().unwrap_or_default()))
        .map(|(name, created)| Bucket {
            name: Some(name),
            creation_date: Some(timestamp(created)),
            bucket_region: None,
        })
        .collect();
    Ok(S3Response::new(ListBucketsOutput { buckets: Some(buckets), prefix, ..Default::default() }))
}
