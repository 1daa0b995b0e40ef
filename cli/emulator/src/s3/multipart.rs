//! Multipart uploads.

use s3s::dto::*;
use s3s::{S3Response, S3Result, s3_error};

use super::api::{Call, Reply};
use super::headers::{self, etag, timestamp};
use super::listing::page_size;
use super::objects::open_copy_source;
use super::store::{Store, Upload, WriteConditions};
use super::transfer;

pub async fn create(call: Call<CreateMultipartUploadInput>) -> Reply<CreateMultipartUploadOutput> {
    call.allow_write(&call.input.bucket, &call.input.key)?;
    let stored = headers::to_store(&call.headers)?;
    let CreateMultipartUploadInput { bucket, key, .. } = call.input;
    let upload = call.store.run(move |store| store.create_upload(bucket, key, &stored)).await?;
    Ok(S3Response::new(CreateMultipartUploadOutput {
        bucket: Some(upload.bucket),
        key: Some(upload.key),
        upload_id: Some(upload.id),
        ..Default::default()
    }))
}

pub async fn upload_part(mut call: Call<UploadPartInput>) -> Reply<UploadPartOutput> {
    call.allow_object("s3:PutObject", &call.input.bucket, &call.input.key)?;
    let number = part_number(call.input.part_number)?;
    let body = call.input.body.take();
    let (blob, checksums) = transfer::receive(&call, body).await?;
    let UploadPartInput { bucket, key, upload_id: id, .. } = call.input;
    let upload = Upload { bucket, key, id };
    let stat = call.store.run(move |store| store.put_part(&upload, number, blob)).await?;
    let output = UploadPartOutput { e_tag: Some(etag(&stat)), ..Default::default() };
    Ok(S3Response::with_headers(output, checksums))
}

pub async fn copy_part(call: Call<UploadPartCopyInput>) -> Reply<UploadPartCopyOutput> {
    let input = &call.input;
    call.allow_object("s3:PutObject", &input.bucket, &input.key)?;
    let number = part_number(input.part_number)?;

    let source = open_copy_source(&call, &input.copy_source).await?;
    let size = source.stat.size.unsigned_abs();
    let bytes = match input.copy_source_range.as_deref().map(Range::parse) {
        None => 0..size,
        Some(Ok(Range::Int { first, last: Some(last) })) if last < size => first..last + 1,
        Some(_) => {
            return Err(s3_error!(
                InvalidArgument,
                "The range must be bytes=first-last, within {size} bytes."
            ));
        }
    };
    let UploadPartCopyInput { bucket, key, upload_id: id, .. } = call.input;
    let copy = move |store: &Store| {
        let blob = store.new_blob()?.fill(source.read(bytes)?)?;
        store.put_part(&Upload { bucket, key, id }, number, blob)
    };
    let stat = call.store.run(copy).await?;
    let result = CopyPartResult {
        e_tag: Some(etag(&stat)),
        last_modified: Some(timestamp(stat.modified)),
        ..Default::default()
    };
    Ok(S3Response::new(UploadPartCopyOutput {
        copy_part_result: Some(result),
        ..Default::default()
    }))
}

pub async fn list_parts(call: Call<ListPartsInput>) -> Reply<ListPartsOutput> {
    call.allow_object("s3:ListMultipartUploadParts", &call.input.bucket, &call.input.key)?;
    let ListPartsInput { bucket, key, upload_id, max_parts, part_number_marker, .. } = call.input;
    let limit = page_size(max_parts)?;
    let upload = Upload { bucket: bucket.clone(), key: key.clone(), id: upload_id.clone() };
    let mut later = (call.store.run(move |store| store.parts(&upload)).await?.into_iter())
        .filter(|(number, _)| Some(*number) > part_number_marker);
    let parts: Vec<_> = (later.by_ref().take(limit))
        .map(|(number, stat)| Part {
            part_number: Some(number),
            size: Some(stat.size),
            e_tag: Some(etag(&stat)),
            last_modified: Some(timestamp(stat.modified)),
            ..Default::default()
        })
        .collect();
    Ok(S3Response::new(ListPartsOutput {
        bucket: Some(bucket),
        key: Some(key),
        upload_id: Some(upload_id),
        max_parts: i32::try_from(limit).ok(),
        part_number_marker,
        is_truncated: Some(later.next().is_some()),
        next_part_number_marker: parts.last().and_then(|part| part.part_number),
        parts: Some(parts),
        ..Default::default()
    }))
}

pub async fn complete(
    call: Call<CompleteMultipartUploadInput>,
) -> Reply<CompleteMultipartUploadOutput> {
    call.allow_write(&call.input.bucket, &call.input.key)?;
    let conditions = WriteConditions::of(&call.headers)?;
    let CompleteMultipartUploadInput { bucket, key, upload_id: id, multipart_upload, .. } =
        call.input;
    let chosen: Option<Vec<_>> =
        (multipart_upload.and_then(|upload| upload.parts).into_iter().flatten())
            .map(|part| Some((part.part_number?, part.e_tag?.into_value())))
            .collect();
    let chosen = (chosen.filter(|parts| !parts.is_empty())).ok_or_else(|| {
        s3_error!(MalformedXML, "List at least one part, each with its number and ETag.")
    })?;
    if !chosen.is_sorted_by(|(earlier, _), (later, _)| earlier < later) {
        return Err(s3_error!(InvalidPartOrder, "Part numbers must ascend."));
    }
    let upload = Upload { bucket: bucket.clone(), key: key.clone(), id };
    let stat =
        call.store.run(move |store| store.complete_upload(&upload, &chosen, &conditions)).await?;
    Ok(S3Response::new(CompleteMultipartUploadOutput {
        bucket: Some(bucket),
        key: Some(key),
        location: Some(call.uri.path().to_owned()),
        e_tag: Some(etag(&stat)),
        version_id: stat.version,
        ..Default::default()
    }))
}

pub async fn abort(call: Call<AbortMultipartUploadInput>) -> Reply<AbortMultipartUploadOutput> {
    call.allow_object("s3:AbortMultipartUpload", &call.input.bucket, &call.input.key)?;
    let AbortMultipartUploadInput { bucket, key, upload_id: id, .. } = call.input;
    call.store.run(|store| store.abort_upload(&Upload { bucket, key, id })).await?;
    Ok(S3Response::new(AbortMultipartUploadOutput::default()))
}

fn part_number(number: i32) -> S3Result<i32> {
    match number {
        1..=10_000 => Ok(number),
        _ => Err(s3_error!(InvalidArgument, "A part number must be 1 to 10000.")),
    }
}
