"""One policy on a catalog gives the worker a task for each table, and each task sends an event."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

from figures import report

TABLES, SNAPSHOTS = 500, 10


def create(stack, ns: str, name: str) -> None:
    tables = f"/api/catalog/v1/demo/namespaces/{ns}/tables"
    created = stack.call("POST", tables, {"name": name, "schema": {"type": "struct", "fields": []}})
    updates = []
    for n in range(1, SNAPSHOTS + 1):
        snapshot = {
            "snapshot-id": n,
            "sequence-number": n,
            "timestamp-ms": int(time.time() * 1000),
            "manifest-list": f"{created['metadata']['location']}/metadata/{n}.avro",
            "summary": {"operation": "append"},
        }
        updates.append({"action": "add-snapshot", "snapshot": snapshot})
    stack.call("POST", f"{tables}/{name}", {"requirements": [], "updates": updates})


def wait_for_events(stack, kind: str) -> None:
    file, patience = stack.dev_json.parent / "cloud/events.jsonl", time.monotonic() + 300
    while file.read_text().count(f'"detail-type":"serac.{kind}"') < TABLES:
        assert time.monotonic() < patience
        time.sleep(0.05)


def test_a_policy_on_many_tables(stack, ns):
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda n: create(stack, ns, f"t{n}"), range(TABLES)))
    wait_for_events(stack, "update_table")

    policies = f"/api/catalog/polaris/v1/demo/namespaces/{ns}/policies"
    content = json.dumps({"enable": True, "config": {"max_snapshots": 2}})
    stack.call(
        "POST", policies, {"name": "p", "type": "system.snapshot-expiry", "content": content}
    )
    started = time.monotonic()
    stack.call("PUT", f"{policies}/p/mappings", {"target": {"type": "catalog"}})
    wait_for_events(stack, "maintenance_due")
    seconds = time.monotonic() - started
    report(f"{TABLES} tasks in {seconds:.1f} s: {TABLES / seconds:.0f} a second")
