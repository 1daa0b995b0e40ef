//! Replies that carry metadata. The stored text is sent as it is, inside a small frame.

use http::header::ETAG;
use serac_core::{Loaded, LoadedTable};
use serac_model::Address;
use serde_json::{Map, Value};

use super::storage::access_fields;
use crate::{Reply, Request};

pub fn commit_reply(loaded: Loaded) -> Reply {
    framed(loaded, Map::new())
}

pub fn view_reply(loaded: Loaded) -> Reply {
    framed(loaded, Map::from_iter([("config".into(), Value::Object(Map::new()))]))
}

pub fn table_reply(request: &Request, address: &Address, table: LoadedTable) -> Reply {
    let reply = framed(table.loaded, access_fields(request, address, &table.access));
    match table.tag {
        Some(tag) => tagged(reply, &tag),
        None => reply,
    }
}

pub fn tagged(reply: Reply, tag: &str) -> Reply {
    reply.with_header(ETAG, &format!("W/\"{tag}\""))
}

fn framed(loaded: Loaded, fields: Map<String, Value>) -> Reply {
    let location = loaded.metadata_location.map(|file| Value::from(file.to_string()));
    let location = location.map(|file| format!("\"metadata-location\":{file},"));
    let prefix = format!("{{{}\"metadata\":", location.unwrap_or_default());
    let fields: String =
        fields.iter().map(|(name, value)| format!(",\"{name}\":{value}")).collect();
    Reply::framed(prefix, loaded.document, fields + "}")
}
