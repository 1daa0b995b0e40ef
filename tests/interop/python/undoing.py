"""Going back in time, through the `serac` command."""

import time
from datetime import UTC, datetime

from rig.realm import serac


def moment() -> str:
    """A time that is clear of what was done before it, and of what follows."""
    time.sleep(0.05)
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    time.sleep(0.05)
    return now


def as_root(stack, *words: str):
    login = (f"--client-id={stack.client_id}", f"--client-secret={stack.client_secret}")
    return serac(*words, f"--url={stack.url}", *login)


def roll_back(stack, name: str, to: str, *flags: str) -> dict:
    done = as_root(stack, "rollback", f"demo.{name}", f"--to={to}", "--yes", *flags)
    assert done["stage"] == "done", done
    return done
