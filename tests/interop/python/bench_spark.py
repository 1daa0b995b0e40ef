"""Serac and a warm Spark do the same work on one table, which is put back in between."""

import time
from collections.abc import Callable

import pytest

from appends import append, empty_table
from bulk import put_all
from figures import report
from maintained import Maintained
from purging import bucket, files
from spark_client import connect

SNAPSHOTS, KEPT = 5_000, 100
FILES, ROWS_PER_FILE = 2_000, 1_000


@pytest.fixture(scope="module")
def spark(stack):
    settings = {"spark.driver.memory": "3g", "spark.sql.catalog.serac.cache-enabled": "false"}
    with connect(stack, **settings) as session:
        yield session


def seconds(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started


def keep(t: Maintained) -> Callable[[], None]:
    """Gives a function that puts the table and its files back as they are now."""
    table, store = t.load(), bucket(t.stack)
    kept = {it: store.open_input_stream(it).read() for it in files(t.stack, table)}

    def put_back() -> None:
        gone = [f"s3://{it}" for it in kept.keys() - files(t.stack, table)]
        put_all(t.stack, gone, lambda it: kept[it.removeprefix("s3://")])
        body = {"name": t.identifier[1], "metadata-location": table.metadata_location}
        route = f"/api/catalog/v1/demo/namespaces/{t.ns}/register"
        t.stack.call("POST", route, body | {"overwrite": True})

    return put_back


def compare(what: str, t: Maintained, by_spark, enable, outcome: Callable[[], object]) -> None:
    """Spark does the work twice, and its second time counts."""
    put_back = keep(t)
    for _ in range(2):
        spark, expected = seconds(by_spark), outcome()
        put_back()
    enable()
    serac = seconds(t.run)
    report(f"{what}: Spark {spark:.1f} s, Serac {serac:.1f} s, {spark / serac:.1f} times")
    assert outcome() == expected


def test_expiry(stack, catalog, spark):
    t = empty_table(stack, catalog, "t")
    list(append(t, SNAPSHOTS + KEPT, per_commit=100))
    t.turn_off("data-compaction", "metadata-compaction")
    call = f"CALL serac.system.expire_snapshots('{t.name}', TIMESTAMP '2100-01-01', {KEPT})"
    compare(
        f"Expire {SNAPSHOTS} snapshots",
        t,
        lambda: spark.sql(call).collect(),
        # With no window, Serac deletes the files in the same run, as Spark does.
        lambda: t.enable("--keep-days=0", f"--keep-snapshots={KEPT}", window=0),
        lambda: (t.snapshots(), {it for it in files(stack, t.load()) if it.endswith(".avro")}),
    )
    assert len(t.snapshots()) == KEPT


def compare_compaction(what: str, t: Maintained, spark) -> None:
    assert t.status()["data-files"] == FILES
    compare(
        f"Compact {FILES} files of {what}",
        t,
        lambda: spark.sql(f"CALL serac.system.rewrite_data_files('{t.name}')").collect(),
        t.enable,
        lambda: spark.sql(f"SELECT count(*), sum(hash(*)) FROM serac.{t.name}").first(),
    )
    assert t.status()["data-files"] == 1


def test_compaction_after_small_commits(stack, catalog, spark):
    t = empty_table(stack, catalog, "commits")
    list(append(t, FILES, per_commit=100))
    compare_compaction("one row, a snapshot each", t, spark)


def test_compaction_of_many_rows(t, spark):
    # Spark looks at a file's size after each thousand rows.
    spark.sql(f"""CREATE TABLE serac.{t.name} USING iceberg
        TBLPROPERTIES ('write.target-file-size-bytes' = '1')
        AS SELECT id, id % 977 AS customer, sin(id) * 1000 AS amount, md5(string(id)) AS reference,
            timestamp_seconds(id) AS at
        FROM range(0, {FILES * ROWS_PER_FILE}, 1, 2)""")
    spark.sql(f"ALTER TABLE serac.{t.name} UNSET TBLPROPERTIES ('write.target-file-size-bytes')")
    compare_compaction(f"{ROWS_PER_FILE} rows", t, spark)
