"""A table near the limit on metadata, through the test gateway at AWS's rate of streaming."""

import gzip
import json
import random

import pytest
import requests

import docs
import duckdb_client
import spark_client
from engines import Spark
from iam_job import Shell
from old_snapshots import old_snapshot
from samples import create_orders, ids, orders

pytest_plugins = ["iam_job"]

SNAPSHOTS = 50_000
BATCH = 12_500


@pytest.fixture(scope="module")
def table(job, stack):
    """Where the IAM job may write. Its rows are 1 and 2."""
    table, rng = create_orders(job.root, "sales.history"), random.Random(1)
    headers = {
        "Authorization": f"Bearer {stack.token()}",
        "Content-Type": "application/json",
        "Content-Encoding": "gzip",
    }
    for first in range(1, SNAPSHOTS, BATCH):
        change = {
            "identifier": {"namespace": ["sales"], "name": "history"},
            "requirements": [],
            "updates": [old_snapshot(table, n, rng) for n in range(first, first + BATCH)],
        }
        body = gzip.compress(json.dumps({"table-changes": [change]}).encode(), 1)
        url = f"{stack.catalog_uri}/v1/lake/transactions/commit"
        reply = requests.post(url, body, headers=headers)
        assert reply.status_code == 204, reply.text
    table.refresh().append(orders(1, 2))
    return table


def reads_and_appends(duck, table, new_id):
    before = ids(table.refresh())
    assert duck.execute("SELECT count(*) FROM serac.sales.history").fetchall() == [(len(before),)]
    duck.execute(f"INSERT INTO serac.sales.history VALUES ({new_id}, 'duck')")
    assert ids(table.refresh()) == sorted([*before, new_id])
    assert len(table.snapshots()) > SNAPSHOTS + 1


def test_duckdb_reads_and_appends(stack, table, tmp_path):
    with duckdb_client.start(tmp_path.parent / "duckdb") as duck:
        options = f"TYPE iceberg, ENDPOINT '{stack.catalog_uri}', TOKEN '{stack.token()}'"
        duck.execute(f"ATTACH 'lake' AS serac ({options})")
        reads_and_appends(duck, table, 3)


def test_duckdb_reads_and_appends_when_it_signs(table, signing_duck):
    reads_and_appends(signing_duck, table, 4)


def test_pyiceberg_keeps_the_history_when_it_signs(job, table):
    with job.environment():
        signing = job.pyiceberg().load_table("sales.history")
        signing.append(orders(5))
    assert len(signing.snapshots()) > SNAPSHOTS + 1


@pytest.mark.parametrize("signs", [False, True])
def test_spark_follows_the_redirect(job, stack, table, signs):
    # Java takes gzip, and even so this table does not fit a buffered reply.
    url = f"{stack.catalog_uri}/v1/lake/namespaces/sales/tables/history"
    headers = {"Authorization": f"Bearer {stack.token()}", "Accept-Encoding": "gzip"}
    assert requests.get(url, headers=headers, allow_redirects=False).status_code == 307

    settings = docs.properties(docs.setup("Spark", "properties", stack))
    settings["spark.sql.catalog.serac.warehouse"] = "lake"
    if signs:
        settings = job.java_settings(settings, "spark.sql.catalog.serac.")
    before, new_id = ids(table.refresh()), 6 + signs
    with job.environment(), spark_client.start(settings) as session:
        sql = Spark(session).sql
        sql(f"INSERT INTO sales.history VALUES ({new_id}, 'spark')")
        assert sql("SELECT id FROM sales.history ORDER BY id") == [
            (it,) for it in [*before, new_id]
        ]
    assert len(table.refresh().snapshots()) > SNAPSHOTS + 1


def test_the_command_updates_it(job, table, tmp_path):
    shell = Shell(tmp_path, job.keys.env)
    shell.json("login", "--iam", f"--url={job.stack.iam_catalog_uri}")
    shell.json("table", "update", "lake.sales.history", "--set=owner=ops")
    assert table.refresh().properties["owner"] == "ops"
