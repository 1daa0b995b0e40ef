"""Rewrites one table's files with Spark. Serac expires the snapshots and deletes the old files.

Run it with spark-submit, and the arguments that start/start.py gives it. Plain Python would put the
secret on Java's command line. EMR 7 may run it on Python 3.9.
"""

import argparse
import base64
import json
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

import boto3
from pyspark.sql import SparkSession

CATALOG = "serac"
SETTINGS = {
    "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    # Spark would otherwise replace ${…} in a table's name with a setting, such as the secret.
    "spark.sql.variable.substitute": "false",
    # Spark's own pattern lacks the last word, and its event log would show the secret.
    "spark.redaction.regex": "(?i)secret|password|token|access[.]?key|credential",
}


class Serac:
    """The catalog, as the job's principal."""

    def __init__(self, uri: str, realm: str, credentials_arn: str) -> None:
        self.uri, self.realm, self.token_uri = uri, realm, f"{uri}/v1/oauth/tokens"
        secrets = boto3.client("secretsmanager", region_name=credentials_arn.split(":")[3])
        login = json.loads(secrets.get_secret_value(SecretId=credentials_arn)["SecretString"])
        self.login = {key: login[key] for key in ("client_id", "client_secret")}

    def why_not(self, due: Mapping[str, Any]) -> str:
        """Why the table must be left alone, or nothing. The event may be old."""
        form = urlencode({"grant_type": "client_credentials", **self.login}).encode()
        token = self._send(Request(self.token_uri, form))["access_token"]
        names = (due["catalog"], "\x1f".join(due["namespace"]), due["name"])
        path = "{}/namespaces/{}/tables/{}".format(*(quote(name, safe="") for name in names))
        headers = {"Authorization": f"Bearer {token}"}
        try:
            health = self._send(Request(f"{self.uri}/serac/v1/{path}/maintenance", None, headers))
        except HTTPError as error:
            if error.code == 404:
                return "The table has been dropped or renamed"
            raise
        if health["id"] != due["entity-id"]:
            return "Another table has taken the name"
        return "" if health["enabled"] else "The table's maintenance has been turned off"

    def spark_settings(self, warehouse: str) -> dict[str, str]:
        properties = {
            "type": "rest",
            "uri": self.uri,
            "warehouse": warehouse,
            "rest.auth.type": "oauth2",
            "oauth2-server-uri": self.token_uri,
            "credential": "{client_id}:{client_secret}".format(**self.login),
            "header.Polaris-Realm": self.realm,
            "header.X-Iceberg-Access-Delegation": "vended-credentials",
        }
        prefix = f"spark.sql.catalog.{CATALOG}"
        settings = {f"{prefix}.{key}": value for key, value in properties.items()}
        return {prefix: "org.apache.iceberg.spark.SparkCatalog", **settings}

    def _send(self, request: Request) -> Any:
        request.add_header("Polaris-Realm", self.realm)
        with urlopen(request, timeout=60) as reply:
            return json.load(reply)


def literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def statements(due: Mapping[str, Any]) -> Iterator[str]:
    parts = (CATALOG, *due["namespace"], due["name"])
    table = literal(".".join("`" + part.replace("`", "``") + "`" for part in parts))
    options = {
        "target-file-size-bytes": due["target-file-size-bytes"],
        "min-input-files": due["min-input-files"],
        # Large files too, or a table with many deletes would stay due.
        "delete-file-threshold": 1,
        "remove-dangling-deletes": "true",
        # A conflict with a writer then loses only a part of the work, and still fails the job.
        "partial-progress.enabled": "true",
        "partial-progress.max-failed-commits": 0,
    }
    pairs = ", ".join(literal(str(it)) for pair in options.items() for it in pair)
    yield f"CALL {CATALOG}.system.rewrite_data_files(table => {table}, options => map({pairs}))"
    yield f"CALL {CATALOG}.system.rewrite_position_delete_files(table => {table})"
    yield f"CALL {CATALOG}.system.rewrite_manifests(table => {table})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("catalog-uri", "realm", "credentials-arn"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--due", required=True, help="the event's data, as JSON in base64")
    args = parser.parse_args()
    due = json.loads(base64.b64decode(args.due))
    serac = Serac(args.catalog_uri, args.realm, args.credentials_arn)

    # Spark hides the secret in its event log only if it is among the first settings of the session.
    settings = {**SETTINGS, **serac.spark_settings(due["catalog"])}
    with SparkSession.builder.config(map=settings).getOrCreate() as spark:
        for statement in statements(due):
            if reason := serac.why_not(due):
                print(f"{reason}, so the job has stopped.")
                return
            print(statement, spark.sql(statement).collect())


if __name__ == "__main__":
    main()
