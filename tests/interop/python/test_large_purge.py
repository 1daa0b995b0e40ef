import os
import time

from bulk import append_files, put_all
from figures import report
from purging import dropped, files, impatient_catalog
from samples import create_orders

FILES = int(os.environ.get("SERAC_PURGE_FILES", 100_000))
#: Half of the files are in the first manifest.
SNAPSHOTS = 11


def test_a_large_purge_spans_invocations_within_the_workers_memory(stack):
    catalog = impatient_catalog(stack)
    table = create_orders(catalog, "db.large")
    data = [f"{table.location()}/data/{n // 1000}/{n}.parquet" for n in range(FILES)]
    put_all(stack, data, lambda _: b"rows")
    append_files(table, data[: FILES // 2])
    for n in range(SNAPSHOTS - 1):
        append_files(table, data[FILES // 2 + n :: SNAPSHOTS - 1])
    assert len(files(stack, table)) > FILES

    catalog.purge_table("db.large")
    invocations, started = [], time.monotonic()
    while dropped(stack, catalog):
        assert len(invocations) < 500
        invocations.append(stack.control("schedule"))
        # A new instance must find all that it needs in the table.
        stack.control("kill")
    peak_mb = invocations[-1]["peak_memory_mb"]
    report(
        f"{FILES} files, {len(invocations)} invocations, "
        f"{time.monotonic() - started:.0f} s, at most {peak_mb} MB"
    )
    assert files(stack, table) == set()
    assert len(invocations) > 1 and 0 < peak_mb <= 256
