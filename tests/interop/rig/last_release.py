"""The last release, whose stacks may still exist."""

import os
import shutil
import subprocess
from pathlib import Path

from rig.installs import REPO, cached
from rig.process import RigError, require
from rig.trial import Trial

COMMIT = "2437fc7"


def lend_last_release(trial: Trial) -> tuple[str, str]:
    """The test gateway's flags that deploy it. The cases learn where today's files are."""
    log = trial.folder / "install.log"
    release = cached("last-release", [COMMIT.encode()], lambda folder: _build(folder, log))
    trial.env |= {
        "SERAC_OLD_COMMAND": str(release / "serac"),
        "SERAC_NEW_TEMPLATE": str(trial.template()),
        "SERAC_NEW_BIN_DIR": str(trial.function_dir()),
    }
    return f"--template={release / 'template.yaml'}", f"--bin-dir={release}"


def _build(folder: Path, log: Path) -> None:
    archive = subprocess.run(["git", "archive", COMMIT], cwd=REPO, capture_output=True, check=False)
    if archive.returncode != 0:
        raise RigError(f"this judge needs a clone that has the commit {COMMIT}")
    source = folder / "source"
    source.mkdir()
    subprocess.run(["tar", "-x"], cwd=source, input=archive.stdout, check=True)
    build = ["cargo", "build", "--locked", "--workspace", "--target-dir=target"]
    require(build, log, source, {**os.environ, "CARGO_INCREMENTAL": "0"})
    binaries = (it for it in (source / "target/debug").glob("serac*") if not it.suffix)
    for file in [source / "template.yaml", *binaries]:
        file.rename(folder / file.name)
    shutil.rmtree(source)
