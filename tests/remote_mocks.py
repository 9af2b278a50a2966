"""A model server and a proxy on loopback, for the tests of endpoints."""

import json
import os
import select
import socket
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from conftest import count_model, review_rows

from feint.models.endpoint_settings import READING
from feint.models.endpoints import open_endpoint

KEY = "sk-test-0123456789"
ROWS = review_rows()[:12]


class ModelHandler(BaseHTTPRequestHandler):
    """Replies with `server.respond(body)`: a status, a JSON value or raw bytes, and any headers."""

    def do_POST(self):
        server = self.server
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        body = json.loads(raw)
        with server.lock:
            server.raw_bodies.append(raw)
            server.bodies.append(body)
            server.headers.append(self.headers)
            server.targets.append(self.path)
            server.busy += 1
            server.busiest = max(server.busiest, server.busy)
        status, reply, *headers = server.respond(body)
        with server.lock:
            server.busy -= 1
        content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        for header in (*headers, ("Content-Length", str(len(content)))):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    def do_CONNECT(self):
        """Act as a proxy, but only to this machine."""
        self.server.targets.append(self.path)
        self.server.headers.append(self.headers)
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as upstream:
            self.send_response(200)
            self.end_headers()
            other_end = {self.connection: upstream, upstream: self.connection}
            while True:
                source = select.select(list(other_end), [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                other_end[source].sendall(data)

    def log_message(self, *arguments):
        pass


class MockServer(ThreadingHTTPServer):
    """Serves `count_model` until a test replaces `respond`, and keeps what it was sent."""

    def __init__(self, folder, tls):
        super().__init__(("127.0.0.1", 0), ModelHandler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/"
        self.file = folder / "model.toml"
        self.lock = threading.Lock()
        self.raw_bodies = []
        self.bodies = []
        self.headers = []
        self.targets = []
        self.waits = []
        self.busy = self.busiest = 0
        self.respond = scores

    def described(self, tables="", **settings):
        """An endpoint file for this server. `tables` is TOML that follows the settings."""
        lines = [f"{name} = {json.dumps(value)}\n" for name, value in {"url": self.url, **settings}.items()]
        self.file.write_text("".join(lines) + tables, encoding="utf-8")
        return self.file

    def function(self, tables="", labels=("ham", "spam"), fields=READING, **settings):
        """The batch function that such a file describes."""
        return open_endpoint(self.described(tables, **settings), labels, fields)

    def handle_error(self, request, client_address):
        """A client that timed out has hung up, which is no fault of the server."""


@contextmanager
def serving(folder, monkeypatch, tls=None):
    """A running server that no proxy of this machine stands before. Waits are recorded, not slept."""
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(variable)
    # With no proxy variable at all, Python would fall back on the settings of macOS or Windows.
    monkeypatch.setenv("NO_PROXY", "unused.invalid")
    with MockServer(folder, tls) as server:
        monkeypatch.setattr(time, "sleep", server.waits.append)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def scores(body):
    return 200, {"scores": count_model(body["inputs"])}


def chat(content, finish_reason="stop", **message):
    return 200, {"choices": [{"message": {"content": content, **message}, "finish_reason": finish_reason}]}


def user_text(body):
    return body["messages"][-1]["content"]
