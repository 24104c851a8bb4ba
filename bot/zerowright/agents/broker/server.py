"""The broker's server: a unix socket that takes an agent's inference requests while its node runs."""

import json
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import structlog

from zerowright.agents.base import A, Assignment
from zerowright.agents.broker.protocols import provider_request
from zerowright.agents.broker.upstream import ProviderReply, ReplyInterrupted, Upstream
from zerowright.agents.endpoints import BROKER_PORT, Endpoint
from zerowright.core.errors import AgentFault
from zerowright.sandbox.relay import hang_up

MAX_REQUEST_BYTES = 32_000_000
MAX_CONNECTIONS = 32
IDLE_SECONDS = 120

log = structlog.get_logger()


@contextmanager
def brokered(assignment: Assignment[A], endpoint: Endpoint) -> Iterator[tuple[Assignment[A], Upstream]]:
    """Runs a broker, and yields the assignment with the broker's socket added to its sandbox.

    If the agent fails after a failed request, the request's fault is raised, since it names the cause.
    """
    upstream = Upstream(endpoint, assignment)
    try:
        with TemporaryDirectory(prefix="zero-") as folder, ExitStack() as stack:
            path = Path(folder, "broker.sock")
            server = stack.enter_context(_Server(path, upstream))
            Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            stack.callback(server.stop)
            spec = replace(assignment.spec, services={**assignment.spec.services, BROKER_PORT: path})
            yield replace(assignment, spec=spec), upstream
    except AgentFault as fault:
        last_fault = None if fault.kind == "timeout" else upstream.last_fault
        raise upstream.fatal_fault or last_fault or fault from None


class _Server(ThreadingUnixStreamServer):
    """Closing it waits for its threads, so every request is charged before the node ends."""

    request_queue_size = MAX_CONNECTIONS

    def __init__(self, path: Path, upstream: Upstream) -> None:
        super().__init__(str(path), _Handler)
        self.upstream = upstream
        self._connections: set[socket.socket] = set()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self._connections.add(request)
        return len(self._connections) <= MAX_CONNECTIONS

    def shutdown_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Logs a handler's exception. The base class would print it, unredacted."""
        log.exception("the broker could not serve a request")

    def stop(self) -> None:
        self.shutdown()
        self.upstream.interrupt()
        for connection in list(self._connections):
            hang_up(connection)


class _Handler(BaseHTTPRequestHandler):
    """Serves one POST. The base class answers any other method with 501."""

    server: _Server
    protocol_version = "HTTP/1.1"
    timeout = IDLE_SECONDS

    def handle(self) -> None:
        with suppress(OSError, ReplyInterrupted):
            self.handle_one_request()

    def do_POST(self) -> None:
        upstream = self.server.upstream
        try:
            if not (call := provider_request(upstream.endpoint, self.path, self._body())):
                self._refuse(404, f"Only inference requests of {upstream.endpoint.vendor.api} are served.")
                return
            with upstream.forward(call, dict(self.headers.items())) as reply:
                self._send(reply)
        except (AgentFault, ValueError) as error:
            # 400 is the only status that no CLI retries.
            self._refuse(400, str(error))

    def log_message(self, format: str, *args: Any) -> None:
        """Writes no access log: the node's log has what matters."""

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self._read(int(self.headers.get("Content-Length", 0)), MAX_REQUEST_BYTES)
        body = bytearray()
        while size := int(self.rfile.readline(100), 16):
            body += self._read(size, MAX_REQUEST_BYTES - len(body))
            self.rfile.readline(2)
        self.rfile.readline(2)
        return bytes(body)

    def _read(self, size: int, limit: int) -> bytes:
        if not 0 <= size <= limit:
            raise ValueError(f"A request may hold {MAX_REQUEST_BYTES // 1_000_000} MB at most.")
        return self.rfile.read(size)

    def _refuse(self, status: int, message: str) -> None:
        error = {"type": "invalid_request_error", "code": status, "message": message}
        body = json.dumps({"type": "error", "error": error}).encode()
        self._send(ProviderReply(status, "application/json", iter([body])))

    def _send(self, reply: ProviderReply) -> None:
        """Reads the reply to its end even when the agent has gone, since the end has the token counts."""
        with suppress(OSError):
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.content_type)
            self.send_header("Transfer-Encoding", "chunked")
            self.send_header("Connection", "close")
            self.end_headers()
        for chunk in filter(None, reply.body):
            try:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            except OSError:
                hang_up(self.connection)
        self.wfile.write(b"0\r\n\r\n")
