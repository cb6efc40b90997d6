"""A loopback HTTP agent, scripted by a callback.

`agent_server(lambda call: call.json["input"].upper())` starts one. The callback returns text, a
value to send as JSON, a `Response`, or `DROP`. It runs in the connection's own thread.
"""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

DROP = object()
"""Close the connection without answering."""


@dataclass
class Call:
    """`connection` is the client's port, which tells one connection from another."""

    method: str
    path: str
    headers: Message
    body: bytes
    connection: int

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    """`then_close` closes the connection afterwards, without saying so in a header."""

    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    then_close: bool = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = Call(self.command, self.path, self.headers, body, self.client_address[1])
        self.server.requests.append(call)
        answer = self.server.script(call)
        if answer is DROP:
            self.close_connection = True
        else:
            self._send(answer if isinstance(answer, Response) else Response(answer))

    def do_GET(self):
        self.do_POST()

    def _send(self, response):
        content, kind = response.body, "text/plain; charset=utf-8"
        if not isinstance(content, str | bytes):
            content, kind = json.dumps(content), "application/json"
        if isinstance(content, str):
            content = content.encode("utf-8")
        self.send_response(response.status)
        headers = {"Content-Type": kind, "Content-Length": len(content), **response.headers}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)
        self.close_connection |= response.then_close

    def handle(self):
        self.server.connections.add(self.connection)
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


class AgentServer(ThreadingHTTPServer):
    """`requests` holds every `Call`. `script` may be replaced, and may wait on `stopping`."""

    request_queue_size = 512

    def __init__(self, script=lambda call: call.json["input"]):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests = []
        self.connections = set()
        self.stopping = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/run"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close_connections(self):
        while self.connections:
            with suppress(OSError):
                self.connections.pop().shutdown(socket.SHUT_RDWR)

    def stop(self):
        self.stopping.set()
        self.shutdown()
        self.close_connections()
        self.server_close()


@pytest.fixture
def agent_server():
    """Starts an `AgentServer` for each script that it is given. With none, the agent echoes."""
    servers = []

    def start(*script):
        servers.append(AgentServer(*script))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
