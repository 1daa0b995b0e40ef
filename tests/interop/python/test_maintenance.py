"""Maintenance of the tables that PyIceberg and DuckDB write."""

import pyarrow as pa
import pytest
from pyiceberg.transforms import BucketTransform
from pyiceberg.types import DoubleType

import maintenance_checks as checks
from engines import PyIceberg
from purging import files
from rig.process import RigError
from samples import MANY_TYPES, create_orders, ids, orders

#: A race that has not seen its compactions by then has failed.
MOST_APPENDS = 500


def small_files(catalog, t, count=5):
    """As many as the default settings compact."""
    table = create_orders(catalog, t.name)
    for id in range(count):
        table.append(orders(id))
    return table


@pytest.mark.parametrize("version", [1, 2])
def test_rows_that_pyiceberg_wrote_survive(catalog, duck_engine, t, version):
    table = create_orders(catalog, t.name, 1, 2, properties={"format-version": str(version)})
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "first").commit()
    table.overwrite(orders(3, 4, 5))
    if version > 1:
        head = table.current_snapshot().snapshot_id
        table.manage_snapshots().create_branch(head, "audit", min_snapshots_to_keep=2).commit()
        table.append(orders(100), branch="audit")
    table.append(orders(6))
    with table.update_schema() as schema:
        schema.rename_column("item", "label").add_column("price", DoubleType())
    with table.update_spec() as spec:
        spec.add_identity("label")
    for id in (7, 8, 9):
        table.append(pa.table({"id": [id, -id], "label": ["a/b ü", None], "price": [0.5, None]}))
    table.delete("id = 4")

    expected = [(id, f"item {id}", None) for id in (3, 5, 6)]
    expected += [row for id in (7, 8, 9) for row in ((id, "a/b ü", 0.5), (-id, None, None))]
    checks.check_rows_survive(t, [PyIceberg(catalog), duck_engine], expected)


def test_many_types_survive(catalog, duck_engine, t):
    table = catalog.create_table(t.name, MANY_TYPES.schema)
    with table.update_spec() as spec:
        spec.add_field("big", BucketTransform(4)).add_identity("day").add_identity("price")
    for _ in range(4):
        table.append(MANY_TYPES)

    expected = [tuple(row.values()) for row in MANY_TYPES.to_pylist()] * 4
    checks.check_rows_survive(t, [PyIceberg(catalog), duck_engine], expected)


@pytest.mark.parametrize("version", [2, 3])
def test_rows_that_duckdb_wrote_survive(catalog, duck_engine, t, version):
    sql, table = duck_engine.sql, f"serac.{t.name}"
    sql(f"""CREATE TABLE {table} (id BIGINT, old VARCHAR) PARTITIONED BY (old)
            WITH ('format-version' = {version})""")
    sql(f"INSERT INTO {table} VALUES (1, 'a'), (2, 'a'), (3, 'b'), (4, 'b')")
    sql(f"INSERT INTO {table} VALUES (5, 'a'), (6, 'b')")
    sql(f"DELETE FROM {table} WHERE id = 1")
    sql(f"ALTER TABLE {table} ADD COLUMN price DOUBLE")
    sql(f"ALTER TABLE {table} RENAME COLUMN old TO item")
    sql(f"UPDATE {table} SET price = 1.5 WHERE id = 3")
    sql(f"INSERT INTO {table} VALUES (7, 'a', 2.5)")

    expected = [(2, "a", None), (3, "b", 1.5), (4, "b", None), (5, "a", None), (6, "b", None)]
    checks.check_rows_survive(t, [PyIceberg(catalog), duck_engine], [*expected, (7, "a", 2.5)])


def test_an_undo_brings_time_travel_back_and_keeps_later_commits(stack, catalog, duck_engine, t):
    table = small_files(catalog, t)
    snapshots, stored = table.snapshots(), files(stack, table)
    first = snapshots[0].snapshot_id
    t.enable("--keep-days=0")
    run = t.run()
    assert (run["before"]["data-files"], run["after"]["data-files"]) == (5, 1)
    assert first not in t.snapshots() and stored <= files(stack, table)
    t.load().append(orders(9))

    assert t.maintenance("undo")["restored-snapshots"] == run["snapshots-expired"]
    t.run()
    table.refresh()
    for count, snapshot in enumerate(snapshots, 1):
        assert table.snapshot_by_id(snapshot.snapshot_id) == snapshot
        assert ids(table, snapshot_id=snapshot.snapshot_id) == list(range(count))
    assert table.snapshot_as_of_timestamp(snapshots[0].timestamp_ms) == snapshots[0]
    assert duck_engine.rows(t.name, first) == [(0, "item 0")]
    assert ids(table) == [0, 1, 2, 3, 4, 9]

    t.maintenance("resume")
    t.enable(window=0)
    assert t.run()["files-deleted"] > 0
    with pytest.raises(RigError, match="nothing to undo"):
        t.maintenance("undo")
    assert ids(t.load()) == [0, 1, 2, 3, 4, 9]


def test_pyiceberg_appends_to_a_table_that_it_loaded_before_a_compaction(catalog, t):
    stale = small_files(catalog, t)
    t.enable()
    assert t.run()["files-compacted"] == 5
    stale.append(orders(5))
    assert ids(t.load()) == list(range(6))


def test_pyiceberg_appends_to_a_table_that_it_loaded_before_an_expiry(catalog, t):
    """As for a table that has been idle for longer than its snapshots are kept."""
    stale = small_files(catalog, t)
    t.enable("--keep-days=0")
    run = t.run()
    assert run["files-compacted"] and run["snapshots-expired"]
    stale.append(orders(5))
    assert ids(t.load()) == list(range(6))


def test_pyiceberg_appends_beside_runs(catalog, t):
    table = create_orders(catalog, t.name)
    t.enable()
    with t.running() as compacted:
        for id in range(MOST_APPENDS):
            table.append(orders(id))
            if compacted() >= 3:
                break
    assert compacted() >= 3
    assert ids(t.load()) == list(range(id + 1))


def test_a_duckdb_insert_that_a_compaction_overtakes(catalog, duck_engine, hook, t):
    create_orders(catalog, t.name)
    checks.check_an_insert_that_a_compaction_overtakes(duck_engine, t, hook)


def test_duckdb_inserts_beside_runs(catalog, duck_engine, t):
    create_orders(catalog, t.name)
    ledger = checks.Ledger(duck_engine, t)
    t.enable()
    with t.running() as compacted:
        for id in range(MOST_APPENDS):
            ledger.insert(id)
            if compacted() >= 3:
                break
    assert compacted() >= 3
    ledger.check()


@pytest.mark.parametrize("version", [2, 3])
def test_duckdb_changes_that_a_compaction_overtakes(duck_engine, hook, t, version):
    create_in_duckdb(duck_engine, t, version)
    checks.check_changes_that_a_compaction_overtakes(duck_engine, t, hook)


@pytest.mark.parametrize("version", [2, 3])
def test_duckdb_changes_beside_runs(duck_engine, t, version):
    create_in_duckdb(duck_engine, t, version)
    checks.check_changes_beside_runs(duck_engine, t)


def create_in_duckdb(duck_engine, t, version):
    duck_engine.sql(f"""CREATE TABLE serac.{t.name} (id BIGINT, item VARCHAR)
                        WITH ('format-version' = {version})""")
