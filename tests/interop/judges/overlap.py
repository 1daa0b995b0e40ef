from rig.last_release import lend_last_release
from rig.trial import Trial


def run(trial: Trial) -> None:
    """The last release's instances serve beside today's, as they do during an upgrade."""
    python = trial.python("pyiceberg", "boto3")
    trial.gateway(*lend_last_release(trial))
    trial.pytest(python, "test_overlap.py")
