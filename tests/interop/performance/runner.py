"""Starts the servers, runs `serac bench` against them, and prints tables in Markdown."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from performance import baseline, chart, listings, maintenance, recovery
from rig.installs import REPO
from rig.process import RigError
from rig.stack import Stack
from rig.trial import Trial

#: What is given to `serac dev`, and the baseline's delays for SQL and S3 in milliseconds.
NETWORKS: dict[str, tuple[list[str], float, float]] = {
    "Loopback": ([], 0, 0),
    "With AWS's delays": (["--aws-delays"], 1, 25),
}
#: Workloads, snapshots, arrival rate, and further flags. Each rate is one that both can hold.
#: Creates come last, since they add to the namespace.
CASES = [
    ("load,commit,list,mixed,create", 10, 50, ""),
    ("load,commit", 1000, 10, ""),
    ("commit", 10, 50, "--idempotency-keys"),
    ("contended", 10, 4, "--concurrency 4"),
]
#: Writers that share one table, and retry with no pause.
CROWD = 32
#: Enough calls of each hot path for Java's optimizing compiler.
WARM_UPS = ["load,commit,create,list --rate 100", "load,commit --snapshots 1000 --rate 10"]
#: The parts that are pytest cases.
CHECKED = maintenance.PARTS | recovery.PARTS | listings.PARTS


def main() -> int:
    parser = argparse.ArgumentParser(description="Time a release build of Serac.")
    parser.add_argument("part", choices=["compare", "scale", *CHECKED])
    parser.add_argument("--seconds", type=int, default=20, help="of each case (default: 20)")
    parser.add_argument("--chart", type=Path, help="where `compare` writes its SVG")
    args = parser.parse_args()
    try:
        if args.part in CHECKED:
            return _checked(args.part)
        if args.part == "scale":
            _scale(args.seconds)
        else:
            panels = {network: _compare(network, args.seconds) for network in NETWORKS}
            if args.chart:
                args.chart.write_text(chart.draw(panels))
    except (RigError, subprocess.CalledProcessError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


def _compare(network: str, seconds: int) -> dict[str, tuple[float, float]]:
    flags, sql_ms, s3_ms = NETWORKS[network]
    medians = {}
    with _trial() as trial:
        stack = trial.serac("--no-worker", *flags)
        against = f"--against {baseline.start(trial, stack, sql_ms, s3_ms)} --keep"
        for warm_up in WARM_UPS:
            _bench(trial, stack, f"{warm_up} {against} --seconds {seconds}")
        print(f"\n{network}\n| Request | Snapshots | Rate | Serac p50 | p99 | Java p50 | p99 |")
        for workloads, snapshots, rate, more in CASES:
            sizes = f"--snapshots {snapshots} --rate {rate} --seconds {seconds}"
            results = _bench(trial, stack, f"{workloads} {against} {sizes} {more}")
            for ours, java in zip(results[::2], results[1::2], strict=True):
                name, ratio = ours["workload"], java["p50_ms"] / ours["p50_ms"]
                times = f"{_times(ours)} | {_times(java)} | {ratio:.1f}x"
                if name == "contended":
                    times += f", conflicts {ours['conflicts']} and {java['conflicts']}"
                print(f"| {name} {more} | {snapshots} | {rate} | {times} |", flush=True)
                if name in ("load", "commit") and not more:
                    label = f"{name.title()}, {snapshots:,} snapshots"
                    medians[label] = (ours["p50_ms"], java["p50_ms"])
        # On loopback, one writer keeps up with all that is due.
        if flags:
            alone, crowd = (_commits_a_second(trial, stack, writers) for writers in (1, CROWD))
            print(f"Commits a second: {alone} by one writer, {crowd} by {CROWD}", flush=True)
    return medians


def _commits_a_second(trial: Trial, stack: Stack, writers: int) -> float:
    """The median of five runs. In each, more commits are due at once than can land in a second."""
    line = f"contended --concurrency {writers} --rate {3 * CROWD} --seconds 1 --tables 0"
    return float(statistics.median(_bench(trial, stack, line)[0]["per_second"] for _ in range(5)))


def _scale(seconds: int) -> None:
    print("| Tables | Request | p50 | p99 |")
    for tables in (100, 100_000):
        with _trial() as trial:
            line = f"load,list,create --tables {tables} --seconds {seconds} --keep"
            for result in _bench(trial, trial.serac("--no-worker"), line):
                print(f"| {tables} | {result['workload']} | {_times(result)} |", flush=True)


def _checked(part: str) -> int:
    with _trial() as trial:
        CHECKED[part](trial)
    print(*trial.tally.failed, sep="\n", file=sys.stderr)
    return 1 if trial.tally.failed else 0


def _times(result: dict[str, Any]) -> str:
    return f"{result['p50_ms']:.1f} | {result['p99_ms']:.1f}"


def _bench(trial: Trial, stack: Stack, line: str) -> Any:
    command = [str(trial.bin_dir() / "serac"), "bench", "--json", *line.split()]
    command += ["--data-dir", str(stack.dev_json.parent)]
    return json.loads(subprocess.check_output(command, env=trial.env))["results"]


@contextmanager
def _trial() -> Iterator[Trial]:
    binaries = _release_binaries()
    with tempfile.TemporaryDirectory(prefix="serac-bench-") as folder, ExitStack() as cleanup:
        trial = Trial(Path(folder), lambda: binaries, cleanup, through_gateway=False)
        # Java is timed with its optimizing compiler, which the judges turn off.
        del trial.env["JDK_JAVA_OPTIONS"]
        yield trial


def _release_binaries() -> Path:
    if given := os.environ.get("SERAC_BIN_DIR"):
        return Path(given).resolve()
    build = ["cargo", "build", "--release", "--workspace"]
    output = subprocess.check_output([*build, "--message-format=json-render-diagnostics"], cwd=REPO)
    built = (json.loads(line).get("executable") for line in output.splitlines())
    return Path(next(filter(None, built))).parent
