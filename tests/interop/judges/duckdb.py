from rig.trial import Trial


def run(trial: Trial) -> None:
    """DuckDB writes, and it and PyIceberg each read what the other wrote, and the sample."""
    python = trial.python("pyiceberg", "duckdb", "boto3")
    trial.serac("--sample")
    trial.pytest(python, "test_duckdb.py", "test_sample.py", "test_foreign_tables.py")
