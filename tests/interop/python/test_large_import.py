"""The source is a table of Iceberg's DynamoDB catalog, on the local stack's own DynamoDB."""

import json
import os
import signal
import subprocess
import uuid
from pathlib import Path

import boto3

import figures
from bulk import put_all
from memory import peak_megabytes
from samples import create_orders

TABLES = int(os.environ.get("SERAC_IMPORT_TABLES", 10_000))
NAMESPACES = 10
MEMORY_LIMIT_MB = 128


def create_source(stack, catalog, ns, tables):
    """The DynamoDB table is named `ns`, and so do the names of its namespaces start."""
    metadata = json.loads(create_orders(catalog, f"{ns}.sample").metadata.model_dump_json())
    env = stack.settings["function_env"]
    session = boto3.Session(env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"])
    dynamodb = session.resource(
        "dynamodb", env["AWS_REGION"], endpoint_url=env["AWS_ENDPOINT_URL_DYNAMODB"]
    )
    keys = {"identifier": "HASH", "namespace": "RANGE"}
    source = dynamodb.create_table(
        TableName=ns,
        KeySchema=[{"AttributeName": name, "KeyType": kind} for name, kind in keys.items()],
        AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in keys],
        BillingMode="PAY_PER_REQUEST",
    )
    files = []
    with source.batch_writer() as writer:
        for n in range(tables):
            namespace = f"{ns}_{n % NAMESPACES}"
            files.append(f"s3://warehouse/demo/{namespace}.db/t{n}/metadata/0.metadata.json")
            item = {"identifier": f"{namespace}.t{n}", "namespace": namespace}
            writer.put_item(item | {"p.table_type": "ICEBERG", "p.metadata_location": files[-1]})

    def content(file):
        own = {"location": file.partition("/metadata/")[0], "table-uuid": str(uuid.uuid4())}
        return json.dumps(metadata | own).encode()

    put_all(stack, files, content)


def start(stack, source, *flags, **streams):
    serac = Path(os.environ["SERAC_BIN_DIR"]) / "serac"
    command = [serac, "import", "dynamodb", source, "--data-dir", stack.dev_json.parent, "--json"]
    env = os.environ | stack.settings["function_env"]
    with open("report.json", "w") as report:
        return subprocess.Popen([*command, *flags], env=env, stdout=report, **streams)


def measure(stack, source, *flags):
    """The report, and the most megabytes that the command had resident."""
    megabytes = peak_megabytes(start(stack, source, *flags))
    return json.loads(Path("report.json").read_text()), megabytes


def test_many_tables_are_imported_in_bounded_memory(stack, catalog, ns):
    create_source(stack, catalog, ns, TABLES)
    for label, outcome, flags in [("import", "created", []), ("sync", "unchanged", ["--sync"])]:
        report, peak_mb = measure(stack, ns, *flags)
        assert report["counts"]["table"] == {outcome: TABLES}
        assert 0 < peak_mb < MEMORY_LIMIT_MB
        seconds = report["seconds"]
        figures.report(
            f"{label}: {TABLES} tables in {seconds:.1f} s, {TABLES / seconds:.0f} a second, "
            f"at most {peak_mb:.0f} MB"
        )
    assert sum(len(catalog.list_tables(f"{ns}_{n}")) for n in range(NAMESPACES)) == TABLES


def test_an_interrupted_import_reports_and_the_next_one_finishes(stack, catalog, ns):
    create_source(stack, catalog, ns, 300)
    child = start(stack, ns, "--verbose", stderr=subprocess.PIPE)
    next(line for line in child.stderr if line.startswith(b"created table"))
    child.send_signal(signal.SIGINT)
    assert b"interrupted" in child.communicate()[1]
    assert child.returncode == 1
    done = json.loads(Path("report.json").read_text())["counts"]["table"]["created"]

    counts = measure(stack, ns)[0]["counts"]["table"]
    assert counts["unchanged"] >= done
    assert counts["unchanged"] + counts["created"] == 300
