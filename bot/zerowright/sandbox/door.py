"""The sandbox's side of the egress proxy: what to mount, set and start so that programs find it."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from zerowright.sandbox import relay
from zerowright.sandbox.base import Mount
from zerowright.sandbox.reach import Reach, is_loopback

PYTHON = (Path(sys.base_prefix) / "bin" / "python{}.{}".format(*sys.version_info)).resolve()

_SOCKET = Path("/run/zero/proxy.sock")
_RELAY = Path("/run/zero/relay.py")
_PORT = 61128  # Above the ports that the kernel hands out, and no project's favourite.
_OWN_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


@dataclass(frozen=True)
class Door:
    mounts: list[Mount]
    env: dict[str, str]
    launcher: list[str]
    """Goes before the command, and needs `PYTHON` in the sandbox."""


def announce(socket: Path, rule: Reach) -> None:
    """Note beside the socket which loopback entries mean the host: a room carries only the socket's path."""
    entries = [(host, port) for host, port in rule.entries if is_loopback(host) and "*" not in host]
    socket.with_suffix(".json").write_text(json.dumps(entries))


def door_to(socket: Path) -> Door:
    note = socket.with_suffix(".json")
    forwards: dict[tuple[str, int], str] = {}
    proxied = set()
    for host, port in json.loads(note.read_text()) if note.exists() else ():
        # Forwarding one port leaves the rest of the loopback to the sandbox's own servers.
        if port and port >= 1024 and ":" not in host:
            address = "127.0.0.1" if host.endswith("localhost") else host
            forwards[address, port] = f"{address}={host}:{port}"
        else:
            proxied.add(host)

    url = f"http://127.0.0.1:{_PORT}"
    direct = ",".join(host for host in _OWN_LOOPBACK if host not in proxied)
    env = {"http_proxy": url, "https_proxy": url, "no_proxy": direct}
    return Door(
        mounts=[Mount(socket, _SOCKET), Mount(Path(relay.__file__), _RELAY)],
        env=env | {name.upper(): value for name, value in env.items()},
        launcher=[str(PYTHON), "-IS", str(_RELAY), str(_SOCKET), str(_PORT), *forwards.values(), "--"],
    )
