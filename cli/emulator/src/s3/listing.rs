//! Both versions of `ListObjects`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use s3s::dto::*;
use s3s::{S3Response, S3Result, s3_error};

use super::api::{Call, Reply};
use super::headers::{etag, timestamp};
use super::store::{ListQuery, Page};

const MAX_PAGE: i32 = 1000;

pub async fn v1(call: Call<ListObjectsInput>) -> Reply<ListObjectsOutput> {
    let input = call.input.clone();
    let encoding = Encoding::of(input.encoding_type.as_ref())?;
    let ListObjectsInput { bucket, prefix, delimiter, marker, .. } = &input;
    let page = list(&call, bucket, prefix, delimiter, marker.clone(), input.max_keys).await?;
    Ok(S3Response::new(ListObjectsOutput {
        name: Some(input.bucket),
        prefix: Some(encoding.apply(&input.prefix.unwrap_or_default())),
        delimiter: input.delimiter.map(|text| encoding.apply(&text)),
        marker: Some(encoding.apply(&input.marker.unwrap_or_default())),
        max_keys: input.max_keys.or(Some(MAX_PAGE)),
        encoding_type: input.encoding_type,
        is_truncated: Some(page.resume_after.is_some()),
        next_marker: page.resume_after.as_ref().map(|text| encoding.apply(text)),
        contents: Some(encoding.objects(&page)),
        common_prefixes: Some(encoding.folders(&page)),
        ..Default::default()
    }))
}

pub async fn v2(call: Call<ListObjectsV2Input>) -> Reply<ListObjectsV2Output> {
    let input = call.input.clone();
    let encoding = Encoding::of(input.encoding_type.as_ref())?;
    let after = match &input.continuation_token {
        None => input.start_after.clone(),
        Some(token) => {
            let after = BASE64.decode(token).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            Some(after.ok_or_else(|| {
                s3_error!(InvalidArgument, "The continuation token is malformed.")
            })?)
        }
    };
    let ListObjectsV2Input { bucket, prefix, delimiter, .. } = &input;
    let page = list(&call, bucket, prefix, delimiter, after, input.max_keys).await?;
    Ok(S3Response::new(ListObjectsV2Output {
        name: Some(input.bucket),
        prefix: Some(encoding.apply(&input.prefix.unwrap_or_default())),
        delimiter: input.delimiter.map(|text| encoding.apply(&text)),
        start_after: input.start_after.map(|text| encoding.apply(&text)),
        continuation_token: input.continuation_token,
        max_keys: input.max_keys.or(Some(MAX_PAGE)),
        encoding_type: input.encoding_type,
        key_count: i32::try_from(page.len()).ok(),
        is_truncated: Some(page.resume_after.is_some()),
        next_continuation_token: page.resume_after.as_ref().map(|after| BASE64.encode(after)),
        contents: Some(encoding.objects(&page)),
        common_prefixes: Some(encoding.folders(&page)),
        ..Default::default()
    }))
}

/// Authorizes a listing, and reads its page.
async fn list<T>(
    call: &Call<T>,
    bucket: &str,
    prefix: &Option<String>,
    delimiter: &Option<String>,
    after: Option<String>,
    max_keys: Option<i32>,
) -> S3Result<Page> {
    call.allow("s3:ListBucket", bucket, prefix.as_deref())?;
    let query = ListQuery {
        bucket: bucket.to_owned(),
        prefix: prefix.clone().unwrap_or_default(),
        delimiter: delimiter.clone().filter(|delimiter| !delimiter.is_empty()),
        after: after.unwrap_or_default(),
        limit: page_size(max_keys)?,
    };
    call.store.run(move |store| store.list(&query)).await
}

pub fn page_size(wanted: Option<i32>) -> S3Result<usize> {
    usize::try_from(wanted.unwrap_or(MAX_PAGE).min(MAX_PAGE))
        .map_err(|_| s3_error!(InvalidArgument, "The page size must not be negative."))
}

/// How keys are written. XML cannot carry every character, so clients may ask for URL encoding.
#[derive(Clone, Copy)]
pub enum Encoding {
    Plain,
    Url,
}

impl Encoding {
    pub fn of(wanted: Option<&EncodingType>) -> S3Result<Self> {
        match wanted.map(EncodingType::as_str) {
            None => Ok(Self::Plain),
            Some(EncodingType::URL) => Ok(Self::Url),
            Some(_) => Err(s3_error!(InvalidArgument, "The only encoding-type is url.")),
        }
    }

    pub fn apply(self, text: &str) -> String {
        match self {
            Self::Plain => text.to_owned(),
            // As on AWS, a space becomes `+` and a slash stays.
            Self::Url => form_urlencoded::byte_serialize(text.as_bytes())
                .collect::<String>()
                .replace("%2F", "/"),
        }
    }

    fn objects(self, page: &Page) -> Vec<Object> {
        (page.objects.iter())
            .map(|(key, stat)| Object {
                key: Some(self.apply(key)),
                size: Some(stat.size),
                e_tag: Some(etag(stat)),
                last_modified: Some(timestamp(stat.modified)),
                storage_class: Some(ObjectStorageClass::from_static(ObjectStorageClass::STANDARD)),
                ..Default::default()
            })
            .collect()
    }

    fn folders(self, page: &Page) -> Vec<CommonPrefix> {
        page.folders
            .iter()
            .map(|folder| CommonPrefix { prefix: Some(self.apply(folder)) })
            .collect()
    }
}
