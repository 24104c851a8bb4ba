"""Reads the HTTP proxy variables, in the same way for our own requests and for a sandbox's."""

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network


def proxy_variable(environ: Mapping[str, str], name: str) -> str:
    """A proxy variable, in lower case or else in upper case."""
    return (environ.get(name) or environ.get(name.upper(), "")).strip()


def is_exempt(host: str, port: int, no_proxy: str) -> bool:
    """Whether `no_proxy` lists the host: by domain, `host:port`, address, CIDR range or `*`."""
    from urllib import request  # Slow to import.

    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry.strip(), strict=False):
                return True
    authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    return bool(request.proxy_bypass_environment(authority, {"no": no_proxy}))  # type: ignore[attr-defined]
