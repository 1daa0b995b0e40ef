"""The promises of the reliability page, while old and new instances serve one table."""

import os
import random
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import pytest
import requests

import items
from old_snapshots import old_snapshot
from remotes import client
from samples import create_orders

MANAGEMENT = "/api/management/v1"
BOTH_WAYS = pytest.mark.parametrize(("first", "second"), [("old", "new"), ("new", "old")])
NAMES = (f"n{number}" for number in count())


class Lake:
    def __init__(self, stack):
        self.catalog = client(stack, stack.catalog)
        self.catalog.create_namespace("sales")
        self.tables = f"/api/catalog/v1/{stack.catalog}/namespaces/sales/tables"
        self.root = stack.token()
        env = os.environ
        self.stack = stack.deploy(
            {}, template=env["SERAC_NEW_TEMPLATE"], functions=env["SERAC_NEW_BIN_DIR"]
        )
        self.urls = {"old": stack.control("former")["url"], "new": stack.url}

    def send(self, release, method, path, body=None, token=None, key=None):
        headers = {"Authorization": f"Bearer {token or self.root}", "Idempotency-Key": key}
        return requests.request(method, self.urls[release] + path, json=body, headers=headers)

    def manage(self, release, method, path, body=None):
        reply = self.send(release, method, f"{MANAGEMENT}/{path}", body)
        assert reply.ok, reply.text
        return reply

    def new_table(self):
        name = next(NAMES)
        return create_orders(self.catalog, f"sales.{name}"), f"{self.tables}/{name}"


class Reader:
    """A principal that may read one table, and the calls that each end its access."""

    def __init__(self, lake, release):
        self.lake, self.name = lake, next(NAMES)
        _, self.path = lake.new_table()
        named, catalog = {"name": self.name}, lake.stack.catalog
        made = lake.manage(release, "POST", "principals", {"principal": named}).json()
        roles = f"catalogs/{catalog}/catalog-roles"
        held = f"principals/{self.name}/principal-roles"
        bound = f"principal-roles/{self.name}/catalog-roles/{catalog}"
        grant = {"type": "namespace", "namespace": ["sales"], "privilege": "TABLE_READ_DATA"}
        lake.manage(release, "POST", "principal-roles", {"principalRole": named})
        lake.manage(release, "PUT", held, {"principalRole": named})
        lake.manage(release, "POST", roles, {"catalogRole": named})
        lake.manage(release, "PUT", bound, {"catalogRole": named})
        lake.manage(release, "PUT", f"{roles}/{self.name}/grants", {"grant": grant})
        self.revocations = {
            "grant": ("POST", f"{MANAGEMENT}/{roles}/{self.name}/grants", {"grant": grant}),
            "binding": ("DELETE", f"{MANAGEMENT}/{bound}/{self.name}"),
            "catalog role": ("DELETE", f"{MANAGEMENT}/{roles}/{self.name}"),
            "role": ("DELETE", f"{MANAGEMENT}/{held}/{self.name}"),
            "principal role": ("DELETE", f"{MANAGEMENT}/principal-roles/{self.name}"),
            "principal": ("DELETE", f"{MANAGEMENT}/principals/{self.name}"),
        }
        form = {
            "grant_type": "client_credentials",
            "client_id": made["credentials"]["clientId"],
            "client_secret": made["credentials"]["clientSecret"],
            "scope": "PRINCIPAL_ROLE:ALL",
        }
        token = requests.post(f"{lake.urls[release]}/api/catalog/v1/oauth/tokens", form)
        self.token = token.json()["access_token"]

    def load(self, release):
        return self.lake.send(release, "GET", self.path, token=self.token).status_code


@pytest.fixture(scope="module")
def lake(stack):
    return Lake(stack)


def at_once(work, arguments):
    with ThreadPoolExecutor(len(arguments)) as pool:
        return list(pool.map(work, arguments))


def snapshot_ids(reply):
    return [it["snapshot-id"] for it in reply.json()["metadata"]["snapshots"]]


@BOTH_WAYS
@pytest.mark.parametrize(
    "what", ["grant", "binding", "catalog role", "role", "principal role", "principal"]
)
def test_a_revocation_holds_on_the_next_request(lake, first, second, what):
    reader = Reader(lake, second)
    assert [reader.load(second), reader.load(second)] == [200, 200]
    assert lake.send(first, *reader.revocations[what]).ok
    assert {reader.load(second), reader.load(second)} <= {401, 403}


def find_item(lake, kind, text):
    """The one item of that kind which has `text` as a value."""
    scan = items.dynamodb(lake.stack).get_paginator("scan")
    pages = scan.paginate(TableName=items.table_name(lake.stack))
    found = (it for page in pages for it in page["Items"] if repr(text) in str(it))
    (item,) = (it for it in found if it["pk"]["S"].split("#")[1:2] == [kind])
    return item


@contextmanager
def copied(lake, item):
    """Marks the item, as an instance does that copies it."""
    dynamodb, table = items.dynamodb(lake.stack), items.table_name(lake.stack)

    def restamp(before, after):
        dynamodb.update_item(
            TableName=table,
            Key={"pk": item["pk"], "sk": item["sk"]},
            UpdateExpression="SET stamp = :after",
            ConditionExpression="stamp = :before",
            ExpressionAttributeValues={":before": {"S": before}, ":after": {"S": after}},
        )

    stamp = item["stamp"]["S"]
    restamp(stamp, f"copied:{stamp}")
    yield
    # This fails if the item was written meanwhile, which would have left its copies stale.
    restamp(f"copied:{stamp}", stamp)


@pytest.mark.parametrize(
    ("what", "kind"),
    [
        ("grant", "namespace"),
        ("binding", "binding"),
        ("catalog role", "binding"),
        ("role", "principal"),
        ("principal role", "principal"),
        ("principal", "principal"),
    ],
)
def test_an_old_instance_never_acknowledges_a_change_to_an_item_with_copies(lake, what, kind):
    reader = Reader(lake, "new")
    role = find_item(lake, "principal-role", reader.name)["id"]["S"]
    text = {"namespace": "sales", "binding": role, "principal": reader.name}[kind]
    with copied(lake, find_item(lake, kind, text)):
        lake.manage("old", "GET", "principals/root")
        assert lake.send("old", *reader.revocations[what]).status_code == 500
    assert lake.send("new", *reader.revocations[what]).ok
    assert reader.load("new") in (401, 403)


@BOTH_WAYS
def test_a_repeated_key_does_not_apply_again(lake, first, second):
    (_, path), key = lake.new_table(), str(uuid.uuid4())

    def set_owner(release, owner, key=None):
        updates = [{"action": "set-properties", "updates": {"owner": owner}}]
        return lake.send(release, "POST", path, {"requirements": [], "updates": updates}, key=key)

    landed = set_owner(first, "earlier", key).json()["metadata-location"]
    assert set_owner(second, "later").ok
    repeat = set_owner(second, "earlier", key)
    if second == "new":
        assert repeat.json()["metadata-location"] == landed
    else:
        # It cannot read the record of a new instance's commit.
        assert repeat.status_code == 500
        assert set_owner("new", "earlier", key).json()["metadata-location"] == landed
    assert lake.send("new", "GET", path).json()["metadata"]["properties"]["owner"] == "later"


def test_one_key_sent_to_both_at_once_is_never_refused_and_lands_once(lake):
    (table, path), rng = lake.new_table(), random.Random(1)
    for number in range(1, 21):
        change = {"requirements": [], "updates": [old_snapshot(table, number, rng)]}
        key = str(uuid.uuid4())

        def send(release, change=change, key=key):
            return lake.send(release, "POST", path, change, key=key)

        replies = [*at_once(send, ["old", "new", "old", "new"]), send("new")]
        assert replies[-1].ok
        assert not [it.text for it in replies if 400 <= it.status_code < 500]
        assert len({it.json()["metadata-location"] for it in replies if it.ok}) == 1
        assert len(snapshot_ids(lake.send("old", "GET", path))) == number


def test_racing_commits_are_all_there_and_in_history(lake):
    _, path = lake.new_table()

    def commit(writer):
        release, keyed = writer
        landed = []
        for name in (f"{release}-{keyed}-{number}" for number in range(10)):
            updates = [{"action": "set-properties", "updates": {name: "raced"}}]
            change, key = {"requirements": [], "updates": updates}, keyed and str(uuid.uuid4())
            reply = lake.send(release, "POST", path, change, key=key)
            assert reply.status_code in (200, 409), reply.text
            landed += [name] * reply.ok
        assert landed
        return landed

    writers = [(release, keyed) for release in ("old", "new") for keyed in (None, True)]
    landed = {name for names in at_once(commit, writers) for name in names}
    properties = lake.send("old", "GET", path).json()["metadata"]["properties"]
    assert {name for name, value in properties.items() if value == "raced"} == landed

    assert lake.stack.control("former/stream")["left"] == 0
    history = path.replace("/catalog/v1/", "/catalog/serac/v1/") + "/history?pageSize=100"
    actions = [it["action"] for it in lake.stack.call("GET", history)["changes"]]
    assert actions.count("UPDATE_TABLE") == len(landed)


@BOTH_WAYS
def test_no_two_tables_get_folders_that_overlap(lake, first, second):
    base = lake.catalog.load_namespace_properties("sales")["location"].rstrip("/")

    def create(wish):
        release, name, location = wish
        table = {"name": name, "location": location, "schema": {"type": "struct", "fields": []}}
        return lake.send(release, "POST", lake.tables, table).status_code

    def wishes():
        folder = f"{base}/{next(NAMES)}"
        return [(first, next(NAMES), folder), (second, next(NAMES), f"{folder}/inner")]

    assert [create(it) for it in wishes()] == [200, 403]
    assert [create(it) for it in reversed(wishes())] == [200, 403]
    for _ in range(10):
        # Each may see the other's claim, and give way.
        assert sorted(at_once(create, wishes())) in ([200, 403], [403, 403])
