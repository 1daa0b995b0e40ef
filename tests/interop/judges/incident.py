from rig.trial import Trial


def run(trial: Trial) -> None:
    """The guide to undoing a bad job, command by command."""
    python = trial.python("pyiceberg")
    trial.serac()
    trial.pytest(python, "test_incident.py")
