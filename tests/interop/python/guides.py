"""Follows a guide in docs/guides as its reader would."""

import copy
import os
import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from rig.installs import REPO
from rig.process import RigError
from rig.realm import serac
from rig.stack import Stack

SCHEMA = {"type": "struct", "fields": [{"id": 1, "name": "id", "type": "long", "required": False}]}


class Guide:
    """A guide's first `sh` block makes a principal, and its last one runs the tool.

    A block that starts with a comment is the file of that name. The rest are `snippets`.
    """

    def __init__(self, name: str, stack: Stack, folder: Path) -> None:
        self.name, self.stack, self.folder = name, stack, folder
        page = (REPO / f"docs/guides/{name}.md").read_text()
        blocks = re.findall(r"^```(\w+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
        grants, self.command = (text for language, text in blocks if language == "sh")

        replies = [self.administer(*shlex.split(line)[1:]) for line in grants.splitlines()]
        (login,) = (reply["credentials"] for reply in replies if "credentials" in reply)
        self.principal = copy.copy(stack)
        self.principal.client_id = login["clientId"]
        self.principal.client_secret = login["clientSecret"]

        self.snippets: list[str] = []
        for language, text in blocks:
            if text.startswith(("# ", "-- ")):
                file = folder / text.split()[1]
                file.parent.mkdir(exist_ok=True)
                file.write_text(
                    text.replace("http://127.0.0.1:8181", stack.url)
                    .replace("CLIENT_ID", login["clientId"])
                    .replace("CLIENT_SECRET", login["clientSecret"])
                )
            elif language != "sh":
                self.snippets.append(text)

    def administer(self, *words: str):
        return serac(*words, f"--data-dir={self.stack.dev_json.parent}")

    def run(self, **variables: str) -> subprocess.CompletedProcess[str]:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        env = os.environ | {"HOME": str(self.folder), "PATH": path} | variables
        return subprocess.run(
            shlex.split(self.command),
            cwd=self.folder,
            env=env,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def succeeds(self, **variables: str) -> None:
        ran = self.run(**variables)
        assert ran.returncode == 0, ran.stdout

    @contextmanager
    def without(self, privilege: str, on: str):
        self.administer("revoke", privilege, on, f"--principal={self.name}")
        try:
            yield
        finally:
            self.administer("grant", privilege, on, f"--principal={self.name}")

    def is_refused(self, method: str, path: str, body: object = None) -> None:
        with pytest.raises(RigError, match="gave 403"):
            self.principal.call(method, f"/api/catalog/v1/demo/{path}", body)

    def is_confined_to_the_tables_of(self, namespace: str) -> None:
        tables = "namespaces/private/tables"
        self.administer("namespace", "create", "demo.private")
        self.stack.call("POST", f"/api/catalog/v1/demo/{tables}", {"name": "pay", "schema": SCHEMA})
        self.is_refused("GET", f"{tables}/pay")
        self.is_refused("DELETE", f"{tables}/pay")
        self.is_refused("POST", tables, {"name": "mine", "schema": SCHEMA})
        self.is_refused("POST", "namespaces", {"namespace": ["mine"]})
        self.is_refused("POST", "namespaces", {"namespace": [namespace, "mine"]})
        self.is_refused("POST", f"namespaces/{namespace}/properties", {"updates": {"a": "b"}})
        self.is_refused("DELETE", f"namespaces/{namespace}")
