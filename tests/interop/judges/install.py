import json
import shutil
import subprocess
import tarfile
from pathlib import Path

from rig.installs import REPO, cache_dir
from rig.process import Command, RigError, succeeds, tail
from rig.trial import Trial

BUILD_SECONDS = 4 * 3600


def run(trial: Trial) -> None:
    """serac installs and runs outside the checkout: from git, and from cargo package's output."""
    python = trial.python("pyiceberg")
    # Both installs build the same dependencies, unoptimized since only packaging is on trial.
    trial.env["CARGO_TARGET_DIR"] = str(cache_dir() / "install-target")
    sources: dict[str, Command] = {
        "git": ["--git", REPO.as_uri(), "--locked", "serac"],
        "package": _unpacked_packages(trial),
    }
    for name, source in sources.items():
        # Cargo would take the crates of an earlier commit for up to date.
        for built in Path(trial.env["CARGO_TARGET_DIR"]).glob("debug/.fingerprint/serac*"):
            shutil.rmtree(built)
        root = trial.folder / name
        _cargo(trial, ["install", "--debug", "--root", root, *source], trial.folder)
        trial.bin_dir = root.joinpath("bin").resolve
        trial.env.pop("SERAC_DEV_JSON", None)
        stack = trial.serac(name=f"serac-{name}")
        doctor: Command = [root / "bin/serac", "doctor", "--data-dir", stack.dev_json.parent]
        trial.check(f"doctor-{name}", doctor, trial.folder)
        trial.pytest(python, "test_snippets.py")


def _unpacked_packages(trial: Trial) -> Command:
    """The arguments that install `serac` from the .crate files alone."""
    # The install itself is the verification.
    _cargo(trial, ["package", "--workspace", "--no-verify"], REPO)
    metadata = ["cargo", "metadata", "--no-deps", "--format-version=1"]
    packages = json.loads(subprocess.check_output(metadata, cwd=REPO))["packages"]
    folder = trial.folder / "crates"
    unpacked = {}
    for package in (it for it in packages if it["publish"] is None):
        stem = f"{package['name']}-{package['version']}"
        with tarfile.open(Path(trial.env["CARGO_TARGET_DIR"], "package", f"{stem}.crate")) as crate:
            crate.extractall(folder, filter="data")
        unpacked[package["name"]] = folder / stem
    command = unpacked.pop("serac")
    patches = [f"--config=patch.crates-io.{name}.path='{path}'" for name, path in unpacked.items()]
    return ["--path", command, *patches]


def _cargo(trial: Trial, arguments: Command, cwd: Path) -> None:
    log = trial.folder / "cargo.log"
    if not succeeds(["cargo", *arguments], log, cwd, trial.env, BUILD_SECONDS):
        raise RigError(f"cargo {arguments[0]} failed:\n{tail(log)}")
