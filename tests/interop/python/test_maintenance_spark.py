"""Maintenance of the tables that Spark writes, and its expiry beside Java's."""

import time
from datetime import datetime

import pytest

import maintenance_checks as checks
from purging import bucket, files
from spark_client import MERGE_ON_READ

KINDS = {
    "v1": "'format-version' = '1'",
    "v2-copy-on-write": "'format-version' = '2'",
    "v2-position-deletes": f"'format-version' = '2', {MERGE_ON_READ}",
    "v3-copy-on-write": "'format-version' = '3'",
    "v3-deletion-vectors": f"'format-version' = '3', {MERGE_ON_READ}",
}


@pytest.mark.parametrize("kind", KINDS)
def test_rows_survive(spark_engine, duck_engine, t, kind):
    sql = spark_engine.sql
    sql(f"""CREATE TABLE {t.name} (id INT, old STRING, gone STRING, ts TIMESTAMP_NTZ)
            PARTITIONED BY (days(ts)) TBLPROPERTIES ({KINDS[kind]})""")
    day = "TIMESTAMP_NTZ '2024-02-29 12:00:00'"
    sql(f"INSERT INTO {t.name} SELECT id, 'a', 'x', {day} FROM range(0, 4, 1, 1)")
    sql(f"ALTER TABLE {t.name} CREATE TAG first RETAIN 7 DAYS")
    sql(f"INSERT INTO {t.name} SELECT id, 'b', 'x', {day} FROM range(4, 8, 1, 1)")
    sql(f"DELETE FROM {t.name} WHERE id = 1")
    sql(f"ALTER TABLE {t.name} CREATE BRANCH audit WITH SNAPSHOT RETENTION 2 SNAPSHOTS")
    sql(f"DELETE FROM {t.name}.branch_audit WHERE id = 6")
    for change in (
        "ALTER COLUMN id TYPE BIGINT",
        "RENAME COLUMN old TO item",
        "DROP COLUMN gone",
        "ADD COLUMN price DOUBLE AFTER id",
        "ADD PARTITION FIELD truncate(100, id)",
        "WRITE ORDERED BY id DESC",
    ):
        sql(f"ALTER TABLE {t.name} {change}")
    sql(f"INSERT INTO {t.name} SELECT id, 0.5, 'c', {day} FROM range(8, 12, 1, 1)")
    sql(f"INSERT INTO {t.name} VALUES (12, 0.5, 'c', {day})")
    sql(f"UPDATE {t.name} SET price = 1.5 WHERE id IN (5, 9)")
    sql(f"DELETE FROM {t.name} WHERE id = 10")
    assert bool(sql(f"SELECT 1 FROM {t.name}.delete_files")) == (MERGE_ON_READ in KINDS[kind])

    def lineage():
        columns = "id, _row_id, _last_updated_sequence_number" if kind.startswith("v3") else "id"
        return spark_engine.rows(t.name, columns=columns)

    def row(id):
        price = 1.5 if id in (5, 9) else 0.5 if id >= 8 else None
        return (id, price, "abcc"[id // 4], datetime(2024, 2, 29, 12))

    before = lineage()
    expected = [row(id) for id in range(13) if id not in (1, 10)]
    checks.check_rows_survive(t, [spark_engine, duck_engine], expected)
    assert lineage() == before
    # A filter skips files by the bounds that compaction has written.
    for id in (0, 12):
        assert sql(f"SELECT * FROM {t.name} WHERE id = {id} AND item <= 'c'") == [row(id)]
    sql(f"DELETE FROM {t.name} WHERE id = 12")
    assert spark_engine.rows(t.name) == sorted(expected[:-1], key=repr)


@pytest.mark.parametrize("has_refs", [True, False], ids=["refs", "one-line"])
@pytest.mark.parametrize("kind", ["v1", "v2-position-deletes", "v3-deletion-vectors"])
def test_expiry_leaves_what_javas_leaves(stack, spark_engine, t, kind, has_refs):
    """Java has one way to clean up a single line of history, and another for all else."""
    sql, iceberg = spark_engine.sql, spark_engine.session._jvm.org.apache.iceberg
    ledger = checks.Ledger(spark_engine, t)
    sql(f"CREATE TABLE {t.name} (id BIGINT, item STRING) TBLPROPERTIES ({KINDS[kind]})")
    ledger.insert(1, 2, 3)
    ledger.delete(1)
    sql(f"CALL system.compute_table_stats('{t.name}')")
    ledger.delete(2)
    if has_refs:
        add_refs(spark_engine, t, ledger)
    ledger.insert(4, 5)
    sql(f"INSERT OVERWRITE {t.name} VALUES (6, 'x')")
    for id in (7, 8):
        ledger.insert(id)
    table, store = t.load(), bucket(stack)
    stored = files(stack, table)

    # The twin has the same paths, in Java's memory.
    twin_files, twins = iceberg.inmemory.InMemoryFileIO(), iceberg.inmemory.InMemoryCatalog()
    for path in stored:
        twin_files.addFile(f"s3://{path}", store.open_input_stream(path).read())
    twins.initialize("twins", {})
    name = iceberg.catalog.TableIdentifier.parse(t.name)
    twins.createNamespace(name.namespace())
    twin = twins.registerTable(name, table.metadata_location)
    twin.expireSnapshots().expireOlderThan(int(time.time() * 1000)).retainLast(2).commit()
    snapshots = {it.snapshotId() for it in twin.snapshots()}
    deleted = {path for path in stored if not twin_files.fileExists(f"s3://{path}")}
    assert snapshots < t.snapshots() and any(path.endswith(".parquet") for path in deleted)

    t.attach("data-compaction", {"enable": False})
    t.enable("--keep-days=0", "--keep-snapshots=2", window=0)
    t.run()
    assert t.snapshots() == snapshots
    assert t.load().refs().keys() == set(twin.refs())
    assert stored - files(stack, table) == deleted


def add_refs(spark_engine, t, ledger):
    """Refs with each kind of retention, a snapshot that was rolled back, and a cherry-pick."""
    sql, session = spark_engine.sql, spark_engine.session
    sql(f"INSERT OVERWRITE {t.name} VALUES (10, 'x')")
    sql(f"ALTER TABLE {t.name} CREATE TAG kept")
    start = t.load().current_snapshot().snapshot_id
    ledger.insert(11)
    picked = t.load().current_snapshot().snapshot_id
    ledger.insert(12)
    sql(f"CALL system.rollback_to_snapshot('{t.name}', {start})")
    ledger.insert(13)
    sql(f"CALL system.cherrypick_snapshot('{t.name}', {picked})")
    sql(f"ALTER TABLE {t.name} CREATE TAG stale")
    sql(f"ALTER TABLE {t.name} CREATE BRANCH abandoned")
    sql(f"ALTER TABLE {t.name} CREATE BRANCH three WITH SNAPSHOT RETENTION 3 SNAPSHOTS")
    for id, branch in enumerate(["abandoned", "three", "three", "three", "three"], 20):
        sql(f"INSERT OVERWRITE {t.name}.branch_{branch} VALUES ({id}, 'x')")
    # SQL has no unit as short as this.
    spark_util = session._jvm.org.apache.iceberg.spark.Spark3Util
    refs = spark_util.loadIcebergTable(session._jsparkSession, t.name).manageSnapshots()
    refs.setMaxRefAgeMs("stale", 1).setMaxRefAgeMs("abandoned", 1).commit()


def test_an_insert_that_a_compaction_overtakes(spark_engine, hook, t):
    spark_engine.sql(f"CREATE TABLE {t.name} (id BIGINT, item STRING)")
    checks.check_an_insert_that_a_compaction_overtakes(spark_engine, t, hook)


@pytest.mark.parametrize("kind", ["v2-copy-on-write", "v2-position-deletes", "v3-deletion-vectors"])
def test_changes_that_a_compaction_overtakes(spark_engine, hook, t, kind):
    spark_engine.sql(
        f"CREATE TABLE {t.name} (id BIGINT, item STRING) TBLPROPERTIES ({KINDS[kind]})"
    )
    checks.check_changes_that_a_compaction_overtakes(spark_engine, t, hook)


@pytest.mark.parametrize("kind", ["v2-copy-on-write", "v2-position-deletes", "v3-deletion-vectors"])
def test_changes_beside_runs(spark_engine, t, kind):
    spark_engine.sql(
        f"CREATE TABLE {t.name} (id BIGINT, item STRING) TBLPROPERTIES ({KINDS[kind]})"
    )
    checks.check_changes_beside_runs(spark_engine, t)
