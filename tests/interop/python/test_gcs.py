"""The emulator checks no token, so what Serac asks Google for is compared with google-auth."""

import datetime as dt
import json
import os
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import _helpers, aws, credentials, downscoped, jwt
from google.oauth2 import service_account

from rig.realm import Realm
from samples import create_orders, read, write
from stores import connect, maintain, token_service, write_and_read_back

EMULATOR = os.environ["SERAC_GCS"]
PROVIDER = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/aws"
TOKEN = "token"


@pytest.fixture
def google():
    with token_service(TOKEN) as (url, forms):
        yield SimpleNamespace(url=url, forms=forms)


@pytest.fixture
def realm(stack, google, request):
    name = request.node.name.removeprefix("test_")[:30]
    return Realm(
        *(stack, name, f"--gcs-identity-provider={PROVIDER}"),
        *(f"--gcs-token-endpoint={google.url}", f"--gcs-storage-endpoint={EMULATOR}"),
    )


@pytest.fixture
def client(realm):
    realm.as_root("catalog", "create", "lake", f"gs://warehouse/{realm.name}")
    return connect(realm, "lake", **{"gcs.service.host": EMULATOR})


def create(client, name):
    table = create_orders(client, name)
    # Without a token, Arrow would go looking for an identity of its own.
    assert table.io.properties["gcs.oauth2.token"] == TOKEN
    return table


def sent_by(sdk_credentials):
    """The form with which google-auth would get a token."""
    forms = []

    def transport(body, **_):
        forms.append(dict(parse_qsl(body.decode())))
        answer = {"access_token": TOKEN, "expires_in": 3600}
        return SimpleNamespace(status=200, data=json.dumps(answer).encode())

    sdk_credentials.refresh(transport)
    return forms[0]


def test_pyiceberg_writes_and_reads(client):
    create(client, "db.first")
    write_and_read_back(client, "db.orders")


def test_maintenance(realm, client):
    create(client, "db.first")
    maintain(realm, client, "db.orders")


def test_serac_and_a_client_read_each_others_files(client):
    table = create(client, "db.moved")
    stored = read(table.io, table.metadata_location)
    file = f"{table.location()}/metadata/by a client+ё.metadata.json"
    write(table.io, file, stored)
    client.drop_table("db.moved")
    assert client.register_table("db.back", file).metadata == table.metadata


def test_downscoping(client, google):
    prefix = create(client, "db.t").location().removeprefix("gs://warehouse/") + "/"
    inside = f"resource.name.startsWith('projects/_/buckets/warehouse/objects/{prefix}')"
    listed = (
        f"api.getAttribute('storage.googleapis.com/objectListPrefix', '').startsWith('{prefix}')"
    )
    rules = [
        downscoped.AccessBoundaryRule(
            "//storage.googleapis.com/projects/_/buckets/warehouse",
            [f"inRole:roles/storage.{role}"],
            downscoped.AvailabilityCondition(expression),
        )
        for role, expression in [("objectViewer", f"{inside} || {listed}"), ("objectUser", inside)]
    ]

    class Source(credentials.Credentials):
        def refresh(self, request):
            self.token = TOKEN

    theirs = sent_by(downscoped.Credentials(Source(), downscoped.CredentialAccessBoundary(rules)))
    ours = next(form for form in google.forms if prefix in form.get("options", ""))
    # google-auth encodes the boundary twice.
    assert json.loads(ours.pop("options")) == json.loads(unquote(theirs.pop("options")))
    assert ours == theirs


def test_federation(client, google, stack, monkeypatch):
    create(client, "db.t")
    ours = google.forms[0]
    proof = json.loads(unquote(ours.pop("subject_token")))
    headers = {header["key"]: header["value"] for header in proof["headers"]}
    signed_at = dt.datetime.strptime(headers["x-amz-date"], "%Y%m%dT%H%M%SZ")
    monkeypatch.setattr(_helpers, "utcnow", lambda: signed_at)
    settings = stack.settings
    keys = aws.AwsSecurityCredentials(
        settings["s3_access_key_id"], settings["s3_secret_access_key"]
    )

    class Supplier(aws.AwsSecurityCredentialsSupplier):
        def get_aws_security_credentials(self, context, request):
            return keys

        def get_aws_region(self, context, request):
            return "us-east-1"

    theirs = sent_by(
        aws.Credentials(
            PROVIDER,
            "urn:ietf:params:aws:token-type:aws4_request",
            token_url=google.url,
            aws_security_credentials_supplier=Supplier(),
            scopes=["https://www.googleapis.com/auth/cloud-platform"],
        )
    )
    their_proof = json.loads(unquote(theirs.pop("subject_token")))
    assert ours == theirs
    assert (proof["url"], proof["method"]) == (their_proof["url"], their_proof["method"])
    assert set(headers) == {header["key"] for header in their_proof["headers"]}
    # google-auth leaves the provider's name out of its signature unless it is told otherwise.
    target = {"x-goog-cloud-target-resource": PROVIDER}
    signed = aws.RequestSigner("us-east-1").get_request_options(
        keys, proof["url"], "POST", "", target
    )
    assert headers == signed["headers"]


def test_a_stored_key(realm, google, monkeypatch, request):
    pem = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    key = {"client_email": "lake@p.iam.test", "private_key": pem.decode(), "token_uri": google.url}
    realm.operate("storage-key", "gcs", typed=json.dumps(key))
    create(request.getfixturevalue("client"), "db.t")

    ours = google.forms[0]
    claims = jwt.decode(ours.pop("assertion"), verify=False)
    issued = dt.datetime.fromtimestamp(claims["iat"], dt.UTC).replace(tzinfo=None)
    monkeypatch.setattr(_helpers, "utcnow", lambda: issued)
    scopes = ["https://www.googleapis.com/auth/cloud-platform"]
    theirs = sent_by(service_account.Credentials.from_service_account_info(key, scopes=scopes))
    assert claims == jwt.decode(theirs.pop("assertion"), verify=False)
    assert ours == theirs
