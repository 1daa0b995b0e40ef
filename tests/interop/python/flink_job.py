"""A streaming Flink job in a child process."""

import json
import os
import subprocess
import time
from contextlib import contextmanager

import docs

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
