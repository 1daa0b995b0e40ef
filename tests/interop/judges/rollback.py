from judges.flink import lend_flink
from judges.spark import lend_spark
from rig.trial import Trial


def run(trial: Trial) -> None:
    """Spark, DuckDB, PyIceberg and Flink damage tables, which are rolled back and forward again."""
    python = lend_spark(trial, "boto3")
    lend_flink(trial)
    trial.serac()
    trial.pytest(python, "test_rollback.py")
