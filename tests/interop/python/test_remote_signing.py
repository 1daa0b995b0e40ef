"""Clients that have no storage keys at all, on Ceph if it runs and else on the embedded S3."""

import json
import os

import fsspec
import pytest
import requests
from pyiceberg.exceptions import SignError

from rig.realm import Realm
from samples import create_orders, read, write
from stores import check, connect, run_java, write_and_read_back


@pytest.fixture(scope="module")
def realm(stack):
    realm, endpoint = Realm(stack, "signing"), stack.settings["s3_endpoint"]
    if ceph := json.loads(os.environ.get("SERAC_CEPH", "null")):
        endpoint = ceph["endpoint"]
        realm.operate("storage-key", "s3", typed=json.dumps(ceph["keys"]))
    realm.as_root(
        *("catalog", "create", "lake", "s3://warehouse/signing", "--region=us-east-1"),
        *(f"--endpoint={endpoint}", "--path-style", "--no-sts"),
    )
    return realm


@pytest.fixture(scope="module")
def client(realm):
    return connect(realm, "lake", "remote-signing")


def test_the_check_passes(realm):
    assert check(realm, "lake") == ["skipped"] + ["passed"] * 5


def test_pyiceberg_writes_and_reads(client, monkeypatch):
    # Threads that share an S3 client take its signer from each other. See the storage reference.
    monkeypatch.setitem(fsspec.config.conf, "s3", {"skip_instance_cache": True})
    write_and_read_back(client, "db.orders")
    assert "s3.access-key-id" not in client.load_table("db.orders").io.properties


def test_pyiceberg_goes_back_and_forth_between_tables(client):
    first, second = create_orders(client, "db.first"), create_orders(client, "db.second")
    for table in [first, second, first]:
        assert read(table.io, table.metadata_location).startswith(b"{")


def test_pyiceberg_gets_no_signature_for_the_neighbour(client):
    own, neighbour = create_orders(client, "db.t1"), create_orders(client, "db.t10")
    assert read(own.io, own.metadata_location).startswith(b"{")
    with pytest.raises(SignError, match="403"):
        read(own.io, neighbour.metadata_location)
    with pytest.raises(SignError, match="403"):
        write(own.io, f"{neighbour.location()}/probe")


def test_a_signed_upload_cannot_be_made_a_copy(client, stack):
    own, neighbour = create_orders(client, "db.own"), create_orders(client, "db.neighbour")
    target = f"{own.location()}/probe"
    uri = target.replace("s3:/", own.config["s3.endpoint"])
    request = {"region": "us-east-1", "uri": uri, "method": "PUT", "headers": {}}
    signer = f"{stack.catalog_uri}/{own.config['signer.endpoint']}"
    signed = client._session.post(signer, json=request).json()
    headers = {name: values[0] for name, values in signed["headers"].items()}

    assert requests.put(signed["uri"], data=b"mine", headers=headers).ok
    source = {"x-amz-copy-source": neighbour.metadata_location.removeprefix("s3://")}
    assert not requests.put(signed["uri"], headers=headers | source).ok
    assert read(own.io, target) == b"mine"


def test_java_writes_reads_lists_and_deletes(realm):
    run_java("SignedWrites", realm, "lake", "remote-signing")
