"""The benchmarks of rollback and recovery. Each checks its result, and prints its figures."""

from rig.trial import Trial


def rollback(trial: Trial) -> None:
    python = trial.python("pyiceberg")
    trial.serac("--aws-delays")
    trial.pytest(python, "bench_rollback.py")


def backup(trial: Trial) -> None:
    python = trial.python("pyiceberg")
    trial.serac("--no-worker")
    trial.pytest(python, "bench_backup.py")


def dropped(trial: Trial) -> None:
    python = trial.python("pyiceberg")
    trial.serac("--no-worker")
    trial.pytest(python, "bench_dropped.py")


PARTS = {"rollback": rollback, "backup": backup, "dropped": dropped}
