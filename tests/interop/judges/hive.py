import json
import os
from pathlib import Path

from rig import network, process
from rig.installs import INTEROP, JavaModule
from rig.trial import Trial


def run(trial: Trial) -> None:
    """Hive Metastore 2.3, written to by Iceberg's HiveCatalog and through Serac at once."""
    judge(trial, 2)


def judge(trial: Trial, version: int) -> None:
    # pyspark brings Hive 2.3. The same set as the spark judge's shares its install.
    python = trial.python("pyiceberg", "duckdb", "spark")
    iceberg = trial.java("spark")
    hive2 = [f"{next(python.parent.glob('lib/*/site-packages/pyspark/jars'))}/*"]
    server_jars = hive2 if version == 2 else trial.java(f"hive{version}").jars
    # Hive 4 has dropped calls that the client of 2.3 makes, and Iceberg does not run on its own.
    client_jars = [*trial.java("hive3").jars, *hive2] if version == 4 else hive2
    server = compiled(trial, iceberg, server_jars, f"Hive{version}", "Metastore")
    job = compiled(trial, iceberg, [*client_jars, *iceberg.jars], "HiveJob")

    port, deleted = network.free_port(), trial.folder / "deleted-folders.txt"
    deleted.touch()
    trial.env |= {
        "SERAC_JAVA": json.dumps(job),
        "SERAC_HIVE": f"thrift://127.0.0.1:{port}",
        "SERAC_HIVE_VERSION": str(version),
        "SERAC_HIVE_DELETED": str(deleted),
    }
    trial.serve("metastore", [*server, str(port)], lambda: network.accepts(port))
    trial.serac()
    trial.pytest(python, "test_hive.py")


def compiled(trial: Trial, tools: JavaModule, jars: list[str], main: str, *more: str) -> list[str]:
    """Compiles classes of `java/hive`, and returns the command that runs `main`."""
    classes: Path = trial.folder / main
    classpath = os.pathsep.join([str(classes), *jars])
    flags = ["-Xlint:all,-path,-classfile,-deprecation", "-Werror", "-proc:none", "-cp", classpath]
    sources = [INTEROP / f"java/hive/{name}.java" for name in (main, *more)]
    javac: process.Command = [tools.jdk / "bin/javac", *flags, "-d", classes, *sources]
    process.require(javac, trial.folder / "javac.log", trial.folder, trial.env)
    return [str(tools.java), "-cp", classpath, main]
