"""An STS that we did not write holds vended credentials to their table."""

import json
import os
import time

import botocore.session
import pytest
from botocore.exceptions import ClientError

from rig.realm import Realm
from samples import create_orders, ids, orders
from stores import check, connect, write_and_read_back
from undoing import moment

CEPH = json.loads(os.environ["SERAC_CEPH"])
BUCKET = "warehouse"


@pytest.fixture(scope="module")
def realm(stack):
    realm = Realm(stack, "ceph")
    realm.operate("storage-key", "s3", typed=json.dumps(CEPH["keys"]))
    realm.as_root(
        *("catalog", "create", "lake", f"s3://{BUCKET}/lake", "--path-style", "--region=us-east-1"),
        *(f"--endpoint={CEPH['endpoint']}", f"--role-arn={CEPH['role']}"),
    )
    return realm


def s3_with(config):
    return botocore.session.Session().create_client(
        "s3",
        endpoint_url=config["s3.endpoint"],
        region_name=config["client.region"],
        aws_access_key_id=config["s3.access-key-id"],
        aws_secret_access_key=config["s3.secret-access-key"],
        aws_session_token=config["s3.session-token"],
    )


def key(location):
    return location.removeprefix(f"s3://{BUCKET}/")


def reached(s3, own, table):
    """Which of reading, listing, copying, writing and deleting `s3` may do to `table`."""
    folder, file = key(table.location()), key(table.metadata_location)
    calls = {
        "get_object": {"Key": file},
        "list_objects_v2": {"Prefix": f"{folder}/"},
        "copy_object": {"Key": f"{key(own.location())}/copy", "CopySource": f"{BUCKET}/{file}"},
        "put_object": {"Key": f"{folder}/probe", "Body": b"probe"},
        "delete_object": {"Key": f"{folder}/probe"},
    }
    allowed = []
    for name, arguments in calls.items():
        try:
            getattr(s3, name)(Bucket=BUCKET, **arguments)
            allowed.append(name.partition("_")[0])
        except ClientError as error:
            assert error.response["Error"]["Code"] == "AccessDenied"
    return allowed


def test_the_check_passes(realm):
    assert check(realm, "lake") == ["passed"] * 6


@pytest.mark.parametrize("name", ["orders", "заказы $ 100%"])
def test_pyiceberg_writes_and_reads(realm, name):
    write_and_read_back(connect(realm, "lake"), f"db.{name}")


def test_credentials_fail_on_the_neighbouring_tables(realm):
    client = connect(realm, "lake")
    tables = [
        create_orders(client, f"db.n{number}", location=f"s3://{BUCKET}/lake/db/{folder}")
        for number, folder in enumerate(["t1", "t10", "T1", "t 1", "tё"])
    ]
    for own in tables:
        s3 = s3_with(own.io.properties)
        for table in tables:
            expected = ["get", "list", "copy", "put", "delete"] if table is own else []
            assert reached(s3, own, table) == expected, (own.location(), table.location())


def test_a_writer_may_tag_a_file_and_cannot_replace_the_metadata_file(realm):
    table = create_orders(connect(realm, "lake"), "db.guarded")
    s3, folder = s3_with(table.io.properties), key(table.location())
    s3.put_object(Bucket=BUCKET, Key=f"{folder}/metadata/m0.avro", Body=b"x", Tagging="team=a")
    with pytest.raises(ClientError, match="AccessDenied"):
        s3.put_object(Bucket=BUCKET, Key=key(table.metadata_location), Body=b"{}")


def versioned_catalog(realm, name, *flags):
    """Gives the client of the bucket's owner."""
    owner = botocore.session.Session().create_client(
        "s3",
        endpoint_url=CEPH["endpoint"],
        region_name="us-east-1",
        aws_access_key_id=CEPH["keys"]["access-key-id"],
        aws_secret_access_key=CEPH["keys"]["secret-access-key"],
    )
    owner.create_bucket(Bucket="versioned")
    owner.put_bucket_versioning(Bucket="versioned", VersioningConfiguration={"Status": "Enabled"})
    realm.as_root(
        *("catalog", "create", name, f"s3://versioned/{name}", "--path-style"),
        "--region=us-east-1",
        *(f"--endpoint={CEPH['endpoint']}", f"--role-arn={CEPH['role']}", *flags),
    )
    return owner


def test_deleted_files_come_back_with_an_undrop_or_a_rollback_until_they_are_erased(realm):
    owner, inside = versioned_catalog(realm, "undo"), {"Bucket": "versioned"}
    inside["Prefix"] = "undo/db/a b+ё/"
    client = connect(realm, "undo")
    table = create_orders(client, "db.t", 1, location=f"s3://versioned/{inside['Prefix'][:-1]}")
    before = moment()
    table.overwrite(orders(2))

    def purge_as_spark():
        client.drop_table("db.t")
        for file in owner.list_objects_v2(**inside)["Contents"]:
            owner.delete_object(Bucket="versioned", Key=file["Key"])

    purge_as_spark()
    assert realm.as_root("undrop", "undo.db.t")["restored-files"] > 0
    assert ids(client.load_table("db.t")) == [2]
    purge_as_spark()
    realm.as_root("rollback", "undo.db", f"--to={before}", "--yes")
    assert ids(client.load_table("db.t")) == [1]
    purge_as_spark()
    realm.as_root("erase", "undo.db.t", "--yes")
    assert "Versions" not in owner.list_object_versions(**inside)


def test_old_versions_are_out_of_a_writers_reach_and_go_with_a_purge(realm):
    no_window = "--property=serac.undrop.retention-seconds=0"
    owner = versioned_catalog(realm, "kept", no_window)
    assert check(realm, "kept") == ["passed"] * 6
    client = connect(realm, "kept")
    table = create_orders(client, "db.t", 1, location="s3://versioned/kept/db/a b+ё")
    [task] = table.scan().plan_files()
    file = {"Bucket": "versioned", "Key": task.file.file_path.removeprefix("s3://versioned/")}
    version = owner.head_object(**file)["VersionId"]

    writer = s3_with(table.io.properties)
    writer.delete_object(**file)
    for call in (writer.get_object, writer.delete_object):
        with pytest.raises(ClientError, match="AccessDenied"):
            call(**file, VersionId=version)

    client.purge_table("db.t")
    give_up = time.monotonic() + 120
    while (
        left := {"Versions", "DeleteMarkers"}
        & owner.list_object_versions(Bucket="versioned", Prefix="kept/").keys()
    ):
        assert time.monotonic() < give_up, left
        time.sleep(0.5)
