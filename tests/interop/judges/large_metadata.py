from judges.iam import run_against, start_gateway
from judges.spark import lend_spark
from rig.trial import Trial


def run(trial: Trial) -> None:
    """Each client reads and appends to a table of 50,000 snapshots, in the function's memory."""
    python = lend_spark(trial, "duckdb-aws", "boto3")
    run_against(trial, start_gateway(trial), python, "test_large_metadata.py")
