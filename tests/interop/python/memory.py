"""The memory of a child process."""

import re
import time
from pathlib import Path


def peak_megabytes(child) -> float:
    """Waits for it to succeed, and gives the most that it had resident."""
    peak_kb = 0
    # The kernel's own account of a child includes what its parent had at the fork.
    while child.poll() is None:
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
        peak_kb = int(peak[1]) if peak else peak_kb
        time.sleep(0.01)
    assert child.returncode == 0
    return peak_kb / 1024
