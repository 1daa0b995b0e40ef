"""Child processes, each logged to a file and stopped together with its own children."""

import os
import shlex
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

Command = Sequence[str | Path]
Env = Mapping[str, str]

COMMAND_TIMEOUT_SECONDS = 3600
STOP_GRACE_SECONDS = 10
#: No run is long enough for the optimizing compiler or a parallel collector to pay for itself.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


class RigError(Exception):
    """A judge could not get as far as a verdict."""


def client_env() -> dict[str, str]:
    """The caller's environment without any way to find cloud keys or a catalog of their own."""
    scrubbed = ("AWS_", "AZURE_", "GOOGLE_", "PYICEBERG_", "POLARIS_", "SPARK_", "PYSPARK_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(scrubbed)}
    return env | {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "DO_NOT_TRACK": "1",
        "SAM_CLI_TELEMETRY": "0",
        "JDK_JAVA_OPTIONS": QUICK_JVM,
        "NO_PROXY": "127.0.0.1,localhost",
        "no_proxy": "127.0.0.1,localhost",
    }


@contextmanager
def started(command: Command, log: Path, cwd: Path, env: Env) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a command in a process group of its own for as long as the block lasts."""
    with log.open("ab") as output:
        try:
            child = subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise RigError(f"cannot start {command[0]}: {error.strerror}") from error
    try:
        yield child
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(child.pid, signal.SIGTERM)
            child.wait(STOP_GRACE_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def succeeds(
    command: Command, log: Path, cwd: Path, env: Env, seconds: int = COMMAND_TIMEOUT_SECONDS
) -> bool:
    with started(command, log, cwd, env) as child:
        try:
            return child.wait(seconds) == 0
        except subprocess.TimeoutExpired as error:
            raise RigError(f"{command[0]} did not finish:\n{tail(log)}") from error


def require(command: Command, log: Path, cwd: Path, env: Env) -> None:
    if not succeeds(command, log, cwd, env):
        raise RigError(f"`{shlex.join(map(str, command))}` failed:\n{tail(log)}")


def tail(log: Path, lines: int = 40) -> str:
    return "\n".join(log.read_text(errors="replace").splitlines()[-lines:])
