//! The checkpoints that streaming writers leave in the summaries of their snapshots.

use std::collections::HashSet;

use super::Snapshot;

/// How far one Flink, Kafka Connect or Spark job had come at a snapshot.
#[derive(Debug, Clone, PartialEq)]
pub struct Checkpoint {
    pub writer: String,
    pub offsets: String,
}

impl Snapshot {
    pub(super) fn checkpoints(&self) -> Vec<Checkpoint> {
        let summary = self.summary();
        let get = |key: &str| summary.get(key).map_or("", String::as_str);
        let checkpoint = |(key, value): (&String, &String)| {
            let (writer, offsets) = match key.as_str() {
                "flink.max-committed-checkpoint-id" => {
                    let [job, operator] = ["flink.job-id", "flink.operator-id"].map(get);
                    (format!("Flink job {job}, operator {operator}"), format!("checkpoint {value}"))
                }
                "spark.sql.streaming.queryId" => {
                    let epoch = get("spark.sql.streaming.epochId");
                    (format!("Spark query {value}"), format!("epoch {epoch}"))
                }
                _ => {
                    let topic_and_group = key.strip_prefix("kafka.connect.offsets")?;
                    let name = topic_and_group.trim_start_matches('.');
                    (format!("Kafka Connect {name}"), format!("offsets {value}"))
                }
            };
            Some(Checkpoint { writer, offsets })
        };
        summary.iter().filter_map(checkpoint).collect()
    }
}

/// Each writer's last checkpoint in `line`, which runs from a head to its ancestors, with its index.
pub(super) fn last_checkpoints(line: &[&Snapshot]) -> Vec<(usize, Checkpoint)> {
    let mut writers = HashSet::new();
    let all = line
        .iter()
        .enumerate()
        .flat_map(|(at, it)| it.checkpoints().into_iter().map(move |checkpoint| (at, checkpoint)));
    all.filter(|(_, it)| writers.insert(it.writer.clone())).collect()
}
