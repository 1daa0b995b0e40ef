"""Lambda: instances of a real binary, each with a Runtime API of its own.

An instance takes one request at a time, is frozen between requests, and is replaced when it
dies, times out or has served its share.
"""

import json
import queue
import random
import re
import signal
import subprocess
import threading
import time
import uuid
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway.findings import Findings
from gateway.web import Request, Response, Server

MAX_EVENT_BYTES = 6_291_456
MAX_RESULT_BYTES = 6_291_556
MAX_STREAM_BYTES = 200 * 2**20
#: Lambda streams this much at once, and the rest at its rate. The gateway's own bound is looser.
STREAM_BURST_BYTES = 6 * 2**20
STREAM_BYTES_PER_SECOND = 2_000_000
INIT_SECONDS = 10
#: Requests alternate among at least this many instances, so that no cache can be relied on.
LEAST_INSTANCES = 2
#: How many times longer everything may take under a runner, which is usually an emulator.
RUNNER_SLOWNESS = 10


class EventTooLarge(Exception):
    pass


class FunctionError(Exception):
    """The function crashed, timed out, reported an error or said too much."""


class Throttled(Exception):
    """Lambda did not run the function."""


class Concurrency:
    """The account's quota, which all its functions share."""

    def __init__(self) -> None:
        self.limit: int | None = None
        self._running = 0
        self._lock = threading.Lock()

    @contextmanager
    def slot(self) -> Iterator[None]:
        with self._lock:
            if self.limit is not None and self._running >= self.limit:
                raise Throttled
            self._running += 1
        try:
            yield
        finally:
            with self._lock:
                self._running -= 1


@dataclass(frozen=True)
class Config:
    name: str
    arn: str
    runner: Sequence[str]
    binary: Path
    environment: Mapping[str, str]
    #: The methods from which its resource policy lets API Gateway invoke it.
    gateway_sources: Sequence[str]
    memory_mb: int
    timeout_seconds: int
    log: Path
    requests_per_instance: int

    @property
    def slowness(self) -> int:
        return RUNNER_SLOWNESS if self.runner else 1


class Function:
    def __init__(self, config: Config, concurrency: Concurrency, violations: Findings) -> None:
        self.config = config
        self.peak_memory_mb = 0
        self._concurrency = concurrency
        self._violations = violations
        self._lock = threading.Lock()
        self._all: set[_Instance] = set()
        self._idle: deque[_Instance] = deque()

    def invoke(self, event: Any) -> Any:
        return json.loads(self.invoke_raw(event))

    def invoke_raw(self, event: Any) -> bytes:
        payload = json.dumps(event, ensure_ascii=False, separators=(",", ":")).encode()
        if len(payload) > MAX_EVENT_BYTES:
            raise EventTooLarge
        with self._concurrency.slot():
            return self._run(payload)

    def _run(self, payload: bytes) -> bytes:
        instance = self._take()
        try:
            result = instance.invoke(payload)
        except FunctionError as error:
            if self._retire(instance):
                self._violations.add(f"{self.config.name} {error}")
            raise
        self.peak_memory_mb = max(self.peak_memory_mb, instance.peak_memory_mb())
        # A runner's own memory would count too.
        if self.peak_memory_mb > self.config.memory_mb and not self.config.runner:
            self._violations.add(f"{self.config.name} used over {self.config.memory_mb} MB")
        self._put_back(instance)
        return result

    def kill_all(self) -> int:
        """Ends every instance, busy or not, and says how many there were."""
        with self._lock:
            instances, self._all = self._all, set()
            self._idle.clear()
        for instance in instances:
            instance.kill()
        return len(instances)

    def kill_one(self) -> int:
        """Ends any one busy instance, and says whether there was one."""
        with self._lock:
            busy = list(self._all.difference(self._idle))
        return int(bool(busy) and self._retire(random.choice(busy)))

    def _take(self) -> "_Instance":
        with self._lock:
            if self._idle and len(self._all) >= LEAST_INSTANCES:
                return self._idle.popleft()
            instance = _Instance(self.config)
            self._all.add(instance)
            return instance

    def _put_back(self, instance: "_Instance") -> None:
        if instance.served >= self.config.requests_per_instance:
            self._retire(instance)
        with self._lock:
            if instance in self._all:
                self._idle.append(instance)

    def _retire(self, instance: "_Instance") -> bool:
        """Says whether the instance was still in service, and so not killed on purpose."""
        with self._lock:
            in_service = instance in self._all
            self._all.discard(instance)
        instance.kill()
        return in_service


class _Instance:
    def __init__(self, config: Config) -> None:
        self.served = 0
        self._config = config
        self._to_runtime: queue.Queue[Response] = queue.Queue()
        #: None when the runtime asks for an event, then its result.
        self._from_runtime: queue.Queue[bytes | FunctionError | None] = queue.Queue()
        self._started = threading.Event()
        self._api = Server(self._runtime_api)
        environment = {
            **config.environment,
            "AWS_LAMBDA_RUNTIME_API": self._api.address,
            "AWS_LAMBDA_FUNCTION_NAME": config.name,
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(config.memory_mb),
            "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
            "AWS_LAMBDA_LOG_GROUP_NAME": config.log.name,
            "AWS_LAMBDA_LOG_STREAM_NAME": uuid.uuid4().hex,
        }
        command = [*config.runner, str(config.binary)]
        with config.log.open("ab") as log:
            self._process = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self._started.set()
        threading.Thread(target=self._await_exit, daemon=True).start()

    def invoke(self, payload: bytes) -> bytes:
        timeout = self._config.timeout_seconds
        # Lambda gives a slow start a second try, under the function's own time-out.
        self._hear(INIT_SECONDS + timeout)
        headers = [
            ("Lambda-Runtime-Aws-Request-Id", str(uuid.uuid4())),
            ("Lambda-Runtime-Deadline-Ms", str(int((time.time() + timeout) * 1000))),
            ("Lambda-Runtime-Invoked-Function-Arn", self._config.arn),
            ("Content-Type", "application/json"),
        ]
        self._process.send_signal(signal.SIGCONT)
        self._to_runtime.put(Response(200, payload, headers))
        self.served += 1
        result = self._hear(timeout)
        if result is None:
            raise FunctionError("asked for an event without answering the last")
        return result

    def kill(self) -> None:
        self._process.kill()

    def peak_memory_mb(self) -> int:
        try:
            status = Path(f"/proc/{self._process.pid}/status").read_text()
        except OSError:
            return 0
        peak = re.search(r"VmHWM:\s+(\d+)", status)
        return int(peak[1]) // 1024 if peak else 0

    def _hear(self, seconds: float) -> bytes | None:
        try:
            message = self._from_runtime.get(timeout=seconds * self._config.slowness)
        except queue.Empty:
            raise FunctionError(f"timed out after {seconds} s") from None
        if isinstance(message, FunctionError):
            raise message
        return message

    def _runtime_api(self, request: Request) -> Response:
        step = request.path.rpartition("/")[2]
        if step == "next":
            # A quick binary asks before `Popen` has returned.
            self._started.wait()
            self._process.send_signal(signal.SIGSTOP)
            self._from_runtime.put(None)
            return self._to_runtime.get()
        streams = request.header("lambda-runtime-function-response-mode") == "streaming"
        if step != "response":
            self._from_runtime.put(FunctionError(f"reported {request.body.decode()}"))
        elif len(request.body) > (MAX_STREAM_BYTES if streams else MAX_RESULT_BYTES):
            self._from_runtime.put(FunctionError(f"answered with {len(request.body)} bytes"))
            return Response(413)
        else:
            if streams:
                time.sleep(max(0, len(request.body) - STREAM_BURST_BYTES) / STREAM_BYTES_PER_SECOND)
            self._from_runtime.put(request.body)
        return Response(202)

    def _await_exit(self) -> None:
        status = self._process.wait()
        self._from_runtime.put(FunctionError(f"exited with status {status}"))
        self._to_runtime.put(Response(410))
        self._api.stop()
