"""The time of `serac dropped list` beside the number of dropped tables."""

import time
from concurrent.futures import ThreadPoolExecutor

from figures import report
from undoing import as_root


def test_ten_times_the_tables(stack, ns):
    tables = f"/api/catalog/v1/demo/namespaces/{ns}/tables"

    def create_and_drop(n):
        stack.call("POST", tables, {"name": f"t{n}", "schema": {"type": "struct", "fields": []}})
        stack.call("DELETE", f"{tables}/t{n}")

    def seconds(count):
        started = time.monotonic()
        assert len(as_root(stack, "dropped", "list", "demo")) == count
        return time.monotonic() - started

    for first, count in ((0, 300), (300, 3_000)):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(create_and_drop, range(first, count)))
        report(f"{count} dropped tables: {min(seconds(count) for _ in range(3)):.2f} s")
