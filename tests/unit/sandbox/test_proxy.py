"""The address checks are tested as pure functions. Connections go only to these tests' own servers."""

import base64
import socket
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import IPv6Address
from threading import Thread

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zerowright.core.errors import ConfigError
from zerowright.sandbox.network_policy import NetworkPolicy, is_private, join_authority, split_authority
from zerowright.sandbox.proxy import Proxy, _Request
from zerowright.sandbox.relay import tunnel

LOOPBACK = NetworkPolicy(listed=frozenset({"127.0.0.1"}))
# The resolver reads this as 127.0.0.1 without DNS, yet it is not spelled like a loopback address.
ALIAS = "127.1"


class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.requestline, dict(self.headers)))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))

    do_POST = do_CONNECT = do_GET


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        server.seen, server.authority = [], f"127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@contextmanager
def connected(proxy):
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(10)
        client.connect(str(proxy.socket))
        yield client


def ask(proxy, request):
    reply = b""
    with connected(proxy) as client, suppress(ConnectionResetError):
        client.sendall(request.encode())
        while chunk := client.recv(1 << 16):
            reply += chunk
    return reply.decode()


@pytest.mark.parametrize(
    "address",
    [
        *("10.1.2.3", "172.31.255.255", "192.168.0.1", "100.64.0.1", "127.9.9.9", "169.254.1.1", "0.0.0.0"),
        *("224.0.0.1", "::", "::1", "fe80::1%eth0", "fd12::1", "ff02::1", "64:ff9b:1::1"),
    ],
)
def test_a_private_address_needs_the_operators_entry(address):
    addresses = ["203.0.113.7", address]
    assert not NetworkPolicy(public=True).allows_addresses("mirror.test", 443, addresses)
    assert NetworkPolicy(listed=frozenset({"mirror.test"})).allows_addresses("mirror.test", 443, addresses)


@pytest.mark.parametrize("address", ["203.0.113.7", "198.18.0.1", "172.32.0.1", "100.128.0.1", "2001:db8::1"])
def test_documentation_and_benchmark_ranges_count_as_public(address):
    assert not is_private(address)


@given(st.ip_addresses(v=4))
def test_an_ipv4_address_is_classified_alike_in_every_ipv6_form(ip):
    forms = [f"::ffff:{ip}", f"64:ff9b::{ip}", str(IPv6Address(0x2002 << 112 | int(ip) << 80))]
    assert {is_private(form) for form in forms} == {is_private(str(ip))}


@pytest.mark.parametrize(
    ("host", "port", "allowed"),
    [
        *(("used.test", 443, True), ("sub.used.test", 443, False), ("mirror.test", 8443, True)),
        *(("mirror.test", 443, False), ("a.b.corp.test", 80, True), ("corp.test", 80, False)),
        *(("notcorp.test", 80, False), ("fd12::1", 80, True)),
    ],
)
def test_names_match_exactly_by_port_or_by_suffix(host, port, allowed):
    listed = frozenset({" Mirror.Test.:8443", "*.corp.test", "fd12::1"})
    assert NetworkPolicy(hosts=frozenset({"Used.test"}), listed=listed).allows_name(host, port) is allowed


@given(st.text("aZ1.:[]@/ \n*#%", max_size=12))
def test_an_authority_is_refused_or_survives_a_round_trip(text):
    try:
        host, _ = split_authority(text)
    except ValueError:
        return
    assert split_authority(join_authority(host, 80)) == (host, 80)
    assert set(host) <= set("az1.:")


@pytest.mark.parametrize("entry", ["https://mirror.test/simple", "*", "", "mirror.test:port"])
def test_a_malformed_entry_names_the_setting(entry):
    with (
        pytest.raises(ConfigError, match=r"sandbox\.hosts"),
        Proxy(NetworkPolicy(listed=frozenset({entry})), {}),
    ):
        pass


def test_plain_http_is_forwarded_one_request_at_a_time(server):
    headers = "Host: other.test\r\nProxy-Authorization: x\r\nContent-Length: 4"
    request = f"POST http://{server.authority}/a?b=c HTTP/1.1\r\n{headers}\r\n\r\nbody"
    with Proxy(LOOPBACK, {}) as proxy:
        reply = ask(proxy, request * 2)
    assert reply == "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 4\r\n\r\nbody"
    sent = {"Host": server.authority, "Connection": "close", "Content-Length": "4"}
    assert server.seen == [("POST /a?b=c HTTP/1.1", sent)]
    assert (proxy.used, proxy.refused) == ({"127.0.0.1"}, set())


def test_a_tunnel_carries_bytes_until_the_proxy_closes(server):
    with Proxy(LOOPBACK, {}) as proxy, connected(proxy) as client:
        assert tunnel(client, server.authority)
        client.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert client.recv(1024).startswith(b"HTTP/1.1 200")
        outliving = client.dup()
    with outliving:
        assert outliving.recv(1024) == b""
    assert not proxy.socket.parent.exists()


@pytest.mark.parametrize("host", ["LocalHost", "127.0.0.1", ALIAS])
@pytest.mark.parametrize(
    "policy",
    [NetworkPolicy(), NetworkPolicy(public=True), NetworkPolicy(hosts=frozenset({ALIAS, "localhost"}))],
)
@pytest.mark.parametrize("line", ["CONNECT {}", "GET http://{}/"])
def test_a_refusal_names_the_host_and_the_setting(server, host, policy, line):
    with Proxy(policy, {}) as proxy:
        reply = ask(proxy, line.format(f"{host}:{server.server_port}") + " HTTP/1.1\r\n\r\n")
    assert reply.startswith("HTTP/1.1 403")
    assert host.lower() in reply
    assert "sandbox.hosts" in reply
    assert (proxy.used, proxy.refused, server.seen) == (set(), {host.lower()}, [])


@pytest.mark.parametrize(
    ("head", "status"),
    [
        ("nonsense", 400),
        ("GET /relative HTTP/1.1", 400),
        ("GET ftp://{}/ HTTP/1.1", 400),
        ("CONNECT user@{} HTTP/1.1", 400),
        ("POST http://{}/ HTTP/1.1\r\nContent-Length: -1", 400),
        ("GET http://{}/ HTTP/1.1" + "\r\nA: b" * 200, 400),
        ("POST http://{}/ HTTP/1.1\r\nTransfer-Encoding: chunked", 411),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_malformed_request_is_answered_and_goes_nowhere(server, head, status):
    with Proxy(LOOPBACK, {}) as proxy:
        assert ask(proxy, head.format(server.authority) + "\r\n\r\n").startswith(f"HTTP/1.1 {status}")
    assert server.seen == []


def test_a_server_that_is_down_is_a_bad_gateway():
    with socket.socket() as silent, Proxy(LOOPBACK, {}) as proxy:
        silent.bind(("127.0.0.1", 0))
        assert "502" in ask(proxy, f"CONNECT 127.0.0.1:{silent.getsockname()[1]} HTTP/1.1\r\n\r\n")


def test_an_upstream_proxy_and_its_exceptions_are_honoured(server):
    url, target = f"http://bot:p%40ss@{server.authority}", f"{ALIAS}:{server.server_port}"
    policy, get = NetworkPolicy(listed=frozenset({ALIAS})), f"GET http://{target}/ HTTP/1.1\r\n\r\n"
    with Proxy(policy, {"HTTP_PROXY": url, "https_proxy": url}) as proxy, connected(proxy) as client:
        ask(proxy, get)
        assert tunnel(client, target)
    with Proxy(policy, {"HTTP_PROXY": url, "NO_PROXY": f"corp.test, {ALIAS}"}) as proxy:
        ask(proxy, get)
    login = "Basic " + base64.b64encode(b"bot:p@ss").decode()
    assert [(line, headers.get("Proxy-Authorization")) for line, headers in server.seen] == [
        (f"GET http://{target}/ HTTP/1.1", login),
        (f"CONNECT {target} HTTP/1.1", login),
        ("GET / HTTP/1.1", None),
    ]


def test_an_upstream_of_another_kind_names_the_variable():
    with pytest.raises(ConfigError, match="HTTPS_PROXY"):
        Proxy(NetworkPolicy(), {"HTTPS_PROXY": "socks5://proxy.test"})


@pytest.mark.parametrize(
    ("host", "direct"),
    [("192.0.2.7", True), ("2001:db8::7", True), ("a.corp.test", True), ("198.51.100.7", False)],
)
def test_no_proxy_takes_ranges_as_well_as_names(host, direct):
    environ = {"HTTPS_PROXY": "proxy.test:3128", "NO_PROXY": "corp.test, 192.0.2.0/24, 2001:db8::/32"}
    request = _Request("CONNECT", host, 443, join_authority(host, 443), "/", "", 0)
    assert (Proxy(NetworkPolicy(), environ)._upstream_for(request) is None) == direct
