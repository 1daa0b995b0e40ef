import json

from rig.trial import Trial


def run(trial: Trial) -> None:
    """Trino, in one process. Needs JDK 25."""
    python = trial.python("pyiceberg")
    lend_trino(trial)
    trial.serac()
    trial.pytest(python, "test_trino.py")


def lend_trino(trial: Trial) -> None:
    """Makes Trino the engine of `sql_shell.py`."""
    trino = trial.java("trino", jdk=25)
    options = ["-Xmx3g", "--add-modules=jdk.incubator.vector", "--enable-native-access=ALL-UNNAMED"]
    shell = [str(trino.java), *options, "-cp", trino.classpath, "serac.interop.TrinoShell"]
    trial.env["SERAC_SQL_SHELL"] = json.dumps(shell)
