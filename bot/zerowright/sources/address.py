"""Parses URLs and git remotes into a form that can be compared, and that holds no password."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from zerowright.core.errors import ConfigError

_DEFAULT_PORTS = {"http": 80, "https": 443}
_SCP = re.compile(r"(?:[^@/:]+@)?([^@/:]+):(?!//)/?(.+)")


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int | None = None
    """None for the scheme's default port."""
    path: str = ""
    query: str = ""

    @property
    def is_http(self) -> bool:
        return self.scheme in _DEFAULT_PORTS

    @property
    def origin(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}" + ("" if self.port is None else f":{self.port}")

    @property
    def url(self) -> str:
        return self.origin + self.path

    def with_path(self, path: str) -> "Address":
        return replace(self, path=path, query="")

    def same_site(self, other: "Address") -> bool:
        """Whether `other` is on this site. An ssh port is ignored, since it differs from the website's."""
        return self.host == other.host and (not other.is_http or self.port == other.port)


def parse(text: str) -> Address | None:
    try:
        parts = urlsplit(text.strip())
        port = None if parts.port == _DEFAULT_PORTS.get(parts.scheme) else parts.port
    except ValueError:
        return None
    if not parts.scheme or not re.fullmatch(r"[\w.:-]+", parts.hostname or ""):
        return None
    return Address(parts.scheme, parts.hostname or "", port, parts.path.rstrip("/"), parts.query)


def parse_remote(remote: str | None) -> Address | None:
    """Parses a remote in URL or scp form. None for a local path."""
    text = (remote or "").strip()
    scp = _SCP.fullmatch(text)
    address = parse(f"ssh://{scp[1]}/{scp[2]}" if scp else text)
    return address and address.with_path(address.path.removesuffix(".git"))


def setting(environ: Mapping[str, str], name: str) -> str:
    return environ.get(name, "").strip()


def site_from_env(environ: Mapping[str, str], name: str) -> Address | None:
    """The site that an environment variable names, or None if it is blank. A bare host means https."""
    if not (value := setting(environ, name)):
        return None
    address = parse(value if "://" in value else f"https://{value}")
    if not address or not address.is_http:
        raise ConfigError(f"{name} is not a web address. Set it to one such as https://tracker.example.com.")
    return address
