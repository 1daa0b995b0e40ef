//! The credential access boundary, which is all that keeps a token inside its table.

use serac_model::Result;
use serde_json::json;

use crate::scope::{ResolvedScope, does_not_fit};

const MAX_RULES: usize = 10;
/// IAM's limit for one condition.
const MAX_OPERATORS: usize = 12;

pub(super) fn of(scope: &ResolvedScope<'_>) -> Result<String> {
    let mut rules = Vec::new();
    for (bucket, prefixes) in scope.by_bucket() {
        let object = |prefix: &String| {
            let name = format!("projects/_/buckets/{bucket}/objects/{prefix}");
            format!("resource.name.startsWith({})", quoted(&name))
        };
        let listing = |prefix: &String| {
            let asked = "api.getAttribute('storage.googleapis.com/objectListPrefix', '')";
            format!("{asked}.startsWith({})", quoted(prefix))
        };
        let objects: Vec<_> = prefixes.iter().map(object).collect();
        let readable: Vec<_> =
            objects.iter().cloned().chain(prefixes.iter().map(listing)).collect();
        if readable.len() > MAX_OPERATORS + 1 {
            return Err(does_not_fit(format_args!("a condition has at most {MAX_OPERATORS} '||'")));
        }
        let rule = |role: &str, tests: &[String]| {
            json!({
                "availableResource": format!("//storage.googleapis.com/projects/_/buckets/{bucket}"),
                "availablePermissions": [format!("inRole:roles/storage.{role}")],
                "availabilityCondition": {"expression": tests.join(" || ")},
            })
        };
        rules.push(rule("objectViewer", &readable));
        let writer = if scope.may_delete() { "objectUser" } else { "objectCreator" };
        rules.extend(scope.may_write().then(|| rule(writer, &objects)));
    }
    if rules.len() > MAX_RULES {
        return Err(does_not_fit(format_args!("a token has at most {MAX_RULES} rules")));
    }
    Ok(json!({"accessBoundary": {"accessBoundaryRules": rules}}).to_string())
}

/// A CEL string, in ASCII. Google also takes a boundary that is URL-encoded twice, so a `%` or
/// `+` that stood bare could be decoded once more, and `%27` would end the string.
fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '\'' | '"' | '\\' => format!("\\{c}"),
        ' '..='~' if !matches!(c, '%' | '+') => c.to_string(),
        '\0'..='\u{ffff}' => format!("\\u{:04x}", u32::from(c)),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("'{}'", text.chars().map(escape).collect::<String>())
}
