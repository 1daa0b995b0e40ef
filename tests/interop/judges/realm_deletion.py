from rig.trial import Trial


def run(trial: Trial) -> None:
    """`serac realm delete` from start to end, with its real wait, under a writing PyIceberg."""
    python = trial.python("pyiceberg", "boto3")
    trial.serac()
    trial.pytest(python, "test_realm_deletion.py")
