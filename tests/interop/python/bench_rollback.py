"""A thousand tables go back to a moment."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

from figures import report
from samples import create_orders, ids, orders
from undoing import as_root, moment

TABLES = int(os.environ.get("SERAC_ROLLBACK_TABLES", 1_000))


def test_a_namespace_rolls_back(stack, catalog, ns):
    names = [f"{ns}.t{n:04}" for n in range(TABLES)]
    with ThreadPoolExecutor(8) as pool:
        tables = list(pool.map(lambda name: create_orders(catalog, name, 1), names))
        before = moment()
        list(pool.map(lambda table: table.append(orders(2)), tables))
    # The worker has then caught up.
    while len(as_root(stack, "history", f"demo.{names[-1]}", "--kind=data")) < 2:
        time.sleep(1)

    started = time.monotonic()
    plan = as_root(stack, "rollback", f"demo.{ns}", f"--to={before}", "--dry-run")
    planned = time.monotonic()
    done = as_root(stack, "rollback", f"demo.{ns}", f"--resume={plan['id']}", "--yes")
    ended = time.monotonic()
    report(
        f"{done['changing']} tables in {ended - started:.1f} s: {planned - started:.1f} s to plan, "
        f"and {ended - planned:.1f} s for {done['steps']} steps"
    )
    assert done["changing"] == TABLES
    assert all(ids(catalog.load_table(name)) == [1] for name in names[:: TABLES // 20])
