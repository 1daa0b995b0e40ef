"""A large realm is restored, backed up and checked, each in bounded memory."""

import hashlib
import json
import os
import subprocess
import time
from pathlib import Path

from figures import report
from memory import peak_megabytes
from samples import create_orders

TABLES = int(os.environ.get("SERAC_BACKUP_TABLES", 200_000))
SEED = "seedtable"


def operate(stack, *words):
    serac, started = Path(os.environ["SERAC_BIN_DIR"]) / "serac", time.monotonic()
    command = [serac, *words, "--data-dir", stack.dev_json.parent]
    megabytes = peak_megabytes(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    return time.monotonic() - started, megabytes


def multiplied(lines, ns):
    """A backup's lines, with copies of those of its one table. Creating so many would take long."""
    (table,) = (it for it in map(json.loads, lines) if it.get("pk", "").startswith("table#"))
    own = [line for line in lines if table["id"] in line and '"pk":"journal' not in line]
    yield from lines
    for number in range(TABLES - 1):
        name = f"t{number}"
        framed = "".join(f"{len(part)}:{part}" for part in ("demo", ns, name))
        key = f"table#{hashlib.sha256(framed.encode()).hexdigest()}"
        for line in own:
            copy = line.replace(SEED, name).replace(table["id"], f"{number:016}")
            yield copy.replace(table["pk"], key)


def test_memory_stays_bounded(stack, catalog, ns):
    create_orders(catalog, f"{ns}.{SEED}")
    operate(stack, "backup", "seed.jsonl")
    digest, items = hashlib.sha256(), -1
    with open("large.jsonl", "w") as large:
        for line in multiplied(Path("seed.jsonl").read_text().splitlines(True)[:-1], ns):
            digest.update(line.encode())
            large.write(line)
            items += 1
        print(json.dumps({"items": items, "sha256": digest.hexdigest()}), file=large)

    peaks = []
    for words in (["restore", "large.jsonl"], ["backup", "again.jsonl"], ["check", "--skip-files"]):
        seconds, megabytes = operate(stack, *words, "--realm=large")
        report(f"{words[0]} of {TABLES} tables: {seconds:.0f} s, {megabytes:.0f} MB")
        peaks.append(megabytes)
    with open("again.jsonl") as again:
        assert sum('"pk":"table#' in line for line in again) == TABLES
    assert max(peaks) <= 256
