"""The `serac` command, as the operator and root of a running stack."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from rig.process import RigError
from rig.stack import Stack


def serac(*words: str, typed: str = "") -> Any:
    """Runs the command with `--json`, with no profile or variable of the user's."""
    command = [str(Path(os.environ["SERAC_BIN_DIR"]) / "serac"), *words, "--json"]
    env = {"AWS_EC2_METADATA_DISABLED": "true"}
    ran = subprocess.run(command, input=typed, env=env, capture_output=True, text=True, check=False)
    if ran.returncode != 0:
        raise RigError(f"serac {words[0]} failed: {ran.stderr}{ran.stdout}")
    return json.loads(ran.stdout)


class Realm:
    """A new realm. No instance has its settings cached before its first request."""

    def __init__(self, stack: Stack, name: str, *flags: str) -> None:
        self.stack = stack
        self.name = name
        self.created = self.operate("create", *flags)

    def operate(self, action: str, *flags: str, typed: str = "") -> Any:
        data_dir = f"--data-dir={self.stack.dev_json.parent}"
        return serac("realm", action, self.name, data_dir, *flags, typed=typed)

    def run(self, *words: str) -> Any:
        """Runs the command with no credentials but those in `words`."""
        return serac(*words, f"--url={self.stack.url}", f"--realm={self.name}")

    def as_root(self, *words: str) -> Any:
        client_id, secret = self.created["client_id"], self.created["client_secret"]
        return self.run(*words, f"--client-id={client_id}", f"--client-secret={secret}")

    def create_catalog(self, name: str, *flags: str) -> None:
        self.as_root(
            *("catalog", "create", name, f"s3://warehouse/{self.name}/{name}", "--path-style"),
            *("--role-arn=arn:aws:iam::000000000000:role/serac-storage", "--region=us-east-1"),
            f"--endpoint={self.stack.settings['s3_endpoint']}",
            *flags,
        )

    def pyiceberg(self, catalog: str) -> dict[str, str]:
        """PyIceberg's settings, less its credentials."""
        return {
            "type": "rest",
            "uri": self.stack.catalog_uri,
            "warehouse": catalog,
            "header.Polaris-Realm": self.name,
        }
