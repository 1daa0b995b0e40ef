"""Iceberg's Java REST server over its JDBC catalog on PostgreSQL."""

import os
import shutil
import tempfile
import urllib.parse
from pathlib import Path

from performance.delay import delayed
from rig import java_server, network, process
from rig.process import Command, RigError
from rig.stack import Stack
from rig.trial import Trial

#: As many as the benchmark has requests in flight.
CONNECTIONS = 8


def start(trial: Trial, s3_of: Stack, sql_ms: float, s3_ms: float) -> str:
    """Returns its URI. It keeps its files in the embedded S3 of `s3_of`."""
    sql = delayed(trial.cleanup, _postgres(trial), sql_ms)
    s3 = urllib.parse.urlsplit(s3_of.settings["s3_endpoint"]).port or 80
    properties = java_server.s3_properties(s3_of) | {
        "uri": f"jdbc:postgresql://127.0.0.1:{sql}/postgres?user=postgres",
        "clients": str(CONNECTIONS),
        "warehouse": "s3://warehouse/java",
        "s3.endpoint": f"http://127.0.0.1:{delayed(trial.cleanup, s3, s3_ms)}",
    }
    return java_server.start(trial, properties, "-Xms2g", "-Xmx2g")


def _postgres(trial: Trial) -> int:
    """With its defaults, under which each commit is synced to disk."""
    found = [Path(it) for it in [shutil.which("initdb")] if it]
    found += sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    if not found:
        raise RigError("the baseline needs PostgreSQL: put its initdb on the PATH")
    tools = found[0].resolve().parent
    data = Path(trial.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="serac-postgres-")))
    user: Command = []
    # It refuses to run as root.
    if os.geteuid() == 0:
        shutil.chown(data, "nobody")
        user = ["setpriv", "--reuid=nobody"]
    initdb: Command = [*user, tools / "initdb", "--auth=trust", "--username=postgres", data]
    process.require(initdb, trial.folder / "postgres.log", data, trial.env)

    port = str(network.free_port())
    serve: Command = [*user, tools / "postgres", "-D", data, "-k", data]
    ready: Command = [tools / "pg_isready", "-h", "127.0.0.1", "-p", port]
    trial.serve(
        "postgres",
        [*serve, "-h", "127.0.0.1", "-p", port],
        lambda: process.succeeds(ready, trial.folder / "ready.log", data, trial.env),
    )
    return int(port)
