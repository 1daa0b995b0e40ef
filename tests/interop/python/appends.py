"""Tables of many snapshots, written by Iceberg's Java library."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from maintained import Maintained

SCHEMA = pa.schema([pa.field("id", pa.int64(), metadata={"PARQUET:field_id": "1"})])


def empty_table(stack, catalog, name: str) -> Maintained:
    catalog.create_namespace_if_not_exists("java")
    catalog.create_table(("java", name), SCHEMA)
    return Maintained(stack, catalog, "java", name)


def append(t: Maintained, snapshots: int, per_commit: int) -> Iterator[int]:
    """Adds the ids from 0 on, one with each snapshot. Yields the count after each thousand."""
    template = Path("template.parquet")
    row = pa.table([[int.from_bytes(b"ROW-ID-8", "little")]], schema=SCHEMA)
    pq.write_table(row, template, compression="none", use_dictionary=False, write_statistics=False)
    settings = {
        "uri": t.stack.catalog_uri,
        "warehouse": "demo",
        "oauth2-server-uri": t.stack.token_uri,
        "credential": t.stack.credential,
        "header.X-Iceberg-Access-Delegation": "vended-credentials",
    }
    java = [*json.loads(os.environ["SERAC_JAVA"]), "serac.interop.Appends", t.identifier[1]]
    java += [str(snapshots), str(per_commit), str(template)]
    with subprocess.Popen(java, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        with writer.stdin:
            writer.stdin.writelines(f"{key}={value}\n" for key, value in settings.items())
        yield from map(int, writer.stdout)
    assert writer.returncode == 0, "a commit failed"
