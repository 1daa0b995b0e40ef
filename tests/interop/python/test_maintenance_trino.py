"""Maintenance of the tables that Trino writes."""

import pytest

import docs
import maintenance_checks as checks
from engines import Trino
from sql_shell import sql_shell


@pytest.fixture(scope="module")
def trino(hook, tmp_path_factory):
    file = tmp_path_factory.mktemp("trino") / "serac.properties"
    file.write_text(docs.setup("Trino", "properties", hook.stack))
    with sql_shell(str(file)) as shell:
        yield Trino(shell)


def create(trino, t, version, partitioning=""):
    trino.sql(f"""CREATE TABLE {t.name} (id BIGINT, item VARCHAR)
                  WITH (format_version = {version}, partitioning = ARRAY[{partitioning}])""")


@pytest.mark.parametrize("version", [1, 2, 3])
def test_rows_survive(trino, spark_engine, duck_engine, t, version):
    create(trino, t, version, "'item'")
    trino.sql(f"INSERT INTO {t.name} VALUES (1, 'a'), (2, 'a'), (3, 'b')")
    trino.sql(f"INSERT INTO {t.name} VALUES (4, 'a'), (5, 'c')")
    trino.sql(f"DELETE FROM {t.name} WHERE item = 'c'")
    trino.sql(f"ALTER TABLE {t.name} ADD COLUMN price DOUBLE")
    trino.sql(f"ALTER TABLE {t.name} SET PROPERTIES partitioning = ARRAY['item', 'bucket(id, 1)']")
    trino.sql(f"INSERT INTO {t.name} VALUES (6, 'a', 0.5), (7, 'a', 0.5)")
    trino.sql(f"INSERT INTO {t.name} VALUES (8, 'a', 0.5)")
    rows = {1: ("a", None), 2: ("a", None), 3: ("b", None), 4: ("a", None)}
    rows |= dict.fromkeys((6, 7, 8), ("a", 0.5))
    # In version 1, Trino deletes only whole partitions.
    if version > 1:
        trino.sql(f"DELETE FROM {t.name} WHERE id = 1")
        trino.sql(f"UPDATE {t.name} SET price = 1.5 WHERE id = 6")
        rows[6] = ("a", 1.5)
        del rows[1]

    expected = [(id, *rest) for id, rest in rows.items()]
    checks.check_rows_survive(t, [spark_engine, duck_engine], expected)
    assert trino.rows(t.name) == expected


def test_an_insert_that_a_compaction_overtakes(trino, hook, t):
    create(trino, t, 2)
    checks.check_an_insert_that_a_compaction_overtakes(trino, t, hook)


@pytest.mark.parametrize("version", [2, 3])
def test_changes_that_a_compaction_overtakes(trino, hook, t, version):
    create(trino, t, version)
    checks.check_changes_that_a_compaction_overtakes(trino, t, hook)


@pytest.mark.parametrize("version", [2, 3])
def test_changes_beside_runs(trino, t, version):
    create(trino, t, version)
    checks.check_changes_beside_runs(trino, t)
