"""The time of `serac table snapshots` beside tags, and of `table list` beside namespaces."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from figures import report

NAMESPACES = "/api/catalog/v1/demo/namespaces"
TRANSACTIONS = "/api/catalog/v1/demo/transactions/commit"
EMPTY_SCHEMA = {"type": "struct", "fields": []}
PER_COMMIT = 1_000


def timed(stack, *words):
    """The best time of three, and the rows. As text, whose layout `--json` would not print."""
    command = [str(Path(os.environ["SERAC_BIN_DIR"]) / "serac"), *words]
    env = {"SERAC_URL": stack.url, "SERAC_TOKEN": stack.token()}
    times = []
    for _ in range(3):
        started = time.monotonic()
        text = subprocess.check_output(command, env=env, text=True)
        times.append(time.monotonic() - started)
    return min(times), text.splitlines()[1:]


def test_snapshots_with_as_many_tags(stack, ns):
    tables = f"{NAMESPACES}/{ns}/tables"
    created = stack.call("POST", tables, {"name": "t", "schema": EMPTY_SCHEMA})["metadata"]

    def updates(n):
        snapshot = {
            "snapshot-id": n,
            "parent-snapshot-id": n - 1 or None,
            "sequence-number": n,
            "timestamp-ms": created["last-updated-ms"],
            "manifest-list": f"{created['location']}/metadata/snap-{n}.avro",
            "summary": {"operation": "append"},
        }
        # Half of the tags are on the first snapshot, which makes one very wide cell.
        tag = {"ref-name": f"nightly-release-{n}", "type": "tag", "snapshot-id": 1 if n % 2 else n}
        yield {"action": "add-snapshot", "snapshot": snapshot}
        yield {"action": "set-snapshot-ref", **tag}

    for first, count in ((0, 2_000), (2_000, 4_000), (4_000, 50_000)):
        for start in range(first + 1, count, PER_COMMIT):
            batch = [update for n in range(start, start + PER_COMMIT) for update in updates(n)]
            # A transaction's reply has no metadata, so it is never redirected.
            table = {"namespace": [ns], "name": "t"}
            changes = [{"identifier": table, "requirements": [], "updates": batch}]
            stack.call("POST", TRANSACTIONS, {"table-changes": changes})
        seconds, rows = timed(stack, "table", "snapshots", f"demo.{ns}.t")
        report(f"{count} snapshots and tags: {seconds:.2f} s")
        assert len(rows) == count


def test_tables_of_many_namespaces(stack):
    count = 2_000
    with_table = [f"n{n:04}" for n in range(0, count, 100)]
    with ThreadPoolExecutor(4) as pool:
        bodies = ({"namespace": [f"n{n:04}"]} for n in range(count))
        list(pool.map(lambda body: stack.call("POST", NAMESPACES, body), bodies))
    for name in with_table:
        stack.call("POST", f"{NAMESPACES}/{name}/tables", {"name": "u", "schema": EMPTY_SCHEMA})
    seconds, rows = timed(stack, "table", "list", "demo")
    report(f"{count} namespaces: {seconds:.2f} s")
    assert [row for row in rows if row.endswith(".u")] == [f"demo.{it}.u" for it in with_table]
