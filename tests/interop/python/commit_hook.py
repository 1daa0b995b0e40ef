"""A proxy in front of the catalog, which puts a case's action just before an engine's commit."""

import copy
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from rig.stack import Stack


class CommitHook(ThreadingHTTPServer):
    def __init__(self, stack: Stack) -> None:
        super().__init__(("127.0.0.1", 0), Forwarder)
        self.catalog = urlsplit(stack.url).netloc
        #: Engines that connect to this stack go through the proxy.
        self.stack = copy.copy(stack)
        self.stack.url = f"http://127.0.0.1:{self.server_port}"
        self.waiting: list[tuple[Callable[[], object], Future]] = []

    def before_next_commit(self, action: Callable[[], object]) -> Future:
        """The commit is held until `action` returns."""
        outcome = Future()
        self.waiting = [(action, outcome)]
        return outcome

    def act(self) -> None:
        while self.waiting:
            action, outcome = self.waiting.pop()
            try:
                outcome.set_result(action())
            except Exception as error:
                outcome.set_exception(error)


class Forwarder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def forward(self) -> None:
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if b'"add-snapshot"' in request:
            self.server.act()
        with closing(HTTPConnection(self.server.catalog)) as catalog:
            catalog.request(self.command, self.path, request, dict(self.headers))
            reply = catalog.getresponse()
            body = reply.read()
        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            if name.lower() not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_DELETE = forward


@contextmanager
def commit_hook(stack: Stack) -> Iterator[CommitHook]:
    with CommitHook(stack) as hook:
        threading.Thread(target=hook.serve_forever, daemon=True).start()
        yield hook
        hook.shutdown()
