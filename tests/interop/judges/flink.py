import json

from rig.trial import Trial


def run(trial: Trial) -> None:
    """Flink SQL, in one process."""
    python = trial.python("pyiceberg")
    lend_flink(trial)
    trial.serac()
    trial.pytest(python, "test_flink.py")


def lend_flink(trial: Trial) -> None:
    """Makes Flink the engine of `sql_shell.py`."""
    flink = trial.java("flink")
    opens = [f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ("lang", "util", "nio")]
    shell = [str(flink.java), *opens, "-cp", flink.classpath, "serac.interop.FlinkShell"]
    trial.env["SERAC_SQL_SHELL"] = json.dumps(shell)
