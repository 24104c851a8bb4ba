"""A sandbox's only route to the network: an HTTP proxy on a unix socket, which enforces a `NetworkPolicy`."""

import base64
import shutil
import socket
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException, parse_headers
from pathlib import Path
from threading import Lock, Semaphore, Thread
from typing import Self
from urllib.parse import unquote, urlsplit

from zerowright.core import proxies
from zerowright.core.errors import ConfigError
from zerowright.sandbox.network_policy import NetworkPolicy, is_loopback, join_authority, split_authority
from zerowright.sandbox.proxy_bridge import save_loopback_hosts
from zerowright.sandbox.relay import copy, hang_up, splice, tunnel

_MAX_CONNECTIONS = 256  # At once. Further ones wait.
_MAX_REFUSALS = 1000
_TIMEOUT_SECONDS = 30
_MAX_LINE = 1 << 16
_DROPPED_HEADERS = {"connection", "expect", "host", "keep-alive", "proxy-authorization", "proxy-connection"}


class _Denied(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        body = f"Zerowright's sandbox proxy: {reason}\n".encode()
        head = f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Type: text/plain; charset=utf-8\r\n"
        self.reply = f"{head}Content-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body


@dataclass(frozen=True)
class _Request:
    method: str
    host: str
    port: int
    authority: str
    path: str
    headers: str
    length: int


@dataclass(frozen=True)
class _UpstreamProxy:
    address: tuple[str, int]
    headers: str


class Proxy:
    """Serves CONNECT and plain HTTP for the length of a `with` block, and records the hosts asked for."""

    def __init__(self, policy: NetworkPolicy, environ: Mapping[str, str]) -> None:
        self.used: set[str] = set()
        self.refused: set[str] = set()
        self._policy = policy
        self._upstreams = {scheme: _read_proxy(environ, f"{scheme}_proxy") for scheme in ("http", "https")}
        self._no_proxy = proxies.proxy_variable(environ, "no_proxy")
        self._slots = Semaphore(_MAX_CONNECTIONS)
        self._lock = Lock()
        self._open: set[socket.socket] = set()
        self._closed = False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # Not under TMPDIR, which may be longer than the 107 bytes of a socket's path.
            folder = tempfile.mkdtemp(prefix="zero-", dir="/tmp")
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            self.socket = Path(folder, "proxy.sock")
            save_loopback_hosts(self.socket, self._policy)
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind(str(self.socket))
            listener.listen(socket.SOMAXCONN)
            self._open.add(listener)
            acceptor = Thread(target=self._accept, args=[listener], name="egress", daemon=True)
            acceptor.start()
            stack.callback(acceptor.join)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            for connection in self._open:
                hang_up(connection)
        # Shutting a listener down wakes its `accept` only on Linux, so connect to it too.
        with suppress(OSError), socket.socket(socket.AF_UNIX) as waker:
            waker.settimeout(1)
            waker.connect(str(self.socket))
        self._slots.release()
        self._cleanup.close()

    def _accept(self, listener: "socket.socket") -> None:
        while self._slots.acquire() and not self._closed:
            try:
                client, _ = listener.accept()
            except OSError:  # Out of file descriptors, or closed.
                self._slots.release()
                time.sleep(0 if self._closed else 0.1)
            else:
                Thread(target=self._serve, args=[client], name="egress", daemon=True).start()

    @contextmanager
    def _tracked(self, connection: "socket.socket") -> Iterator["socket.socket"]:
        with connection:
            with self._lock:
                if self._closed:
                    raise ConnectionAbortedError
                self._open.add(connection)
            try:
                yield connection
            finally:
                with self._lock:
                    self._open.remove(connection)

    def _serve(self, client: "socket.socket") -> None:
        try:
            with suppress(OSError), self._tracked(client):
                try:
                    self._forward(client, _read_request(client))
                except _Denied as denial:
                    client.sendall(denial.reply)
        finally:
            self._slots.release()

    def _forward(self, client: "socket.socket", request: _Request) -> None:
        upstream = self._upstream_for(request)
        authority = join_authority(request.host, request.port)
        try:
            addresses = self._allowed_addresses(request.host, request.port, has_upstream=upstream is not None)
            server = _connect([upstream.address] if upstream else [(ip, request.port) for ip in addresses])
        except OSError as error:
            route = " through the upstream proxy" if upstream else ""
            raise _Denied(HTTPStatus.BAD_GATEWAY, f"cannot reach {authority}{route}: {error}") from None
        with self._tracked(server):
            if request.method != "CONNECT":
                _forward_http(client, server, request, upstream)
            elif upstream and not tunnel(server, authority, upstream.headers):
                raise _Denied(HTTPStatus.BAD_GATEWAY, f"the upstream proxy refused {authority}.")
            else:
                client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
                splice(client, server)

    def _upstream_for(self, request: _Request) -> _UpstreamProxy | None:
        if is_loopback(request.host) or proxies.is_exempt(request.host, request.port, self._no_proxy):
            return None
        return self._upstreams["https" if request.method == "CONNECT" else "http"]

    def _allowed_addresses(self, host: str, port: int, *, has_upstream: bool) -> list[str]:
        """Resolves `host` and applies the policy. Connect to these: a second lookup could give others."""
        if not self._policy.allows_name(host, port):
            raise self._refusal(host, f"{host} is not among the hosts that this step may reach")
        try:
            addresses = [str(info[4][0]) for info in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
        except socket.gaierror:
            if not has_upstream:  # Behind a company's proxy, often only that proxy has DNS.
                raise
            addresses = []
        if not self._policy.allows_addresses(host, port, addresses):
            raise self._refusal(host, f"{host} has a private address")
        self.used.add(host)
        return addresses

    def _refusal(self, host: str, reason: str) -> _Denied:
        if len(self.refused) < _MAX_REFUSALS:
            self.refused.add(host)
        fix = "The operator can list it under `sandbox.hosts` or `check_hosts`."
        return _Denied(HTTPStatus.FORBIDDEN, f"{reason}. {fix}")


def _read_request(client: socket.socket) -> _Request:
    client.settimeout(_TIMEOUT_SECONDS)
    try:
        with client.makefile("rb", buffering=0) as stream:  # A buffer would swallow what follows the head.
            method, target, _ = stream.readline(_MAX_LINE).decode("latin-1").split()
            headers = parse_headers(stream)
        url = urlsplit(f"http://{target}" if method == "CONNECT" else target)
        host, port = split_authority(url.netloc)
        (length,) = headers.get_all("Content-Length", ["0"])
        if url.scheme != "http" or not method.isalpha() or not length.strip().isdecimal():
            raise ValueError(target)
    except (ValueError, HTTPException):
        raise _Denied(HTTPStatus.BAD_REQUEST, "send CONNECT HOST:PORT, or a whole http:// URL.") from None
    if "Transfer-Encoding" in headers:
        raise _Denied(HTTPStatus.LENGTH_REQUIRED, "send the body with a Content-Length, or use https.")
    client.settimeout(None)
    forwarded = [(name, value) for name, value in headers.items() if name.lower() not in _DROPPED_HEADERS]
    return _Request(
        method=method,
        host=host,
        port=port or (443 if method == "CONNECT" else 80),
        authority=url.netloc,
        path=(url.path or "/") + (f"?{url.query}" if url.query else ""),
        headers="".join(f"{name}: {' '.join(value.splitlines())}\r\n" for name, value in forwarded),
        length=int(length),
    )


def _forward_http(
    client: socket.socket, server: socket.socket, request: _Request, via: _UpstreamProxy | None
) -> None:
    """Forwards one request and no more: the next on this connection might name another host."""
    target = f"http://{request.authority}{request.path}" if via else request.path
    head = f"{request.method} {target} HTTP/1.1\r\nHost: {request.authority}\r\nConnection: close\r\n"
    server.sendall(f"{head}{via.headers if via else ''}{request.headers}\r\n".encode("latin-1"))
    unsent = request.length
    while unsent and (chunk := client.recv(min(unsent, _MAX_LINE))):
        server.sendall(chunk)
        unsent -= len(chunk)
    with server.makefile("rb", buffering=0) as reply:
        if status := reply.readline(_MAX_LINE):
            client.sendall(status + b"Connection: close\r\n")
    copy(server, client)


def _connect(addresses: list[tuple[str, int]]) -> socket.socket:
    failure = OSError("no address")
    for address in addresses:
        try:
            server = socket.create_connection(address, _TIMEOUT_SECONDS)
        except OSError as error:
            failure = error
        else:
            server.settimeout(None)
            return server
    raise failure


def _read_proxy(environ: Mapping[str, str], name: str) -> _UpstreamProxy | None:
    if not (value := proxies.proxy_variable(environ, name)):
        return None
    try:
        url = urlsplit(value if "://" in value else f"http://{value}")
        if url.scheme != "http" or not url.hostname:
            raise ValueError(name)
        address = (url.hostname, url.port or 80)
    except ValueError:
        raise ConfigError(f"Set {name.upper()} to http://[USER:PASSWORD@]HOST:PORT, or unset it.") from None
    login = base64.b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
    return _UpstreamProxy(address, f"Proxy-Authorization: Basic {login}\r\n" if url.username else "")
