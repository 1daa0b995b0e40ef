from judges.spark import lend_spark
from judges.trino import lend_trino
from rig.trial import Trial


def run(trial: Trial) -> None:
    """Maintenance of Trino's tables, and raced with Trino. Needs JDK 25."""
    python = lend_spark(trial)
    lend_trino(trial)
    trial.serac()
    trial.pytest(python, "test_maintenance_trino.py")
