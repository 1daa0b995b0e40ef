"""A streaming Flink job, with maintenance beside it and between its crash and its restart."""

import json
import os
import subprocess
import time
from contextlib import contextmanager

import docs
from maintained import Maintained
from samples import create_orders

KEYS = 7
CHECKPOINT = "flink.max-committed-checkpoint-id"


@contextmanager
def streaming(stack, statements, folder, *settings):
    """Runs the job and then kills it. Gives a function that waits while the job is alive."""
    settings = (
        *("execution.runtime-mode=streaming", "execution.checkpointing.interval=2s"),
        f"execution.checkpointing.dir={folder.as_uri()}",
        "execution.checkpointing.num-retained=1000",
        "execution.checkpointing.externalized-checkpoint-retention=RETAIN_ON_CANCELLATION",
        *settings,
    )
    statements = [*docs.statements(docs.setup("Flink", "sql", stack)), *statements]
    command, replies = [*json.loads(os.environ["SERAC_SQL_SHELL"]), *settings], folder / "replies"
    with (
        replies.open("w") as output,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, text=True) as flink,
    ):

        def wait_until(condition) -> None:
            give_up = time.monotonic() + 600
            while True:
                # The job is the last statement, which is answered only if it fails.
                assert '"error"' not in replies.read_text() and flink.poll() is None
                if condition():
                    return
                assert time.monotonic() < give_up
                time.sleep(0.5)

        try:
            print(*map(json.dumps, statements), sep="\n", file=flink.stdin, flush=True)
            yield wait_until
        finally:
            flink.kill()


def last_checkpoint(t) -> int:
    summaries = (it.summary.additional_properties for it in t.load().snapshots())
    return max((int(it.get(CHECKPOINT, 0)) for it in summaries), default=0)


def test_flink_writes_each_row_once(stack, catalog, spark_engine, duck_engine, ns, tmp_path):
    log, latest = tables = [Maintained(stack, catalog, ns, name) for name in ("log", "latest")]
    create_orders(catalog, log.name)
    job = [
        f"""CREATE TABLE IF NOT EXISTS {latest.name}
            (k BIGINT, id BIGINT, PRIMARY KEY (k) NOT ENFORCED)
            WITH ('write.upsert.enabled' = 'true')""",
        """CREATE TEMPORARY TABLE numbers (id BIGINT) WITH (
           'connector' = 'datagen', 'rows-per-second' = '10',
           'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '20000')""",
        f"""EXECUTE STATEMENT SET BEGIN
            INSERT INTO {log.name} SELECT id, 'x' FROM numbers;
            INSERT INTO {latest.name} SELECT MOD(id, {KEYS}), id FROM numbers;
            END""",
    ]

    def expected_rows():
        """Each table must have the numbers from 1 up to its highest."""
        logged, upserted = (spark_engine.sql(f"SELECT max(id) FROM {t.name}")[0][0] for t in tables)
        upserts = {id % KEYS: id for id in range(1, upserted + 1)}
        return [(id, "x") for id in range(1, logged + 1)], list(upserts.items())

    def check_rows():
        for t, expected in zip(tables, expected_rows(), strict=True):
            for reader in (spark_engine, duck_engine):
                assert reader.rows(t.name) == sorted(expected, key=repr)

    with streaming(stack, job, tmp_path) as wait_until:
        wait_until(lambda: last_checkpoint(log) > 0)
        for t in tables:
            t.compact_eagerly()
            t.enable("--keep-days=0")
        with log.running() as appends, latest.running() as upserts:
            wait_until(lambda: min(appends(), upserts()) >= 3)
        # Some more files, so that the compaction below hides the last checkpoint from the head.
        seen = last_checkpoint(log)
        wait_until(lambda: min(map(last_checkpoint, tables)) >= seen + 3)
    restored = max(map(last_checkpoint, tables))
    before = expected_rows()

    for t in tables:
        t.enable(window=0)
        run = t.run()
        assert run["files-compacted"] and run["snapshots-expired"] and run["files-deleted"]
        assert t.load().current_snapshot().summary.operation.value == "replace"
        t.enable()
    assert expected_rows() == before
    check_rows()

    (checkpoint,) = tmp_path.glob(f"*/chk-{restored}")
    restart = f"execution.state-recovery.path={checkpoint.as_uri()}"
    with streaming(stack, job, tmp_path, restart) as wait_until:
        wait_until(lambda: min(map(last_checkpoint, tables)) >= restored + 3)
    check_rows()
    assert len(expected_rows()[0]) > len(before[0])
