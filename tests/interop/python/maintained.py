"""One table's maintenance, through the `serac` command."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from rig.process import RigError
from undoing import as_root

WEEK = 7 * 24 * 3600


class Maintained:
    def __init__(self, stack, catalog, ns: str, name: str) -> None:
        self.stack, self.catalog, self.ns = stack, catalog, ns
        self.name, self.identifier = f"{ns}.{name}", (ns, name)
        self.full_name = f'demo.{ns}."{name}"'

    def load(self):
        return self.catalog.load_table(self.identifier)

    def snapshots(self) -> set[int]:
        return {snapshot.snapshot_id for snapshot in self.load().snapshots()}

    def serac(self, *words: str):
        return as_root(self.stack, *words)

    def maintenance(self, action: str, *flags: str):
        return self.serac("maintenance", action, self.full_name, *flags)

    def enable(self, *flags: str, window: int = WEEK) -> None:
        """The window is the catalog's, so it changes for every table."""
        self.serac("catalog", "update", "demo", f"--set=serac.undrop.retention-seconds={window}")
        self.maintenance("enable", *flags)

    def attach(self, policy_type: str, content: dict) -> None:
        policy = f"demo.{self.ns}.{self.identifier[1]}-{policy_type}"
        flags = (f"--type={policy_type}", f"--content={json.dumps(content)}")
        self.serac("policy", "create", policy, *flags)
        self.serac("policy", "attach", policy, self.full_name)

    def turn_off(self, *policy_types: str) -> None:
        for policy_type in policy_types:
            self.attach(policy_type, {"enable": False})

    def compact_eagerly(self) -> None:
        """Two files or manifests are then enough, so that a case needs few commits."""
        files = {"min_input_files": 2, "min_delete_files": 1}
        self.attach("data-compaction", {"enable": True, "config": files})
        self.attach("metadata-compaction", {"enable": True, "config": {"min_snapshots": 2}})

    def run(self) -> dict:
        """What the run did. It raises an error if a step failed."""
        (table,) = self.maintenance("run", "--start-timeout=60")
        return table["run"]

    def status(self) -> dict:
        (table,) = self.maintenance("status")
        return table

    @contextmanager
    def running(self):
        """Starts one run after another. Gives a function that counts those that have compacted."""
        runs, stop = [], threading.Event()

        def repeat() -> None:
            while not stop.is_set():
                try:
                    runs.append(self.run())
                except RigError as error:
                    # A compaction gives way to a statement that changes its files.
                    if "will be made again" not in str(error):
                        raise

        def compactions() -> int:
            if repeating.done():
                repeating.result()
            return sum(run["files-compacted"] > 0 for run in runs)

        with ThreadPoolExecutor(1) as thread:
            repeating = thread.submit(repeat)
            try:
                yield compactions
            finally:
                stop.set()
            repeating.result()
