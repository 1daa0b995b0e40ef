import json
import time

from rig.installs import REPO
from rig.process import Command, Env
from rig.trial import Trial


def run(trial: Trial) -> None:
    """sam validate --lint on the template, and on those of the examples."""
    sam = trial.python("sam") / "sam"
    trial.env |= offline(trial)
    validate: Command = [sam, "validate", "--lint", "--region", "us-east-1"]
    trial.check("sam-validate", validate)
    for template in sorted(REPO.glob("examples/*/template.yaml")):
        trial.check(f"sam-validate-{template.parent.name}", [*validate, "--template", template])


def offline(trial: Trial) -> Env:
    """Settings under which SAM neither reports its use nor looks for an update."""
    home = trial.folder / "sam-home"
    home.mkdir()
    state = {"telemetryEnabled": False, "lastVersionCheck": time.time()}
    (home / "metadata.json").write_text(json.dumps(state))
    return {"__SAM_CLI_APP_DIR": str(home)}
