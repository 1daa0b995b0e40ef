"""Lambda's event source mapping: the table's stream, filtered and in batches."""

import json
from collections.abc import Iterator
from typing import Any

from gateway import patterns
from gateway.backend import Backend
from gateway.lambdas import Function
from gateway.template import Template
from gateway.web import Request


class StreamMapping:
    """Delivers only when it is asked to, so that a judge decides the order of things."""

    def __init__(self, template: Template, backend: Backend, function: Function) -> None:
        mappings = map(template.properties, template.of_type("AWS::Lambda::EventSourceMapping"))
        name = template.ref(function.config.name)
        (mapping,) = (it for it in mappings if it["FunctionName"] == name)
        self._backend = backend
        self._function = function
        self._reports_failures = "FunctionResponseTypes" in mapping
        self._batch_size = int(mapping["BatchSize"])
        self._filters = [json.loads(it["Pattern"]) for it in mapping["FilterCriteria"]["Filters"]]
        self._table = template.ref("Table")
        self._delivered: set[str] = set()

    def deliver(self, *, again: bool) -> dict[str, int]:
        """Sends the new records, or with `again` all of them. Stops at one that fails."""
        waiting = [
            record
            for record in self._records()
            if (again or _sequence(record) not in self._delivered)
            and any(patterns.matches(pattern, record) for pattern in self._filters)
        ]
        for start in range(0, len(waiting), self._batch_size):
            batch = waiting[start : start + self._batch_size]
            result = self._function.invoke({"Records": batch})
            failures = result["batchItemFailures"] if self._reports_failures else []
            failed = {failure["itemIdentifier"] for failure in failures}
            for done, record in enumerate(batch, start):
                if _sequence(record) in failed:
                    return {"delivered": done, "left": len(waiting) - done}
                self._delivered.add(_sequence(record))
        return {"delivered": len(waiting), "left": 0}

    def _records(self) -> Iterator[Any]:
        table = self._backend.client("dynamodb").describe_table(TableName=self._table)["Table"]
        stream = {"StreamArn": table["LatestStreamArn"]}
        for shard in self._call("DescribeStream", stream)["StreamDescription"]["Shards"]:
            start = {**stream, "ShardId": shard["ShardId"], "ShardIteratorType": "TRIM_HORIZON"}
            iterator = self._call("GetShardIterator", start)["ShardIterator"]
            while iterator:
                page = self._call("GetRecords", {"ShardIterator": iterator})
                yield from ({**it, "eventSourceARN": stream["StreamArn"]} for it in page["Records"])
                iterator = page["Records"] and page.get("NextShardIterator")

    def _call(self, operation: str, body: object) -> Any:
        # Not through boto3, which decodes the times and bytes that Lambda passes on as they are.
        headers = [
            ("content-type", "application/x-amz-json-1.0"),
            ("x-amz-target", f"DynamoDBStreams_20120810.{operation}"),
        ]
        request = Request("POST", "/", headers, json.dumps(body).encode())
        return json.loads(self._backend.send_as_administrator("dynamodb", request).body)


def _sequence(record: Any) -> str:
    return str(record["dynamodb"]["SequenceNumber"])
