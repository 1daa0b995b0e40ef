"""Azurite checks a container's SAS. It knows no directory's, so Azure's SDK judges that."""

import base64
import datetime as dt
import json
import os
import time
from urllib.parse import parse_qsl

import pytest
from azure.core.credentials import AccessToken
from azure.core.exceptions import HttpResponseError
from azure.storage.blob import BlobServiceClient, _shared_access_signature
from azure.storage.filedatalake import generate_directory_sas

from rig.realm import Realm
from samples import create_orders
from stores import connect, maintain, token_service, write_and_read_back

ACCOUNT = "devstoreaccount1"
ACCOUNT_URL = f"{os.environ['SERAC_AZURITE']}/{ACCOUNT}"
ROOT = f"abfss://warehouse@{ACCOUNT}.dfs.core.windows.net"
TENANT = "00000000-0000-0000-0000-000000000001"


class Application:
    """Its token has the claims that Azurite looks at. Azurite checks no signature."""

    def get_token(self, *_scopes, **_options):
        now = int(time.time())
        claims = {"aud": "https://storage.azure.com", "iss": f"https://sts.windows.net/{TENANT}/"}
        claims |= {
            "tid": TENANT,
            "oid": TENANT,
            "iat": now - 60,
            "nbf": now - 60,
            "exp": now + 3600,
        }
        parts = [json.dumps(part).encode() for part in ({"alg": "RS256"}, claims, "unsigned")]
        token = b".".join(base64.urlsafe_b64encode(part).rstrip(b"=") for part in parts)
        return AccessToken(token.decode(), claims["exp"])


@pytest.fixture(scope="module")
def account():
    account = BlobServiceClient(ACCOUNT_URL, Application())
    for container in ("warehouse", "other"):
        account.create_container(container)
    return account


@pytest.fixture(scope="module")
def lake(stack, account):
    """Makes a realm with a catalog on Azurite, and connects to it."""

    def make(name, realm_flags, catalog_flags):
        realm = Realm(
            *(stack, name, f"--azure-login-endpoint={login}", *realm_flags),
            f"--azure-blob-endpoint={os.environ['SERAC_AZURITE']}",
            f"--trust-certificates={os.environ['SSL_CERT_FILE']}",
        )
        secret = {"client-id": "application", "client-secret": "dummy"}
        realm.operate("storage-key", "azure", typed=json.dumps(secret))
        create = ("catalog", "create", "lake", f"{ROOT}/{name}", f"--tenant-id={TENANT}")
        realm.as_root(*create, *catalog_flags)
        local = {"adls.account-host": ACCOUNT_URL.removeprefix("https://")}
        return realm, connect(realm, "lake", **local)

    with token_service(Application().get_token().token) as (login, _):
        yield make


@pytest.fixture(scope="module")
def flat(lake):
    _, client = lake("flat", ["--azure-container-scope=true"], [])
    # Without a SAS, adlfs would go looking for an identity of its own.
    assert "adls.sas-token" in create_orders(client, "db.first").io.properties
    return client


def test_pyiceberg_writes_and_reads(flat):
    write_and_read_back(flat, "db.orders")


def test_maintenance(lake):
    maintain(*lake("maintained", ["--azure-container-scope=true"], []), "db.orders")


def test_a_sas_opens_its_own_container_to_the_metadata_that_serac_wrote(flat):
    table = flat.load_table("db.first")
    holder = BlobServiceClient(ACCOUNT_URL, table.io.properties["adls.sas-token"])
    file = holder.get_blob_client("warehouse", table.metadata_location.removeprefix(f"{ROOT}/"))
    assert json.loads(file.download_blob().readall())["location"] == table.location()
    with pytest.raises(HttpResponseError) as refusal:
        holder.get_blob_client("other", "probe").upload_blob(b"probe")
    assert refusal.value.status_code == 403


def test_serac_reads_what_a_client_wrote(flat, account):
    table = create_orders(flat, "db.moved")
    flat.drop_table("db.moved")
    file = f"{table.location()}/metadata/by a client+ё.metadata.json"
    blob = account.get_blob_client("warehouse", file.removeprefix(f"{ROOT}/"))
    blob.upload_blob(table.metadata.model_dump_json())
    assert flat.register_table("db.back", file).metadata.table_uuid == table.metadata.table_uuid


def test_a_directory_sas_is_what_the_sdk_makes(lake, account, monkeypatch):
    _, client = lake("lake", [], ["--hierarchical"])
    for number, folder in enumerate(["orders", "a b+c/%2F/销售"]):
        table = create_orders(client, f"db.t{number}", location=f"{ROOT}/lake/db/{folder}")
        ours = dict(parse_qsl(table.io.properties["adls.sas-token"]))
        # Azurite derives a key from its dates, so this is the one that Serac got.
        key = account.get_user_delegation_key(
            *(dt.datetime.fromisoformat(ours[it]) for it in ("skt", "ske"))
        )
        monkeypatch.setattr(_shared_access_signature, "X_MS_VERSION", ours["sv"])
        theirs = generate_directory_sas(
            *(ACCOUNT, "warehouse", f"lake/db/{folder}", key, "racwdl", ours["se"]),
            start=ours["st"],
            protocol="https",
        )
        assert ours == dict(parse_qsl(theirs))
