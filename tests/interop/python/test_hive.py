import json
import os
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest
from pyiceberg.exceptions import (
    BadRequestError,
    CommitFailedException,
    NamespaceAlreadyExistsError,
    NamespaceNotEmptyError,
    NoSuchTableError,
    TableAlreadyExistsError,
)
from pyiceberg.types import StringType

from remotes import as_root, client
from rig.java_server import s3_properties
from rig.process import RigError
from samples import MANY_TYPES, ORDERS, create_orders, ids, orders

HIVE = os.environ["SERAC_HIVE"]
VERSION = int(os.environ["SERAC_HIVE_VERSION"])
# Hive 3.1 ignores the pointer that a change expects.
COMPARES = VERSION != 3
COMMITS_EACH = 15


@pytest.fixture(scope="module")
def job(stack):
    """Gives Iceberg's HiveCatalog an order, and returns its answer."""
    properties = s3_properties(stack) | {"uri": HIVE, "warehouse": "s3://warehouse/hive"}
    command = json.loads(os.environ["SERAC_JAVA"])
    command += [f"{key}={value}" for key, value in properties.items()]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as java:

        def order(line):
            print(line, file=java.stdin, flush=True)
            return next(it for it in java.stdout if it.startswith("="))[1:].strip()

        yield order


@pytest.fixture(scope="module")
def catalog(stack):
    connection = {"connectionType": "HIVE", "uri": HIVE, "warehouse": "s3://warehouse/hive"}
    stack.create_catalog("hive", {}, connection)
    return client(stack, "hive")


@pytest.fixture
def ns():
    return f"db_{uuid.uuid4().hex[:8]}"


@pytest.mark.parametrize("locks", ["true", "false"] if COMPARES else ["true"])
def test_no_commit_is_lost_among_jobs_that_write_through_hive(catalog, job, ns, locks):
    name = f"{ns}.orders"
    job(f"create {name} {locks}")

    def through_serac(writer, number):
        while True:
            with suppress(CommitFailedException):
                marks = {"writer": f"serac-{writer}-{number}"}
                return catalog.load_table(name).append(orders(number), snapshot_properties=marks)

    def through_hive(number):
        return [job(f"append {name} hive-{number}-{turn}") for turn in range(2)]

    # They race in rounds. Left to run free, one side would finish while the other backs off.
    direct = []
    with ThreadPoolExecutor() as pool:
        for number in range(COMMITS_EACH):
            writers = [pool.submit(through_serac, writer, number) for writer in "ab"]
            direct += through_hive(number)
            for writer in writers:
                writer.result()

    table = catalog.load_table(name)
    files = [task.file.file_path for task in table.scan().plan_files()]
    assert sorted(file for file in files if "/hive-" in file) == sorted(direct)
    assert len(files) == len(direct) + 2 * COMMITS_EACH
    marks = [snapshot.summary["writer"] for snapshot in table.snapshots()]
    assert len(set(marks) - {None}) == 2 * COMMITS_EACH


def deleted_by_hive():
    return Path(os.environ["SERAC_HIVE_DELETED"]).read_text().splitlines()


def test_without_locks_only_a_metastore_that_compares_gets_a_commit(catalog, job, ns):
    job(f"create {ns}.orders false")
    table = catalog.load_table(f"{ns}.orders")
    if not COMPARES:
        with pytest.raises(BadRequestError, match="could be lost"):
            table.append(orders(1))
        assert catalog.load_table(f"{ns}.orders").metadata_location == table.metadata_location
        table.transaction().set_properties(
            {"engine.hive.lock-enabled": "true"}
        ).commit_transaction()
    table.append(orders(1))
    assert ids(catalog.rename_table(f"{ns}.orders", f"{ns}.renamed")) == [1]


def test_without_locks_only_a_metastore_that_compares_renames_a_view(stack, catalog, job, ns):
    job(f"create-view {ns}.recent false")
    rename = ("view", "rename", f"hive.{ns}.recent", f"hive.{ns}.latest")
    with nullcontext() if COMPARES else pytest.raises(RigError, match="could be lost"):
        as_root(stack, *rename)
    assert catalog.list_views(ns) == [(ns, "latest" if COMPARES else "recent")]


@pytest.mark.skipif(VERSION < 3, reason="Hive 2 has no insert-only tables")
def test_an_insert_only_table_is_passed_over(catalog, job, ns):
    job(f"create {ns}.orders true")
    job(f"create-insert-only {ns}.acid orders")
    assert catalog.list_tables(ns) == [(ns, "orders")]
    with pytest.raises(NoSuchTableError):
        catalog.load_table(f"{ns}.acid")


def test_hives_own_drop_leaves_a_table_with_gc_off(catalog, job, ns):
    tables = {}
    for name in ("kept", "purged"):
        job(f"create {ns}.{name} true")
        job(f"set {ns}.{name} gc.enabled true")
        tables[name] = catalog.load_table(f"{ns}.{name}")
    tables["kept"].transaction().set_properties({"gc.enabled": "false"}).commit_transaction()
    for name in tables:
        job(f"drop-in-hive {ns}.{name}")
    assert tables["kept"].location() not in deleted_by_hive()
    # Only Hive 4 purges an external table in the metastore itself.
    if VERSION == 4:
        assert tables["purged"].location() in deleted_by_hive()


def test_hive_reads_what_serac_creates_and_changes(catalog, job, ns):
    catalog.create_namespace(ns, {"comment": "Sales", "team": "bi"})
    with pytest.raises(NamespaceAlreadyExistsError):
        catalog.create_namespace(ns)
    catalog.update_namespace_properties(ns, removals={"team"}, updates={"tier": "gold"})
    location = f"s3://warehouse/hive/{ns}.db"
    expected = {"comment": "Sales", "tier": "gold", "location": location}
    assert catalog.load_namespace_properties(ns) == expected
    assert (ns,) in catalog.list_namespaces()

    catalog.create_table(f"{ns}.wide", MANY_TYPES.schema).append(MANY_TYPES)
    assert job(f"columns {ns}.wide") == ",".join(MANY_TYPES.column_names)
    with catalog.create_table_transaction(f"{ns}.staged", ORDERS) as transaction:
        transaction.append(orders(1))
    with pytest.raises(TableAlreadyExistsError):
        create_orders(catalog, f"{ns}.staged")

    # By Hive's own rules, the first column may not change from a number to a list.
    with catalog.load_table(f"{ns}.wide").update_schema() as update:
        update.add_column("note", StringType()).move_first("tags")
    assert job(f"columns {ns}.wide").startswith("tags,flag")

    with pytest.raises(TableAlreadyExistsError):
        catalog.rename_table(f"{ns}.staged", f"{ns}.wide")
    assert ids(catalog.rename_table(f"{ns}.staged", f"{ns}.renamed")) == [1]
    assert job(f"columns {ns}.renamed") == "id,item"
    with pytest.raises(NamespaceNotEmptyError):
        catalog.drop_namespace(ns)
    for name in catalog.list_tables(ns):
        catalog.drop_table(name)
    catalog.drop_namespace(ns)
    assert not catalog.namespace_exists(ns)


def test_a_database_is_imported_and_then_mounted_and_adopted(stack, catalog, job, ns):
    job(f"create {ns}.orders true")
    job(f"set {ns}.orders gc.enabled true")
    job(f"create-view {ns}.recent true")
    catalog.load_table(f"{ns}.orders").append(orders(1))
    assert catalog.list_tables(ns) == [(ns, "orders")]
    assert catalog.list_views(ns) == [(ns, "recent")]
    # Two catalogs cannot have the same folders.
    as_root(stack, "catalog", "delete", "hive")
    stack.create_catalog("hive", {})

    as_root(stack, "import", "hive", HIVE, "--catalog=hive", f"--include={ns}.*")
    assert ids(catalog.load_table(f"{ns}.orders")) == [1]
    catalog.drop_table(f"{ns}.orders")
    catalog.drop_view(f"{ns}.recent")
    catalog.drop_namespace(ns)

    as_root(stack, "mount", "create", f"hive.{ns}", f"--remote={HIVE}")
    catalog.load_table(f"{ns}.orders").append(orders(2))
    assert as_root(stack, "mount", "adopt", f"hive.{ns}")["adopted"] == 2
    catalog.load_table(f"{ns}.orders").append(orders(3))
    assert ids(catalog.load_table(f"{ns}.orders")) == [1, 2, 3]
    assert catalog.list_views(ns) == [(ns, "recent")]
    job(f"drop-in-hive {ns}.orders")
    assert catalog.load_table(f"{ns}.orders").location() not in deleted_by_hive()
