"""What must hold of maintenance, whichever engine writes the table."""

import re

from purging import files


def reachable_files(table) -> set[str]:
    """Without the metadata files, and spelled as `purging.files` does."""
    statistics = [*table.metadata.statistics, *table.metadata.partition_statistics]
    paths = {it.statistics_path for it in statistics}
    paths |= {it.manifest_list for it in table.snapshots()}
    manifests = {it.manifest_path: it for s in table.snapshots() for it in s.manifests(table.io)}
    for path, manifest in manifests.items():
        paths |= {path, *(it.data_file.file_path for it in manifest.fetch_manifest_entry(table.io))}
    return {path.removeprefix("s3://") for path in paths}


def live_files(table) -> int:
    """The data files and delete files of the current snapshot."""
    manifests = table.current_snapshot().manifests(table.io)
    return sum(len(it.fetch_manifest_entry(table.io)) for it in manifests)


def check_rows_survive(t, readers, expected, keep=4) -> None:
    """Compacts, expires and deletes. Every snapshot that is left must read as it did before."""

    def read(snapshot):
        return [reader.rows(t.name, snapshot) for reader in readers]

    old = t.load()
    current = [sorted(expected, key=repr)] * len(readers)
    assert read(None) == current
    before = {snapshot: read(snapshot) for snapshot in t.snapshots()}
    old_files, old_count = reachable_files(old), live_files(old)

    t.compact_eagerly()
    t.enable("--keep-days=0", f"--keep-snapshots={keep}", window=0)
    run = t.run()

    new = t.load()
    assert read(None) == current
    for snapshot in new.snapshots():
        id = snapshot.snapshot_id
        assert id in before or snapshot.summary.operation.value == "replace"
        assert read(id) == before.get(id, current), snapshot
    assert {**new.refs(), "main": None} == {**old.refs(), "main": None}
    assert live_files(new) < old_count
    assert old.current_snapshot().snapshot_id in t.snapshots()
    assert run["snapshots-expired"] == len(before.keys() - t.snapshots()) > 0
    check_only_unreachable_files_are_gone(t, old_files)

    # Now the files that compaction has replaced go too, unless a branch or tag has them.
    old_files = reachable_files(new)
    t.maintenance("enable", "--keep-snapshots=1")
    assert t.run()["files-deleted"] > 0
    assert read(None) == current
    for snapshot in t.snapshots():
        assert read(snapshot) == before.get(snapshot, current)
    check_only_unreachable_files_are_gone(t, old_files)


def check_only_unreachable_files_are_gone(t, old_files: set[str]) -> None:
    table = t.load()
    stored, needed = files(t.stack, table), reachable_files(table)
    assert needed - stored == set()
    assert (old_files - needed) & stored == set()


class Ledger:
    """Changes a table of orders through an engine, and knows what rows it must then have."""

    def __init__(self, engine, t) -> None:
        self.engine, self.t, self.table = engine, t, f"serac.{t.name}"
        self.items: dict[int, str] = {}

    def insert(self, *ids: int) -> None:
        """In one file, so that deleting one of the rows cannot just drop the file."""
        values = ", ".join(f"({id}, 'new')" for id in ids)
        hint = "/*+ COALESCE(1) */"
        self.engine.sql(f"INSERT INTO {self.table} SELECT {hint} * FROM (VALUES {values}) s(a, b)")
        self.items |= dict.fromkeys(ids, "new")

    def delete(self, id: int) -> None:
        self.engine.sql(f"DELETE FROM {self.table} WHERE id = {id}")
        self.items.pop(id, None)

    def merge(self, id: int) -> None:
        """Updates one row and adds another."""
        source = f"SELECT * FROM (VALUES ({id}, 'merged'), ({-id}, 'merged')) v(id, item)"
        self.engine.sql(f"""MERGE INTO {self.table} t USING ({source}) s ON t.id = s.id
            WHEN MATCHED THEN UPDATE SET item = s.item
            WHEN NOT MATCHED THEN INSERT (id, item) VALUES (s.id, s.item)""")
        self.items |= dict.fromkeys((id, -id), "merged")

    def attempt(self, change, *ids: int) -> None:
        """The change may lose to another commit, and must then leave no trace."""
        try:
            change(*ids)
        except Exception as error:
            if not re.search(self.engine.conflict, str(error)):
                raise

    def check(self) -> None:
        assert self.engine.rows(self.t.name) == sorted(self.items.items(), key=repr)


def check_changes_that_a_compaction_overtakes(engine, t, hook) -> None:
    """Each DELETE and MERGE has read files that are replaced before it commits."""
    ledger = Ledger(engine, t)
    ledger.insert(1, 2)
    t.compact_eagerly()
    t.enable()
    for id, change in ((10, ledger.delete), (20, ledger.merge)):
        ledger.insert(id, id + 1)
        run = hook.before_next_commit(t.run)
        ledger.attempt(change, id)
        assert run.result(0)["files-compacted"] > 0
        ledger.check()
        change(id)
        ledger.check()


def check_an_insert_that_a_compaction_overtakes(engine, t, hook) -> None:
    ledger = Ledger(engine, t)
    ledger.insert(1, 2)
    ledger.insert(3, 4)
    t.compact_eagerly()
    t.enable()
    run = hook.before_next_commit(t.run)
    ledger.insert(5, 6)
    assert run.result(0)["files-compacted"] > 0
    ledger.check()


def check_changes_beside_runs(engine, t) -> None:
    """Here a DELETE or MERGE can also commit in the middle of a compaction, which then yields."""
    ledger = Ledger(engine, t)
    ledger.insert(1, 2)
    ledger.insert(3, 4)
    t.compact_eagerly()
    t.enable()
    with t.running() as compacted:
        for id in (10, 20, 30):
            ledger.insert(id, id + 1, id + 2)
            ledger.attempt(ledger.delete, id)
            ledger.attempt(ledger.merge, id + 1)
            ledger.check()
    assert t.run()["files-compacted"] or compacted()
    ledger.check()
