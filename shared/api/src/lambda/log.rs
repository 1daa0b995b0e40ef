//! A function's log: one JSON object per line. A request's line also carries CloudWatch's
//! embedded metric format, so metrics cost no call and no second line.

use std::io::Write;

use serac_model::{Error, Millis, Result};
use serac_platform::{Clock, SystemClock};
use serde_json::{Map, Value, json};
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::prelude::*;

/// The template's alarms and dashboard name these. Each metric is billed, so they are few.
const NAMESPACE: &str = "Serac";
const DIMENSION: &str = "Stack";
const DURATIONS: [&str; 4] = ["ms", "dynamodb_ms", "storage_ms", "sts_ms"];
const COUNTS_BY_ERROR_TYPE: [(&str, &str); 4] = [
    ("CommitFailedException", "CommitConflict"),
    ("CommitStateUnknownException", "CommitStateUnknown"),
    ("ForbiddenException", "Denied"),
    ("TooManyRequestsException", "Throttled"),
];

/// Logs only Serac's own events: those of the SDKs and the runtime can quote secrets.
pub fn start() -> Result<()> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let level: LevelFilter = (variable("SERAC_LOG").as_deref().unwrap_or("info").parse())
        .map_err(|_| Error::illegal("SERAC_LOG must be off, error, warn, info or debug"))?;
    let lines = JsonLines { stack: variable("SERAC_STACK") };
    let own = Targets::new().with_target("serac", level);
    tracing_subscriber::registry().with(lines).with(own).init();
    Ok(())
}

struct JsonLines {
    /// Without it there are no metrics.
    stack: Option<String>,
}

impl<S: Subscriber> Layer<S> for JsonLines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let now = SystemClock.now();
        let mut line = LogRecord(Map::new());
        line.0.insert("time_ms".into(), now.0.into());
        line.0.insert("level".into(), event.metadata().level().as_str().into());
        event.record(&mut line);
        if let Some(stack) = &self.stack {
            line.add_metrics(stack, now);
        }
        // A log that cannot be written must not fail the request.
        let _ = std::io::stdout().write_all(format!("{}\n", Value::Object(line.0)).as_bytes());
    }
}

struct LogRecord(Map<String, Value>);

impl LogRecord {
    fn add_metrics(&mut self, stack: &str, now: Millis) {
        if !self.0.contains_key("request_id") || !self.0.contains_key("status") {
            return;
        }
        let durations = DURATIONS.into_iter().filter(|name| self.0.contains_key(*name));
        let mut metrics: Vec<_> =
            durations.map(|name| json!({ "Name": name, "Unit": "Milliseconds" })).collect();
        let error_type = self.0.get("error_type").and_then(Value::as_str);
        if let Some((_, name)) = COUNTS_BY_ERROR_TYPE.iter().find(|it| Some(it.0) == error_type) {
            metrics.push(json!({ "Name": name, "Unit": "Count" }));
            self.0.insert((*name).into(), 1.into());
        }
        let set =
            json!({ "Namespace": NAMESPACE, "Dimensions": [[DIMENSION]], "Metrics": metrics });
        self.0.insert(DIMENSION.into(), stack.into());
        self.0.insert("_aws".into(), json!({ "Timestamp": now.0, "CloudWatchMetrics": [set] }));
    }

    fn set(&mut self, field: &Field, value: impl Into<Value>) {
        self.0.insert(field.name().into(), value.into());
    }
}

impl Visit for LogRecord {
    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        self.set(field, format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field, value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.set(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field, value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_metrics(fields: Value) -> Value {
        let mut line = LogRecord(fields.as_object().cloned().unwrap_or_default());
        line.add_metrics("prod", Millis(7));
        Value::Object(line.0)
    }

    #[test]
    fn a_request_declares_just_the_metrics_that_its_line_holds() {
        let line = with_metrics(json!({
            "request_id": "r", "status": 500, "ms": 9.5, "sts_ms": 2.0,
            "error_type": "CommitStateUnknownException",
        }));
        let metrics = json!([
            { "Name": "ms", "Unit": "Milliseconds" },
            { "Name": "sts_ms", "Unit": "Milliseconds" },
            { "Name": "CommitStateUnknown", "Unit": "Count" },
        ]);
        let set = json!({ "Namespace": "Serac", "Dimensions": [["Stack"]], "Metrics": metrics });
        assert_eq!(line["_aws"], json!({ "Timestamp": 7, "CloudWatchMetrics": [set] }));
        assert_eq!((&line["Stack"], &line["CommitStateUnknown"]), (&json!("prod"), &json!(1)));
    }

    #[test]
    fn other_lines_have_none() {
        assert_eq!(with_metrics(json!({ "ms": 1 })), json!({ "ms": 1 }));
    }
}
