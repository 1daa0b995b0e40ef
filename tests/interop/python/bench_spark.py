"""Serac and a warm Spark do the same work, each on its own copy of one table."""

import time
from collections.abc import Callable

import pytest

from appends import append, empty_table
from figures import report
from maintained import Maintained
from purging import files
from spark_client import connect

SNAPSHOTS, FILES, ROWS_PER_FILE = 5_000, 2_000, 1_000
#: Spark does the work twice, and its second time counts.
COPIES = ("warm_up", "spark", "serac")


@pytest.fixture(scope="module")
def spark(stack):
    with connect(stack, **{"spark.driver.memory": "3g"}) as session:
        yield session


def seconds(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started


def compare(what: str, spark, call: str, tables: list[Maintained]) -> None:
    *sparks, ours = tables
    times = [seconds(lambda t=t: spark.sql(call.format(t.name)).collect()) for t in sparks]
    serac = seconds(ours.run)
    report(f"{what}: Spark {times[-1]:.1f} s, Serac {serac:.1f} s, {times[-1] / serac:.1f} times")


def test_expiry(stack, catalog, spark):
    tables = [empty_table(stack, catalog, name) for name in COPIES]
    for t in tables:
        list(append(t, SNAPSHOTS + 1000, per_commit=100))
    tables[-1].turn_off("data-compaction", "metadata-compaction")
    # With no window, Serac deletes the files in the same run, as Spark does.
    tables[-1].enable("--keep-days=0", "--keep-snapshots=1000", window=0)
    call = "CALL serac.system.expire_snapshots('{}', TIMESTAMP '2100-01-01 00:00:00', 1000)"
    compare(f"Expire {SNAPSHOTS} snapshots", spark, call, tables)

    assert {len(t.snapshots()) for t in tables} == {1000}
    left = {sum(it.endswith(".avro") for it in files(stack, t.load())) for t in tables}
    assert len(left) == 1


def test_compaction(stack, catalog, ns, spark):
    tables = [Maintained(stack, catalog, ns, name) for name in COPIES]
    columns = """id, id % 977 AS customer, sin(id) * 1000 AS amount, md5(string(id)) AS reference,
        timestamp_seconds(id) AS at"""
    for t in tables:
        # Spark looks at a file's size after each thousand rows.
        spark.sql(f"""CREATE TABLE serac.{t.name} USING iceberg
            TBLPROPERTIES ('write.target-file-size-bytes' = '1')
            AS SELECT {columns} FROM range(0, {FILES * ROWS_PER_FILE}, 1, 2)""")
        spark.sql(
            f"ALTER TABLE serac.{t.name} UNSET TBLPROPERTIES ('write.target-file-size-bytes')"
        )
        assert t.status()["size"]["data-files"] == FILES
    tables[-1].enable()
    compare(f"Compact {FILES} files", spark, "CALL serac.system.rewrite_data_files('{}')", tables)

    spark.sql(f"REFRESH TABLE serac.{tables[-1].name}")
    assert {t.status()["size"]["data-files"] for t in tables} == {1}
    sums = {spark.sql(f"SELECT count(*), sum(hash(*)) FROM serac.{t.name}").first() for t in tables}
    assert len(sums) == 1
