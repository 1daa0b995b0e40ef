"""What the judges of stores share. Each sets its store up as docs/guides/storage.md says."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

from pyiceberg.catalog import load_catalog

from rig.realm import Realm
from samples import create_orders, ids, orders


def client_settings(realm: Realm, catalog: str, delegation: str) -> dict[str, str]:
    return realm.pyiceberg(catalog) | {
        "oauth2-server-uri": realm.stack.token_uri,
        "credential": "{client_id}:{client_secret}".format(**realm.created),
        "header.X-Iceberg-Access-Delegation": delegation,
    }


def connect(realm: Realm, catalog: str, delegation="vended-credentials", **more):
    """PyIceberg as the realm's root, with a namespace `db`."""
    client = load_catalog(catalog, **client_settings(realm, catalog, delegation), **more)
    client.create_namespace_if_not_exists("db")
    return client


def run_java(main: str, realm: Realm, catalog: str, delegation: str) -> None:
    """Runs a program of `java/storage`, which reads its catalog's properties from its input."""
    settings = client_settings(realm, catalog, delegation)
    properties = "\n".join(f"{key}={value}" for key, value in settings.items())
    java = [*json.loads(os.environ["SERAC_JAVA"]), f"serac.interop.{main}"]
    subprocess.run(java, input=properties, text=True, check=True)


def check(realm: Realm, catalog: str) -> list[str]:
    """The outcome of each step of `serac catalog check`."""
    return [step["outcome"] for step in realm.as_root("catalog", "check", catalog)["steps"]]


def write_and_read_back(client, name: str) -> None:
    table = create_orders(client, name, 1, 2)
    table.append(orders(3))
    table.delete("id = 1")
    assert ids(client.load_table(name)) == [2, 3]


def maintain(realm: Realm, client, name: str) -> None:
    """Has the catalog `lake` compact a new table, and then delete all that it no longer needs."""
    table = create_orders(client, name)
    table.transaction().set_properties(
        {"write.metadata.previous-versions-max": "1"}
    ).commit_transaction()
    first_metadata = table.metadata_location
    for id in range(5):
        table.append(orders(id))
    replaced = [task.file.file_path for task in table.scan().plan_files()]
    unneeded = [first_metadata, table.snapshots()[0].manifest_list, *replaced]
    assert all(table.io.new_input(file).exists() for file in unneeded)

    realm.as_root("catalog", "update", "lake", "--set=serac.undrop.retention-seconds=0")
    realm.as_root("maintenance", "enable", f"lake.{name}", "--keep-days=0")
    for _ in range(2):
        realm.as_root("maintenance", "run", f"lake.{name}", "--start-timeout=60")
    table = client.load_table(name)
    assert ids(table) == list(range(5)) and len(table.scan().plan_files()) == 1
    assert [file for file in unneeded if table.io.new_input(file).exists()] == []


@contextmanager
def token_service(token: str):
    """Stands in for Entra ID or Google's STS. Gives its URL and the forms that it is sent."""
    forms = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            forms.append(dict(parse_qsl(body.decode())))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"access_token": token, "expires_in": 3600}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", forms
        server.shutdown()
