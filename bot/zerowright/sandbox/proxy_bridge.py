"""The sandbox's side of the proxy and the services: what to mount, set and start to reach them."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from zerowright.sandbox import relay
from zerowright.sandbox.base import Mount, SandboxSpec
from zerowright.sandbox.network_policy import NetworkPolicy, is_loopback

PYTHON = (Path(sys.base_prefix) / "bin" / "python{}.{}".format(*sys.version_info)).resolve()

_RELAY = Path("/run/zero/relay.py")
_PORT = 61128  # Above the ports that the kernel hands out, and not a well-known one.
_OWN_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


@dataclass(frozen=True)
class ProxyBridge:
    """What a sandbox needs in order to start the relay before its command."""

    mounts: list[Mount]
    env: dict[str, str]
    launcher: list[str]
    """The arguments that go before the command."""


def save_loopback_hosts(socket: Path, policy: NetworkPolicy) -> None:
    """Writes the policy's loopback hosts beside the socket, since a spec has only the socket's path."""
    entries = [(host, port) for host, port in policy.entries if is_loopback(host) and "*" not in host]
    socket.with_suffix(".json").write_text(json.dumps(entries))


def bridge_for(spec: SandboxSpec, python: str = str(PYTHON)) -> ProxyBridge:
    """`python` runs the relay in the sandbox. A spec with no proxy and no services gets an empty bridge."""
    sockets = dict(spec.services)
    routes: dict[str, str] = {}
    env: dict[str, str] = {}
    if spec.proxy:
        sockets[_PORT] = spec.proxy
        forwards, proxied = _read_loopback_hosts(spec.proxy)
        routes = {address: f"{_socket(_PORT)}={authority}" for address, authority in forwards.items()}
        if spec.services:
            proxied.discard("127.0.0.1")
        url = f"http://127.0.0.1:{_PORT}"
        direct = ",".join(host for host in _OWN_LOOPBACK if host not in proxied)
        env = {"http_proxy": url, "https_proxy": url, "no_proxy": direct}
    if not sockets:
        return ProxyBridge([], {}, [])
    routes |= {f"127.0.0.1:{port}": str(_socket(port)) for port in sockets}
    return ProxyBridge(
        mounts=[Mount(Path(relay.__file__), _RELAY), *(Mount(sockets[at], _socket(at)) for at in sockets)],
        env=env | {name.upper(): value for name, value in env.items()},
        launcher=[python, "-IS", str(_RELAY), *map("=".join, routes.items()), "--"],
    )


def _socket(port: int) -> Path:
    return _RELAY.with_name(f"{port}.sock")


def _read_loopback_hosts(proxy: Path) -> tuple[dict[str, str], set[str]]:
    """The loopback addresses to forward to the host, and the names that must go through the proxy instead."""
    saved = proxy.with_suffix(".json")
    forwards, proxied = {}, set()
    for host, port in json.loads(saved.read_text()) if saved.exists() else ():
        # Forwarding one port leaves the rest of the loopback to the sandbox's own servers.
        if port and port >= 1024 and ":" not in host:
            address = "127.0.0.1" if host.endswith("localhost") else host
            forwards[f"{address}:{port}"] = f"{host}:{port}"
        else:
            proxied.add(host)
    return forwards, proxied
