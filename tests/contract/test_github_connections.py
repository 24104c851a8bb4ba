"""Requests to GitHub share connections and nothing else. The fake closes each one, so it cannot show this."""

import json
import multiprocessing
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Barrier, Event, Thread

import pytest
from test_broker import certificate  # noqa: F401

from zerowright.core.errors import RetryLater
from zerowright.github.api import Api
from zerowright.github.connections import MAX_IDLE

BURST = MAX_IDLE + 5


class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        self.server.accepted.append(self.connection)
        with suppress(OSError):
            super().handle()

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.paths.append(self.path)
        if self.path == "/hang-up":
            self.close_connection = True
            return
        if self.path == "/late":
            self.server.gave_up.wait(30)
        if self.path.startswith("/burst"):
            self.server.burst.wait(30)
        body = json.dumps([self.path, self.headers["Authorization"], self.headers["Cookie"]])
        head = f"HTTP/1.1 200 OK\r\nSet-Cookie: a=b\r\nContent-Length: {len(body)}\r\n\r\n"
        self.wfile.write((head + body).encode())

    do_POST = do_PUT = do_GET


class Server(ThreadingHTTPServer):
    request_queue_size = BURST

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Echo)
        self.accepted, self.paths, self.burst, self.gave_up = [], [], Barrier(BURST), Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def api(self, token="t"):
        return Api(self.url, lambda _: token)

    def still_open(self):
        return [each for each in self.accepted if each.fileno() != -1]

    def hang_up(self):
        for each in self.still_open():
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)


@contextmanager
def keeping_alive(tls=None):
    with Server() as server:
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            server.socket = context.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http", "https")
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
            server.hang_up()


def test_one_connection_serves_every_token_and_carries_no_cookie(certificate, monkeypatch):  # noqa: F811
    with keeping_alive(certificate) as server:
        with pytest.raises(RetryLater, match="CERTIFICATE_VERIFY_FAILED"):
            server.api().get("/")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", certificate[0])
        assert server.api("one").get("/a") == ["/a", "Bearer one", None]
        assert server.api("two").send("POST", "/b") == ["/b", "Bearer two", None]
        assert server.api("").get("/c") == ["/c", None, None]
        assert len(server.accepted) == 1


def test_threads_get_their_own_replies_and_leave_few_connections_open():
    def ask(number):
        path = f"/burst/{number}"
        assert server.api(f"t{number}").get(path) == [path, f"Bearer t{number}", None]

    with keeping_alive() as server, ThreadPoolExecutor(BURST) as threads:
        list(threads.map(ask, range(BURST * 4)))
        deadline = time.monotonic() + 30
        while len(server.still_open()) > MAX_IDLE and time.monotonic() < deadline:
            time.sleep(0.01)
        assert len(server.still_open()) == MAX_IDLE


@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_a_write_is_sent_once_whenever_the_server_closes_the_connection(method):
    with keeping_alive() as server:
        server.api().get("/")
        server.hang_up()
        server.api().send(method, "/write")
        with pytest.raises(RetryLater, match="did not answer"):
            server.api().send(method, "/hang-up")
        assert (server.paths, len(server.accepted)) == (["/", "/write", "/hang-up"], 2)


def test_a_late_reply_does_not_answer_the_next_request():
    with keeping_alive() as server:
        with pytest.raises(RetryLater, match="timed out"):
            server.api().with_timeout(0.05).get("/late")
        server.gave_up.set()
        assert server.api().get("/next")[0] == "/next"


def test_a_forked_process_opens_its_own_connection():
    with keeping_alive() as server:
        server.api().get("/parent")
        child = multiprocessing.get_context("fork").Process(target=server.api().get, args=["/child"])
        child.start()
        child.join()
        server.api().get("/parent")
        assert (server.paths, len(server.accepted)) == (["/parent", "/child", "/parent"], 2)


def test_the_proxy_variables_apply_and_netrc_does_not(monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login operator password unused")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with keeping_alive() as server, keeping_alive() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "other.test")
        assert [server.api().get("/a") for _ in range(2)] == [[f"{server.url}/a", "Bearer t", None]] * 2
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert server.api().get("/b")[0] == "/b"
        assert (len(proxy.accepted), len(server.accepted)) == (1, 1)
