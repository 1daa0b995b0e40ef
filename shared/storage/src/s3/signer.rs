//! Remote signing. Where the store has no STS, the key that signs can reach every table, so
//! these checks are the only fence.
//!
//! A request is taken apart, each part is checked against a list of what is allowed, and the
//! URL is written anew from the parts. The store therefore reads what was checked.

use std::collections::BTreeMap;

use bytes::Bytes;
use http::Request;
use percent_encoding::percent_decode_str;
use serac_model::{Error, Result, sha256_hex};
use serac_platform::percent::{encode, encode_path};
use serac_platform::sigv4;
use serac_protocol::{Headers, SignRequest, Signed};

use super::S3;
use super::copy_guard::{CONDITIONS, COPY_SOURCE};
use crate::exchange::finish;
use crate::object_store::ObjectStore;
use crate::scope::ResolvedScope;
use crate::validate::is_region;

const LIST_PARAMETERS: &str = "list-type prefix delimiter max-keys encoding-type marker \
    continuation-token start-after fetch-owner";
const UPLOAD_LIST_PARAMETERS: &str =
    "uploads prefix delimiter max-uploads encoding-type key-marker upload-id-marker";

/// Each after `x-amz-`. Left out are those that grant access, lock, redirect or rename.
const AMZ_HEADERS: &str = "api-version content-sha256 copy-source decoded-content-length \
    expected-bucket-owner metadata-directive mp-object-size request-payer sdk-checksum-algorithm \
    storage-class tagging tagging-directive te trailer user-agent";
const AMZ_HEADER_FAMILIES: [&str; 4] =
    ["checksum-", "copy-source-", "meta-", "server-side-encryption"];
/// The signature supplies these.
const REPLACED_HEADERS: &str = "authorization host x-amz-date x-amz-security-token";

impl S3<'_> {
    pub async fn sign(&self, scope: &ResolvedScope<'_>, request: SignRequest) -> Result<Signed> {
        if !matches!(request.provider.as_deref(), None | Some("s3" | "s3a")) {
            return Err(Error::bad_request("Remote signing works only for the provider s3"));
        }
        if !is_region(&request.region) {
            return Err(Error::illegal("Invalid region: it must be a name, like us-east-1"));
        }
        let target = self.target(scope, &request)?;
        let mut headers = lower_case(&request.headers)?;
        check_headers(scope, &mut headers)?;
        if request.method == "PUT" && !headers.contains_key(COPY_SOURCE) && self.needs_copy_guard()
        {
            headers.extend(CONDITIONS.map(|(name, value)| (name.into(), vec![value.into()])));
        }
        let payload = match target.check(scope, &request)? {
            Payload::Checked(body) => sha256_hex(body.as_bytes()),
            Payload::Any => headers
                .get("x-amz-content-sha256")
                .map_or("UNSIGNED-PAYLOAD".to_owned(), |values| values.concat()),
        };

        // Clients and proxies change the other headers after signing.
        let mut outgoing = Request::builder().method(request.method.as_str()).uri(target.url());
        for (name, values) in headers.iter().filter(|(name, _)| name.starts_with("x-amz-")) {
            outgoing = outgoing.header(name, values.join(","));
        }
        let mut outgoing = finish(outgoing, Bytes::new())?;
        let keys = self.scoped_key(scope).await?;
        sigv4::sign(self.call.platform, &mut outgoing, &keys, "s3", &request.region, payload)?;
        for (name, value) in outgoing.headers() {
            let value = String::from_utf8_lossy(value.as_bytes()).into_owned();
            headers.insert(name.to_string(), vec![value]);
        }
        Ok(Signed { uri: target.url(), headers })
    }

    fn target<'r>(
        &self,
        scope: &'r ResolvedScope<'_>,
        request: &SignRequest,
    ) -> Result<Target<'r>> {
        let (url, query) = request.uri.split_once('?').unwrap_or((&request.uri, ""));
        let url = without_default_port(url);
        for bucket in scope.by_bucket().into_keys() {
            for bucket_url in self.client_urls(bucket, &request.region)? {
                let rest = url.strip_prefix(&bucket_url);
                let key =
                    rest.and_then(|rest| rest.strip_prefix('/').or(rest.is_empty().then_some("")));
                if let Some(key) = key {
                    let slash = rest != Some("");
                    let (key, query) = (decode(key)?, parameters(query)?);
                    return Ok(Target { bucket, bucket_url, slash, key, query });
                }
            }
        }
        Err(refused("its host and bucket are not the table's"))
    }
}

struct Target<'a> {
    bucket: &'a str,
    bucket_url: String,
    /// Whether a slash follows the bucket.
    slash: bool,
    /// Empty for a request on the bucket.
    key: String,
    query: BTreeMap<String, String>,
}

enum Payload<'a> {
    Any,
    /// The signature must hold for this body alone.
    Checked(&'a str),
}

impl Target<'_> {
    fn url(&self) -> String {
        let pair = |(name, value): (&String, &String)| match value.as_str() {
            "" => encode(name),
            value => format!("{}={}", encode(name), encode(value)),
        };
        let query = self.query.iter().map(pair).collect::<Vec<_>>().join("&");
        let slash = if self.slash { "/" } else { "" };
        let mark = if query.is_empty() { "" } else { "?" };
        format!("{}{slash}{}{mark}{query}", self.bucket_url, encode_path(&self.key))
    }

    fn check<'r>(
        &self,
        scope: &ResolvedScope<'_>,
        request: &'r SignRequest,
    ) -> Result<Payload<'r>> {
        let has = |name: &str| self.query.contains_key(name);
        let on_object = !self.key.is_empty();
        let (writes, allowed) = match (request.method.as_str(), on_object) {
            ("GET", true) if has("uploadId") => (true, "uploadId max-parts part-number-marker"),
            ("GET" | "HEAD", true) => (false, "partNumber"),
            ("PUT", true) => (true, "uploadId partNumber"),
            ("POST", true) if has("uploads") => (true, "uploads"),
            ("POST", true) if has("uploadId") => (true, "uploadId"),
            ("DELETE", true) => (true, "uploadId"),
            ("GET", false) if has("location") => (false, "location"),
            ("GET", false) if has("uploads") => (true, UPLOAD_LIST_PARAMETERS),
            ("GET", false) => (false, LIST_PARAMETERS),
            ("POST", false) if has("delete") => (true, "delete"),
            _ => return Err(refused("no table needs this method here")),
        };
        if let Some(name) = self.query.keys().find(|name| *name != "x-id" && !among(allowed, name))
        {
            return Err(refused(&format!("no table needs the parameter {:?}", shown(name))));
        }
        if writes && !scope.may_write() {
            return Err(refused(
                "it writes, which needs TABLE_WRITE_DATA on the table, and the caller may only read",
            ));
        }

        let deletes = has("delete") || (request.method == "DELETE" && !has("uploadId"));
        if deletes && !scope.may_delete() {
            return Err(refused("the realm was restored, and deletes no file until it owns them"));
        }

        if on_object {
            check_key(scope, self.bucket, &self.key, "its key")?;
            let uploads = among("PUT POST", &request.method);
            if uploads && scope.protected().is_some_and(|it| it.include(self.bucket, &self.key)) {
                return Err(refused("only a commit may write the table's metadata files"));
            }
        } else if has("delete") {
            let body = request.body.as_deref();
            let body = body.ok_or_else(|| refused("a batch delete must come with its body"))?;
            for key in keys_to_delete(body)? {
                check_key(scope, self.bucket, &key, "a key that it deletes")?;
            }
            return Ok(Payload::Checked(body));
        } else if !has("location") {
            let prefix = self.query.get("prefix").map_or("", String::as_str);
            check_key(scope, self.bucket, prefix, "the prefix that it lists")?;
        }
        Ok(Payload::Any)
    }
}

fn check_key(scope: &ResolvedScope<'_>, bucket: &str, key: &str, what: &str) -> Result<()> {
    // Some stores and proxies resolve these.
    let climbs = key.split(['/', '\\']).any(|segment| matches!(segment.trim(), "." | ".."));
    let inside = scope.folders.iter().any(|f| f.bucket() == bucket && key.starts_with(&f.prefix()));
    if climbs || !inside || key.chars().any(char::is_control) {
        return Err(refused(&format!("{what}, {:?}, is outside the table", shown(key))));
    }
    Ok(())
}

fn check_headers(scope: &ResolvedScope<'_>, headers: &mut Headers) -> Result<()> {
    headers.retain(|name, _| !among(REPLACED_HEADERS, name));
    for (name, values) in headers.iter() {
        let Some(name) = name.strip_prefix("x-amz-") else { continue };
        let value = values.join(",");
        let allowed = match name {
            "acl" => among("private bucket-owner-full-control", &value),
            // Makes MinIO unpack an archive to keys of the archive's choosing.
            _ if name.contains("snowball") => false,
            _ => {
                among(AMZ_HEADERS, name) || AMZ_HEADER_FAMILIES.iter().any(|f| name.starts_with(f))
            }
        };
        if !allowed || values.len() != 1 {
            return Err(refused(&format!("no table needs this x-amz-{} header", shown(name))));
        }
        if name == "copy-source" {
            check_copy_source(scope, &value)?;
        }
    }
    Ok(())
}

/// Clients keep their own value of this header, so it must have only one reading.
fn check_copy_source(scope: &ResolvedScope<'_>, source: &str) -> Result<()> {
    if source.contains("?versionId=") {
        return Err(refused("its copy source names a version, and only current files may be read"));
    }
    let plain = |c: char| c.is_ascii_alphanumeric() || "-._~/%=".contains(c);
    let decoded = decode(source.strip_prefix('/').unwrap_or(source))?;
    if !source.chars().all(plain) || decoded.contains('?') {
        return Err(refused("its copy source must be a percent-encoded bucket and key"));
    }
    let (bucket, key) = decoded.split_once('/').unwrap_or((&decoded, ""));
    check_key(scope, bucket, key, "its copy source")
}

/// Reads only the plain form that SDKs write. A comment, CDATA section, prefix or doctype
/// could make the store's parser see other keys than ours.
fn keys_to_delete(body: &str) -> Result<Vec<String>> {
    let malformed = || refused("its body is not a plain list of keys to delete");
    let mut parts = body.split('<');
    if parts.next().is_none_or(|start| !start.trim().is_empty()) {
        return Err(malformed());
    }
    let (mut keys, mut shape) = (Vec::new(), String::new());
    for part in parts {
        let (tag, text) = part.split_once('>').ok_or_else(malformed)?;
        match tag {
            "Key" => keys.push(quick_xml::escape::unescape(text).map_err(|_| malformed())?.into()),
            "Quiet" if among("true false", text) => {}
            _ if !text.trim().is_empty() => return Err(malformed()),
            _ => {}
        }
        shape.push_str(match tag {
            "Delete" | r#"Delete xmlns="http://s3.amazonaws.com/doc/2006-03-01/""# => "[",
            "/Delete" => "]",
            "Object" => "(",
            "/Object" => ")",
            "Key" => "k",
            "/Key" => "K",
            "Quiet" => "q",
            "/Quiet" => "Q",
            _ if shape.is_empty() && is_utf8_declaration(tag) => "",
            _ => return Err(malformed()),
        });
    }
    let expected = format!("[{}]", "(kK)".repeat(keys.len()));
    let quiet_at_an_end = shape.replacen("[qQ", "[", 1).replacen("qQ]", "]", 1);
    if quiet_at_an_end == expected { Ok(keys) } else { Err(malformed()) }
}

fn is_utf8_declaration(tag: &str) -> bool {
    let tag = tag.to_ascii_lowercase().replace('\'', "\"").replace(' ', "");
    among(r#"?xmlversion="1.0"? ?xmlversion="1.0"encoding="utf-8"?"#, &tag)
}

fn lower_case(headers: &Headers) -> Result<Headers> {
    let lowered: Headers =
        headers.iter().map(|(name, values)| (name.to_ascii_lowercase(), values.clone())).collect();
    if lowered.len() == headers.len() { Ok(lowered) } else { Err(refused("it repeats a header")) }
}

fn parameters(query: &str) -> Result<BTreeMap<String, String>> {
    let mut parameters = BTreeMap::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let pair = pair.replace('+', " ");
        let (name, value) = pair.split_once('=').unwrap_or((&pair, ""));
        if parameters.insert(decode(name)?, decode(value)?).is_some() {
            return Err(refused("it repeats a parameter"));
        }
    }
    Ok(parameters)
}

fn without_default_port(url: &str) -> String {
    for (scheme, port) in [("https://", ":443"), ("http://", ":80")] {
        if let Some(rest) = url.strip_prefix(scheme) {
            let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            return format!("{scheme}{}{path}", host.strip_suffix(port).unwrap_or(host));
        }
    }
    url.to_owned()
}

fn decode(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text).decode_utf8();
    Ok(decoded.map_err(|_| refused("it is not in UTF-8"))?.into_owned())
}

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn shown(text: &str) -> String {
    text.chars().take(200).collect()
}

fn refused(reason: &str) -> Error {
    Error::forbidden(format!("The request cannot be signed: {reason}"))
}
