"""Reads `.gitmodules`, and turns a submodule's URL into one that can be fetched over HTTPS."""

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

from zerowright.workspace.git import Git
from zerowright.workspace.history import History

_URL = re.compile(
    r"(?:(?P<scheme>https?|ssh|git)://)?(?:[^@/]+@)?(?P<host>[a-z0-9][a-z0-9.-]*)"
    r"(?(scheme)(?P<port>:[0-9]{1,5})?/|:/?)(?P<path>[\w~][\w~%+./-]*)",
    re.ASCII | re.IGNORECASE,
)


class Submodule(NamedTuple):
    name: str
    path: str
    url: str

    def git_dirs(self, parent: Path) -> list[Path]:
        """Where a checkout whose git directory is `parent` keeps this submodule."""
        places = [each / "modules" / self.name for each in (parent, *parent.glob("worktrees/*"))]
        if parent.name == ".git":  # It may have been cloned in place.
            places.append(parent.parent / self.path / ".git")
        return [place for place in places if os.path.isdir(place)]  # noqa: PTH112 (a name may be too long)


def declared(history: History, commit: str) -> dict[str, Submodule]:
    """The submodules that the commit's `.gitmodules` declares, by path."""
    if not (content := history.read(commit, ".gitmodules")):
        return {}
    query = ("config", "--no-includes", "--file", "-", "--null", "--list")
    entries = (each.partition("\n") for each in Git(history.path)(*query, stdin=content, ok=(0, 128)).fields)
    values = {key: value for key, _, value in entries}
    names = (found[1] for key in values if (found := re.fullmatch(r"submodule\.(.+)\.path", key)))
    listed = (
        Submodule(name, values[f"submodule.{name}.path"].rstrip("/"), values.get(f"submodule.{name}.url", ""))
        for name in names
        if not name.startswith("/") and ".." not in name.split("/")  # The name is a folder in `.git/modules`.
    )
    return {each.path: each for each in listed}


def web_url(url: str, parent: str) -> str | None:
    """The URL without any login, over HTTPS or on the parent's own server. None for a path on disk."""
    if url.startswith(("./", "../")):
        url = urljoin(f"{parent}/", url)
    if not (found := _URL.fullmatch(url.rstrip("/"))) or ".." in found["path"].split("/"):
        return None
    is_web = (found["scheme"] or "").lower() in ("http", "https")
    host = found["host"].lower() + ((is_web and found["port"]) or "")
    own = urlsplit(parent)
    return f"{own.scheme if host == own.netloc else 'https'}://{host}/{found['path']}"
