"""Each engine damages a namespace. After one rollback all of them read the earlier rows."""

import pytest

from engines import PyIceberg
from flink_job import streaming
from purging import files
from rig.process import RigError
from samples import create_orders, orders
from spark_client import MERGE_ON_READ
from undoing import as_root, moment, roll_back

DAMAGES = ("overwrite", "delete", "drop_column", "purge")
TABLES = [f"{damage}_{number}" for damage in DAMAGES for number in range(3)]


class SqlWriter:
    def __init__(self, engine) -> None:
        self.sql = engine.sql

    def create(self, table):
        self.sql(f"CREATE TABLE serac.{table} (id BIGINT, item STRING)")

    def append(self, table, id):
        self.sql(f"INSERT INTO serac.{table} VALUES ({id}, 'item {id}')")

    def delete(self, table):
        self.sql(f"DELETE FROM serac.{table} WHERE id = 1")

    def drop_column(self, table):
        self.sql(f"ALTER TABLE serac.{table} DROP COLUMN item")


class SparkWriter(SqlWriter):
    def __init__(self, engine) -> None:
        super().__init__(engine)
        # Without that setting, Spark deletes a table's files itself.
        for key, _ in engine.sql("SET"):
            if key.startswith("spark.sql.catalog.serac") and "rest-catalog-purge" not in key:
                value = engine.session.conf.get(key)
                engine.session.conf.set(key.replace(".serac", ".careless"), value)

    def overwrite(self, table):
        self.sql(f"INSERT OVERWRITE serac.{table} VALUES (666, 'bad')")

    def purge(self, table):
        self.sql(f"DROP TABLE {'serac' if table.endswith('0') else 'careless'}.{table} PURGE")


class DuckDBWriter(SqlWriter):
    def overwrite(self, table):
        insert = f"INSERT INTO serac.{table} VALUES (666, 'bad')"
        self.sql(f"BEGIN; DELETE FROM serac.{table}; {insert}; COMMIT")

    def purge(self, table):
        """DuckDB has no PURGE."""
        self.sql(f"DROP TABLE serac.{table}")


class PyIcebergWriter:
    def __init__(self, catalog) -> None:
        self.catalog, self.load, self.purge = catalog, catalog.load_table, catalog.purge_table

    def create(self, table):
        create_orders(self.catalog, table)

    def append(self, table, id):
        self.load(table).append(orders(id))

    def overwrite(self, table):
        self.load(table).overwrite(orders(666))

    def delete(self, table):
        self.load(table).delete("id = 1")

    def drop_column(self, table):
        self.load(table).update_schema().delete_column("item").commit()


@pytest.mark.parametrize("engine", ["spark", "duckdb", "pyiceberg"])
def test_twelve_tables_and_a_view_go_back_and_forward(
    stack, catalog, spark_engine, duck_engine, ns, engine
):
    writer = {
        "spark": SparkWriter(spark_engine),
        "duckdb": DuckDBWriter(duck_engine),
        "pyiceberg": PyIcebergWriter(catalog),
    }[engine]
    names = [f"{ns}.{table}" for table in TABLES]

    def define_view(value):
        """Of the three, only Spark has Iceberg views."""
        spark_engine.sql(f"CREATE OR REPLACE VIEW serac.{ns}.v AS SELECT {value} AS n")

    def read_all():
        live = sorted(".".join(it) for it in catalog.list_tables(ns))
        first, *others = (
            {name: reader.rows(name) for name in live}
            for reader in (spark_engine, duck_engine, PyIceberg(catalog))
        )
        assert others == [first, first]
        return first, spark_engine.rows(f"{ns}.v")

    for name in names:
        writer.create(name)
        writer.append(name, 1)
        writer.append(name, 2)
    define_view(1)
    good = [(1, "item 1"), (2, "item 2")]
    purged, before = catalog.load_table(names[-1]), moment()

    for name, table in zip(names, TABLES, strict=True):
        getattr(writer, table.rpartition("_")[0])(name)
    define_view(2)
    damaged, after = read_all(), moment()
    assert len(damaged[0]) == 9 and good not in damaged[0].values()
    assert bool(files(stack, purged)) == (engine != "spark")

    assert roll_back(stack, ns, before)["steps"] == 1
    assert read_all() == (dict.fromkeys(names, good), [(1,)])
    for name in names:
        writer.append(name, 3)
    assert read_all()[0] == {name: [*good, (3, "item 3")] for name in names}

    roll_back(stack, ns, after)
    assert read_all() == damaged


def test_row_ids_come_back_and_are_never_given_twice(stack, spark_engine, duck_engine, t):
    sql = spark_engine.sql
    properties = f"'format-version' = '3', {MERGE_ON_READ}"
    sql(f"CREATE TABLE {t.name} (id BIGINT, item STRING) TBLPROPERTIES ({properties})")
    sql(f"INSERT INTO {t.name} SELECT id, 'a' FROM range(0, 6, 1, 1)")
    sql(f"DELETE FROM {t.name} WHERE id = 0")

    def lineage():
        assert duck_engine.rows(t.name) == spark_engine.rows(t.name)
        return spark_engine.rows(t.name, columns="_row_id, _last_updated_sequence_number, *")

    earlier, before = lineage(), moment()
    sql(f"UPDATE {t.name} SET item = 'bad' WHERE id < 3")
    sql(f"INSERT INTO {t.name} VALUES (7, 'bad')")
    # Across a compaction, and the expiry of the snapshot that it goes back to.
    t.compact_eagerly()
    t.enable("--keep-days=0")
    assert t.run()["snapshots-expired"]
    t.maintenance("disable")
    later, after = lineage(), moment()

    roll_back(stack, t.name, before)
    assert lineage() == earlier
    sql(f"INSERT INTO {t.name} VALUES (8, 'new')")
    (new,) = set(lineage()) - set(earlier)
    assert new[0] > max(row[0] for row in later) and new[1] > max(row[1] for row in later)
    roll_back(stack, t.name, after)
    assert lineage() == later


def test_flinks_upserts_go_back_with_no_hidden_row_revived(
    stack, spark_engine, duck_engine, t, tmp_path
):
    def job(first):
        return [
            f"""CREATE TABLE IF NOT EXISTS {t.name}
                (k BIGINT, id BIGINT, PRIMARY KEY (k) NOT ENFORCED)
                WITH ('write.upsert.enabled' = 'true')""",
            f"""CREATE TEMPORARY TABLE numbers (id BIGINT) WITH (
                'connector' = 'datagen', 'rows-per-second' = '10', 'fields.id.kind' = 'sequence',
                'fields.id.start' = '{first}', 'fields.id.end' = '{first + 5000}')""",
            f"INSERT INTO {t.name} SELECT MOD(id, 7), id FROM numbers",
        ]

    def stream(first):
        """Gives the rows once a new job has made three commits."""
        known = t.snapshots() if first else set()
        (tmp_path / str(first)).mkdir()
        with streaming(stack, job(first), tmp_path / str(first)) as wait_until:
            exists = t.catalog.table_exists
            wait_until(lambda: exists(t.name) and len(t.snapshots() - known) >= 3)
        rows = read()
        assert [k for k, _ in rows] == list(range(7)) and min(id for _, id in rows) >= first
        return rows

    def read():
        assert duck_engine.rows(t.name) == spark_engine.rows(t.name)
        return spark_engine.rows(t.name)

    earlier, before = stream(0), moment()
    later, after = stream(10_000), moment()

    (entry,) = as_root(stack, "rollback", t.full_name, f"--to={before}", "--dry-run")["entries"]
    (writer,) = entry["streaming-writers"]
    head = t.load().current_snapshot().summary.additional_properties
    assert head["flink.job-id"] in writer["writer"]
    assert head["flink.max-committed-checkpoint-id"] in writer["offsets"]
    with pytest.raises(RigError, match="--undo-streaming"):
        roll_back(stack, t.name, before)
    assert read() == later

    roll_back(stack, t.name, before, "--undo-streaming")
    assert read() == earlier
    stream(20_000)
    roll_back(stack, t.name, after, "--undo-streaming")
    assert read() == later
