//! Operations on buckets. A bucket is in whichever region the caller signs for.

use s3s::dto::*;
use s3s::{S3Response, s3_error};

use super::api::{Call, Reply};
use super::headers::timestamp;
use super::store::Store;

/// S3's first region, which has no location constraint and lets an owner create a bucket twice.
const FIRST_REGION: &str = "us-east-1";

fn region<T>(call: &Call<T>) -> String {
    call.region.as_ref().map_or(FIRST_REGION, |region| region.as_str()).to_owned()
}

pub async fn create(call: Call<CreateBucketInput>) -> Reply<CreateBucketOutput> {
    call.allow("s3:CreateBucket", &call.input.bucket, None)?;
    let (region, bucket) = (region(&call), call.input.bucket);
    let location = Some(format!("/{bucket}"));
    let is_new = call.store.run(move |store| store.create_bucket(&bucket)).await?;
    if !is_new && region != FIRST_REGION {
        return Err(s3_error!(BucketAlreadyOwnedByYou, "The bucket exists."));
    }
    Ok(S3Response::new(CreateBucketOutput { location }))
}

pub async fn head(call: Call<HeadBucketInput>) -> Reply<HeadBucketOutput> {
    call.allow("s3:ListBucket", &call.input.bucket, None)?;
    let bucket_region = Some(region(&call));
    call.store.run(move |store| store.require_bucket(&call.input.bucket)).await?;
    Ok(S3Response::new(HeadBucketOutput { bucket_region, ..Default::default() }))
}

pub async fn location(call: Call<GetBucketLocationInput>) -> Reply<GetBucketLocationOutput> {
    call.allow("s3:GetBucketLocation", &call.input.bucket, None)?;
    let region = region(&call);
    call.store.run(move |store| store.require_bucket(&call.input.bucket)).await?;
    let location_constraint = (region != FIRST_REGION).then(|| region.into());
    Ok(S3Response::new(GetBucketLocationOutput { location_constraint }))
}

pub async fn delete(call: Call<DeleteBucketInput>) -> Reply<DeleteBucketOutput> {
    call.allow("s3:DeleteBucket", &call.input.bucket, None)?;
    call.store.run(move |store| store.delete_bucket(&call.input.bucket)).await?;
    Ok(S3Response::new(DeleteBucketOutput {}))
}

pub async fn list(call: Call<ListBucketsInput>) -> Reply<ListBucketsOutput> {
    call.allow("s3:ListAllMyBuckets", "*", None)?;
    let prefix = call.input.prefix;
    let buckets = (call.store.run(Store::buckets).await?.into_iter())
        .filter(|(name, _)| name.starts_with(prefix.as_deref().unwrap_or_default()))
        .map(|(name, created)| Bucket {
            name: Some(name),
            creation_date: Some(timestamp(created)),
            bucket_region: None,
        })
        .collect();
    Ok(S3Response::new(ListBucketsOutput { buckets: Some(buckets), prefix, ..Default::default() }))
}
