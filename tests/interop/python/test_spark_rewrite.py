"""examples/spark-rewrite, from Serac's event to the deletion of the old files."""

import json
import os
import runpy
import shlex
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import boto3
import pytest

import docs
import maintenance_checks as checks
from gateway.patterns import matches
from maintained import Maintained
from purging import files
from rig.installs import REPO
from rig.process import RigError
from spark_client import MERGE_ON_READ

EXAMPLE = REPO / "examples/spark-rewrite"
(RULE,) = json.loads(os.environ["SERAC_EXAMPLE_RULES"]).values()
ODD_NAME = "it's größe 50% ${spark.master}"


@pytest.fixture(scope="module")
def aws(stack):
    """The embedded services' keys and endpoints."""
    return {**stack.settings["function_env"], "AWS_DEFAULT_REGION": "us-east-1"}


@pytest.fixture(scope="module")
def login(stack, aws):
    """The README's principal, in Secrets Manager."""
    root = Maintained(stack, None, "", "")
    commands = docs.first_block((EXAMPLE / "README.md").read_text(), "sh").splitlines()
    created, _ = (root.serac(*shlex.split(line)[1:]) for line in commands)
    client_id, secret = (created["credentials"][key] for key in ("clientId", "clientSecret"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "environ", {**os.environ, **aws})
        stored = (
            boto3.Session()
            .client("secretsmanager")
            .create_secret(
                Name="rewrite",
                SecretString=json.dumps({"client_id": client_id, "client_secret": secret}),
            )
        )
    return {"arn": stored["ARN"], "secret": secret}


@pytest.fixture
def start(stack, aws, login, monkeypatch):
    """Gives an event to start.py, and returns the StartJobRun request that it sent."""
    requests = []

    class Emr(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(b'{"jobRunId": "run"}')

    def start(event):
        runpy.run_path(str(EXAMPLE / "start/start.py"))["handler"](event, None)
        return requests.pop()

    with HTTPServer(("127.0.0.1", 0), Emr) as emr:
        variables = {
            "AWS_ENDPOINT_URL_EMR_SERVERLESS": f"http://127.0.0.1:{emr.server_port}",
            "APPLICATION_ID": "application",
            "JOB_ROLE_ARN": "arn:aws:iam::000000000000:role/job",
            "JOB_URI": str(EXAMPLE / "rewrite.py"),
            "CATALOG_URI": stack.catalog_uri,
            "CREDENTIALS_ARN": login["arn"],
            "REALM": stack.settings["realm"],
        }
        for name, value in (aws | variables).items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=emr.serve_forever, daemon=True).start()
        yield start
        emr.shutdown()


def submit(request, logs: Path) -> str:
    """Runs the job as EMR would, and returns all that it printed. Its event log goes to `logs`."""
    job = request["jobDriver"]["sparkSubmit"]
    settings = {
        "driver.extraClassPath": os.environ["SERAC_SPARK_JARS"],
        "driver.bindAddress": "127.0.0.1",
        "driver.host": "127.0.0.1",
        "ui.enabled": "false",
        "eventLog.enabled": "true",
        "eventLog.compress": "false",
        "eventLog.dir": logs,
    }
    command = [Path(sys.executable).with_name("spark-submit"), "--master=local[2]"]
    command += [f"--conf=spark.{key}={value}" for key, value in settings.items()]
    # The environment's keys are for Secrets Manager. These hide them from Java's SDK.
    command += ["--driver-java-options=-Daws.accessKeyId=none -Daws.secretAccessKey=none"]
    ran = subprocess.run(
        [*command, job["entryPoint"], *job["entryPointArguments"]],
        encoding="utf-8",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert ran.returncode == 0, ran.stdout
    return ran.stdout


def orc_table(spark_engine, t, properties):
    """Serac compacts only Parquet."""
    spark_engine.sql(f"""CREATE TABLE {t.name} (id BIGINT, item STRING)
                         TBLPROPERTIES ('write.format.default' = 'orc', {properties})""")
    spark_engine.sql(f"INSERT INTO {t.name} SELECT id, 'x' FROM range(0, 20, 1, 5)")
    spark_engine.sql(f"DELETE FROM {t.name} WHERE id = 1")
    return sorted(((id, "x") for id in range(20) if id != 1), key=repr)


def rewrite_due(t):
    with pytest.raises(RigError, match="maintenance failed"):
        t.run()
    lines = (t.stack.dev_json.parent / "cloud/events.jsonl").read_text().splitlines()
    events = [it for it in map(json.loads, lines) if matches(RULE, it)]
    (event,) = [it for it in events if it["detail"]["data"]["entity-id"] == t.status()["id"]]
    return event


def test_spark_rewrites_and_serac_deletes(stack, catalog, spark_engine, t, login, start, tmp_path):
    expected = orc_table(spark_engine, t, MERGE_ON_READ)
    catalog.rename_table(t.name, (t.ns, ODD_NAME))
    odd = Maintained(stack, catalog, t.ns, ODD_NAME)
    odd.enable("--keep-days=0", window=0)
    event = rewrite_due(odd)
    snapshots, old_files = odd.snapshots(), checks.reachable_files(odd.load())

    request = start(event)
    assert start(event) == request
    output = submit(request, tmp_path)
    event_log = "".join(it.read_text() for it in tmp_path.rglob("events*"))
    assert "spark.sql.catalog.serac.credential" in event_log
    assert login["secret"] not in json.dumps(request) + output + event_log
    assert checks.live_files(odd.load()) == 1
    assert snapshots < odd.snapshots() and old_files < files(stack, odd.load())

    odd.run()
    assert odd.status()["stuck"] == []
    assert old_files.isdisjoint(files(stack, odd.load()))
    catalog.rename_table(odd.identifier, t.name)
    assert spark_engine.rows(t.name) == expected


@pytest.mark.parametrize(
    "properties",
    ["'format-version' = '1'", f"'format-version' = '3', {MERGE_ON_READ}"],
    ids=["v1", "v3"],
)
def test_the_jobs_statements_suit_each_version(spark_engine, t, properties):
    expected = orc_table(spark_engine, t, properties)
    t.enable()
    due = rewrite_due(t)["detail"]["data"]
    for statement in runpy.run_path(str(EXAMPLE / "rewrite.py"))["statements"](due):
        spark_engine.sql(statement)

    assert checks.live_files(t.load()) == 1
    assert spark_engine.rows(t.name) == expected
    t.run()


def test_the_job_leaves_another_table_alone(catalog, spark_engine, t, start, tmp_path):
    orc_table(spark_engine, t, MERGE_ON_READ)
    t.enable()
    request = start(rewrite_due(t))
    catalog.rename_table(t.name, f"{t.ns}.old")
    orc_table(spark_engine, t, MERGE_ON_READ)
    t.enable()
    snapshots = t.snapshots()

    assert "Another table has taken the name" in submit(request, tmp_path)
    assert t.snapshots() == snapshots
