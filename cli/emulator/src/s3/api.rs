//! The operations that are served. s3s answers all others with `NotImplemented`.

use std::sync::Arc;

use http::{HeaderMap, Uri};
use s3s::dto::*;
use s3s::region::Region;
use s3s::{S3, S3Request, S3Response, S3Result, TrailingHeaders};

use super::store::Store;
use super::{buckets, listing, multipart, objects, versions};
use crate::iam::{Caller, Rejection};

pub struct Api(pub Arc<Store>);

/// An authenticated request, with the store that it is for.
pub struct Call<T> {
    pub store: Arc<Store>,
    pub caller: Caller,
    pub input: T,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub trailing_headers: Option<TrailingHeaders>,
    pub region: Option<Region>,
}

pub type Reply<T> = S3Result<S3Response<T>>;

impl Api {
    fn call<T>(&self, mut request: S3Request<T>) -> S3Result<Call<T>> {
        let caller = request.extensions.remove().ok_or(Rejection::Unsigned)?;
        let S3Request { input, uri, headers, trailing_headers, region, .. } = request;
        Ok(Call { store: self.0.clone(), caller, input, uri, headers, trailing_headers, region })
    }
}

macro_rules! operations {
    ($($name:ident($input:ty) -> $output:ty = $handler:path;)*) => {
        #[async_trait::async_trait]
        impl S3 for Api {
            $(async fn $name(&self, request: S3Request<$input>) -> Reply<$output> {
                $handler(self.call(request)?).await
            })*
        }
    };
}

operations! {
    create_bucket(CreateBucketInput) -> CreateBucketOutput = buckets::create;
    head_bucket(HeadBucketInput) -> HeadBucketOutput = buckets::head;
    delete_bucket(DeleteBucketInput) -> DeleteBucketOutput = buckets::delete;
    list_buckets(ListBucketsInput) -> ListBucketsOutput = buckets::list;
    get_bucket_location(GetBucketLocationInput) -> GetBucketLocationOutput = buckets::location;
    get_bucket_versioning(GetBucketVersioningInput) -> GetBucketVersioningOutput = versions::status;
    put_bucket_versioning(PutBucketVersioningInput) -> PutBucketVersioningOutput = versions::set_status;
    list_object_versions(ListObjectVersionsInput) -> ListObjectVersionsOutput = versions::list;
    put_object(PutObjectInput) -> PutObjectOutput = objects::put;
    get_object(GetObjectInput) -> GetObjectOutput = objects::get;
    head_object(HeadObjectInput) -> HeadObjectOutput = objects::head;
    copy_object(CopyObjectInput) -> CopyObjectOutput = objects::copy;
    delete_object(DeleteObjectInput) -> DeleteObjectOutput = objects::delete;
    delete_objects(DeleteObjectsInput) -> DeleteObjectsOutput = objects::delete_many;
    list_objects(ListObjectsInput) -> ListObjectsOutput = listing::v1;
    list_objects_v2(ListObjectsV2Input) -> ListObjectsV2Output = listing::v2;
    create_multipart_upload(CreateMultipartUploadInput) -> CreateMultipartUploadOutput = multipart::create;
    upload_part(UploadPartInput) -> UploadPartOutput = multipart::upload_part;
    upload_part_copy(UploadPartCopyInput) -> UploadPartCopyOutput = multipart::copy_part;
    list_parts(ListPartsInput) -> ListPartsOutput = multipart::list_parts;
    complete_multipart_upload(CompleteMultipartUploadInput) -> CompleteMultipartUploadOutput = multipart::complete;
    abort_multipart_upload(AbortMultipartUploadInput) -> AbortMultipartUploadOutput = multipart::abort;
}
