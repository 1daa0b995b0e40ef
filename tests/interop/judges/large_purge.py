from rig.installs import REPO
from rig.trial import Trial


def run(trial: Trial) -> None:
    """The worker's binary purges 100,000 files over several invocations, within its memory."""
    python = trial.python("pyiceberg", "boto3")
    # Short invocations, so that no machine is quick enough to need only one.
    hurried = trial.folder / "hurried.yaml"
    hurried.write_text((REPO / "template.yaml").read_text().replace("Timeout: 120", "Timeout: 30"))
    trial.gateway(f"--template={hurried}")
    trial.pytest(python, "test_large_purge.py")
