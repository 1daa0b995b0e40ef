from judges.flink import lend_flink
from judges.spark import lend_spark
from rig.trial import Trial


def run(trial: Trial) -> None:
    """Maintenance beside a streaming Flink job, which is killed and restarted."""
    python = lend_spark(trial)
    lend_flink(trial)
    trial.serac()
    trial.pytest(python, "test_maintenance_flink.py")
