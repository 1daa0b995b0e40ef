"""A streaming Flink job, with maintenance beside it and between its crash and its restart."""

from flink_job import last_checkpoint, streaming
from maintained import Maintained
from samples import create_orders

KEYS = 7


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
