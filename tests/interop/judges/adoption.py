from rig.last_release import lend_last_release
from rig.trial import Trial


def run(trial: Trial) -> None:
    """An old release's stack is upgraded, deleted and adopted, with its tables and secrets."""
    python, old = trial.python("pyiceberg", "boto3"), lend_last_release(trial)
    trial.gateway(*old)
    trial.env["SERAC_SECOND_JSON"] = str(trial.gateway(*old, name="second").dev_json)
    trial.pytest(python, "test_adoption.py")
