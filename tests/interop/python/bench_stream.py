"""One streaming writer, beside maintenance that runs by itself."""

import os

from appends import append, empty_table
from figures import report
from purging import files
from samples import ids

COMMITS = int(os.environ.get("SERAC_STREAM_COMMITS", 20_000))


def test_the_writer_never_fails_and_its_table_stays_level(stack, catalog):
    t = empty_table(stack, catalog, "stream")
    # So many commits stand for weeks. A short window does the same for the time.
    t.enable("--keep-days=0", "--keep-snapshots=100", window=10)
    # Maintenance would otherwise start after a minute.
    t.run()
    report("| Commits | Snapshots | Metadata bytes | Data files | Files in the folder |")
    samples = []
    for commits in append(t, COMMITS, per_commit=1):
        size = t.status()
        sample = [size[it] for it in ("snapshots", "metadata-bytes", "data-files")]
        samples.append([*sample, len(files(stack, t.load()))])
        report(f"| {commits} | {' | '.join(map(str, samples[-1]))} |")

    t.run()
    assert ids(t.load()) == list(range(COMMITS))
    # Left alone, each would have grown fourfold from the first quarter.
    for figure in zip(*samples, strict=True):
        assert max(figure) <= 2 * max(figure[: len(figure) // 4])
