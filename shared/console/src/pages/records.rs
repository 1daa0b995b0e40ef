//! Generic tables and policies, which are records and have no files of Serac's.

use askama::Template;
use serac_model::{Kind, Result};
use serde_json::Value;

use crate::parts::{Facts, Head, Page, format};
use crate::web::{Html, PageRequest};

#[derive(Template)]
#[template(path = "record.html")]
struct Record {
    details: Facts,
    properties: Option<Facts>,
    content: Option<String>,
}

pub async fn generic_table(request: &PageRequest<'_>) -> Result<Page> {
    let address = request.object(Kind::GenericTable)?;
    let body = request.caller.load_generic_table(&address).await.and_then(|table| {
        let details = Facts::of([
            ("Format", table.format),
            ("Location", table.base_location.unwrap_or_default()),
            ("Description", table.doc.unwrap_or_default()),
        ]);
        let properties = Some(Facts::properties(&table.properties));
        Html::of(&Record { details, properties, content: None })
    });
    Ok(Head::of(&address).page(body))
}

pub async fn policy(request: &PageRequest<'_>) -> Result<Page> {
    let address = request.object(Kind::Policy)?;
    let body = request.caller.load_policy(&address).await.and_then(|policy| {
        let details = Facts::of([
            ("Type", format::api_name(&policy.policy_type)),
            ("Version", policy.version.to_string()),
            ("Problem", policy.problem().unwrap_or_default()),
            ("Description", policy.description.unwrap_or_default()),
        ]);
        Html::of(&Record { details, properties: None, content: Some(indented(&policy.content)) })
    });
    Ok(Head::of(&address).page(body))
}

pub fn indented(json: &str) -> String {
    json.parse::<Value>().map_or_else(|_| json.to_owned(), |it| format!("{it:#}"))
}
