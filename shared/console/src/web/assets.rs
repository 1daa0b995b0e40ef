//! The files that pages load. They are part of the binary.

use std::sync::{Arc, LazyLock};

use http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use serac_api::{Reply, Request};
use serac_core::Services;
use serac_model::{ErrorKind, Result, sha256_hex};

const FILES: [(&str, &str, &str); 3] = [
    ("console.css", "text/css; charset=utf-8", include_str!("../../assets/console.css")),
    ("console.js", "text/javascript; charset=utf-8", include_str!("../../assets/console.js")),
    ("icon.svg", "image/svg+xml", include_str!("../../assets/icon.svg")),
];

/// Goes into the files' URLs, so that a browser may keep them for good.
pub fn version() -> &'static str {
    static HASH: LazyLock<String> =
        LazyLock::new(|| sha256_hex(FILES.map(|(.., text)| text).concat().as_bytes()));
    &HASH[..12]
}

pub async fn get_asset(_: &Arc<Services>, request: &Request) -> Result<Reply> {
    let name = request.segment("file")?;
    let file = FILES.into_iter().find(|(known, ..)| *known == name);
    let (_, media_type, text) =
        file.ok_or_else(|| ErrorKind::NotFound.because(format!("The console has no {name}")))?;
    // During a deployment, an old instance may be asked for the new version.
    let caching = match request.query("v") == Some(version()) {
        true => "public, max-age=31536000, immutable",
        false => "no-store",
    };
    let reply = Reply::content(media_type, text).with_header(CACHE_CONTROL, caching);
    Ok(reply.with_header(X_CONTENT_TYPE_OPTIONS, "nosniff"))
}
