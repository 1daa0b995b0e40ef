"""Tables as other writers left them: DuckDB and PyIceberg each read and write from the start."""

import json
import time

import boto3
import pyarrow as pa
import pytest

from purging import dropped, files, impatient_catalog
from samples import create_orders, ids, orders


@pytest.fixture
def s3(stack):
    """PyArrow cannot name an object that has `//` in its key."""
    env = stack.settings["function_env"]
    return boto3.client(
        "s3",
        endpoint_url=env["AWS_ENDPOINT_URL_S3"],
        aws_access_key_id=env["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=env["AWS_SECRET_ACCESS_KEY"],
        region_name="us-east-1",
    )


def at(location):
    bucket, key = location.removeprefix("s3://").split("/", 1)
    return {"Bucket": bucket, "Key": key}


def slash_after_location(metadata, _s3):
    metadata["location"] += "/"


def two_slashes_in_an_old_path(metadata, s3):
    snapshot = metadata["snapshots"][0]
    content = s3.get_object(**at(snapshot["manifest-list"]))["Body"].read()
    s3.delete_object(**at(snapshot["manifest-list"]))
    snapshot["manifest-list"] = snapshot["manifest-list"].replace("/metadata/", "//metadata/")
    s3.put_object(**at(snapshot["manifest-list"]), Body=content)


def no_uuid(metadata, _s3):
    del metadata["table-uuid"]


def only_schema_and_spec(metadata, _s3):
    kept = {"format-version", "location", "last-updated-ms", "last-column-id", "schema"}
    for field in set(metadata) - kept - {"partition-spec", "current-snapshot-id", "snapshots"}:
        del metadata[field]


def no_schema_ids(metadata, s3):
    only_schema_and_spec(metadata, s3)
    for part in [metadata["schema"], *metadata["snapshots"]]:
        del part["schema-id"]


def no_summaries(metadata, s3):
    no_schema_ids(metadata, s3)
    for snapshot in metadata["snapshots"]:
        del snapshot["summary"]
        snapshot.pop("sequence-number", None)


def settings_for_its_readers(metadata, _s3):
    """Each would make PyIceberg fail, if it were obeyed."""
    metadata["properties"] = {
        "py-io-impl": "no.such.FileIO",
        "write.py-location-provider.impl": "no.such.Provider",
        "s3.connect-timeout": "no number",
    }


def register(catalog, s3, name, version, edit):
    """Returns the id of the first of two snapshots, which add the ids 1 and 2."""
    table = create_orders(catalog, name, 1, properties={"format-version": str(version)})
    table.append(orders(2))
    catalog.drop_table(name)
    metadata = json.load(s3.get_object(**at(table.metadata_location))["Body"])
    edit(metadata, s3)
    file = f"{table.location()}/metadata/foreign.metadata.json"
    s3.put_object(**at(file), Body=json.dumps(metadata))
    catalog.register_table(name, file)
    return table.snapshots()[0].snapshot_id


each_form = pytest.mark.parametrize(
    ("version", "edit"),
    [
        (2, slash_after_location),
        (2, two_slashes_in_an_old_path),
        (2, settings_for_its_readers),
        (1, no_uuid),
        (1, only_schema_and_spec),
        (1, no_schema_ids),
        (1, no_summaries),
    ],
)


@each_form
def test_duckdb_comes_first(duck, catalog, s3, ns, version, edit):
    first = register(catalog, s3, f"{ns}.t", version, edit)

    assert duck.execute(f"SELECT id FROM serac.{ns}.t ORDER BY id").fetchall() == [(1,), (2,)]
    assert duck.execute(f"SELECT id FROM serac.{ns}.t AT (VERSION => {first})").fetchall() == [(1,)]
    # DuckDB writes no table of version 1.
    if version > 1:
        duck.execute(f"INSERT INTO serac.{ns}.t VALUES (3, 'c')")
        assert ids(catalog.load_table(f"{ns}.t")) == [1, 2, 3]


@each_form
def test_pyiceberg_comes_first(catalog, s3, ns, version, edit):
    register(catalog, s3, f"{ns}.t", version, edit)
    table = catalog.load_table(f"{ns}.t")
    uuid = table.metadata.table_uuid

    assert ids(table) == [1, 2]
    table.append(orders(3))
    assert (ids(table.refresh()), table.metadata.table_uuid) == ([1, 2, 3], uuid)


def test_a_path_in_capitals_does_not_divert_duckdb(duck, catalog, s3, ns, tmp_path):
    def divert(metadata, _s3):
        metadata["properties"] = {"WRITE.DATA.PATH": str(tmp_path)}

    register(catalog, s3, f"{ns}.t", 2, divert)
    duck.execute(f"INSERT INTO serac.{ns}.t VALUES (3, 'item 3')")

    assert list(tmp_path.rglob("*.parquet")) == []
    assert ids(catalog.load_table(f"{ns}.t")) == [1, 2, 3]


def test_a_purge_takes_odd_partitions(stack):
    catalog = impatient_catalog(stack)
    values = ["a/b", "é ?#*", "50%", None]
    data = pa.table({"région": values, "1st day": values, "id": range(4)})
    table = catalog.create_table("db.t", data.schema)
    with table.update_spec() as spec:
        spec.add_identity("région").add_identity("1st day")
    table.append(data)
    assert len([file for file in files(stack, table) if "/data/" in file]) == 4

    catalog.purge_table("db.t")
    deadline = time.monotonic() + 120
    while listed := dropped(stack, catalog):
        assert listed[0]["purge"] != "stopped" and time.monotonic() < deadline, listed
        time.sleep(0.5)
    assert files(stack, table) == set()
