import pytest
from pyiceberg.exceptions import (
    NamespaceNotEmptyError,
    NoSuchTableError,
    RESTError,
    TableAlreadyExistsError,
)

import bigquery_server
from rig.realm import Realm
from samples import create_orders, ids, orders
from stores import connect, write_and_read_back

PROVIDER = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/aws"


@pytest.fixture(scope="module")
def server():
    with bigquery_server.serve() as served:
        yield served


@pytest.fixture
def bigquery(server):
    yield server[1]
    assert server[1].faults == []


@pytest.fixture(scope="module")
def client(stack, server):
    url = server[0]
    google = (f"--gcs-identity-provider={PROVIDER}", f"--gcs-token-endpoint={url}")
    realm = Realm(stack, "google", *google)
    realm.create_catalog(
        "lake",
        *("--remote-bigquery=acme-lake", f"--remote={url}", "--remote-google"),
        "--remote-warehouse=s3://warehouse/google/lake",
    )
    return connect(realm, "lake")


def parameters(bigquery, name):
    return bigquery.resources["db", name]["externalCatalogTableOptions"]["parameters"]


def test_the_server_refuses_what_google_does_not_describe():
    table = {"$ref": "Table"}
    reference = {"projectId": "p", "datasetId": "d", "tableId": "t"}
    bigquery_server.check({"tableReference": reference}, table, "table")
    for wrong in ({"externalCatalogOptions": {}}, {"etag": 1}, {"tableReference": {}}):
        with pytest.raises(AssertionError):
            bigquery_server.check({"tableReference": reference} | wrong, table, "table")


def test_pyiceberg_writes_and_reads(client, bigquery):
    write_and_read_back(client, "db.orders")
    table = client.load_table("db.orders")
    assert table.location().startswith("s3://warehouse/google/lake/db.db/orders-")
    assert parameters(bigquery, "orders")["metadata_location"] == table.metadata_location
    table.transaction().set_properties(team="bi").commit_transaction()
    assert parameters(bigquery, "orders")["team"] == "bi"
    table.transaction().remove_properties("team").commit_transaction()
    assert "team" not in parameters(bigquery, "orders")
    with pytest.raises(TableAlreadyExistsError):
        create_orders(client, "db.orders")
    with pytest.raises(RESTError, match="cannot rename"):
        client.rename_table("db.orders", "db.other")


def test_a_writer_that_gets_in_first_is_not_overwritten(client, bigquery):
    table = create_orders(client, "db.raced")
    before = bigquery.resources["db", "raced"]
    client.load_table("db.raced").append(orders(1))
    after = bigquery.resources["db", "raced"]
    bigquery.store(("db", "raced"), before)
    bigquery.before_patch.append(lambda: bigquery.store(("db", "raced"), after))

    table.transaction().set_properties(team="bi").commit_transaction()
    table = client.load_table("db.raced")
    assert (bigquery.before_patch, ids(table), table.properties["team"]) == ([], [1], "bi")


def test_files_that_fall_off_the_log_are_deleted(client, bigquery):
    table = create_orders(client, "db.pruned")
    files = [table.metadata_location]
    pruning = {
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": "1",
    }
    for properties in (pruning, {"team": "bi"}):
        table.transaction().set_properties(properties).commit_transaction()
        files.append(table.metadata_location)
    io = client.load_table("db.pruned").io
    assert [io.new_input(file).exists() for file in files] == [False, True, True]


def test_datasets_are_namespaces(client, bigquery):
    for name in ("x", "y", "z"):
        client.create_namespace(name, {"team": "bi"})
    assert client.list_namespaces() == [("db",), ("x",), ("y",), ("z",)]
    client.update_namespace_properties("x", removals={"team"}, updates={"tier": "gold"})
    expected = {"tier": "gold", "location": "s3://warehouse/google/lake/x.db"}
    assert client.load_namespace_properties("x") == expected
    create_orders(client, "x.orders")
    assert client.list_tables("x") == [("x", "orders")]
    with pytest.raises(NamespaceNotEmptyError):
        client.drop_namespace("x")
    client.drop_table("x.orders")
    client.drop_namespace("x")
    assert ("x",) not in bigquery.resources


def test_one_of_bigquerys_own_tables_is_not_dropped(client, bigquery):
    reference = {"projectId": "acme-lake", "datasetId": "db", "tableId": "native"}
    bigquery.store(("db", "native"), {"tableReference": reference, "type": "TABLE"})
    with pytest.raises(NoSuchTableError):
        client.drop_table("db.native")
    assert ("db", "native") in bigquery.resources
