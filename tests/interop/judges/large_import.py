from rig.trial import Trial


def run(trial: Trial) -> None:
    """serac import of 10,000 tables (or SERAC_IMPORT_TABLES): its rate and its peak memory."""
    python = trial.python("pyiceberg", "boto3")
    trial.serac("--no-worker")
    trial.pytest(python, "test_large_import.py")
