"""The input (`Project`) and the output (`Plan`) of each ecosystem's `plan` function."""

import json
import tomllib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Project:
    """A folder of a commit. A file that is absent or malformed reads as empty."""

    paths: Collection[str]
    read: Callable[[str], bytes | None]

    def text(self, path: str) -> str:
        content = self.read(path) if path in self.paths else None
        return (content or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    def json(self, path: str) -> dict[str, Any]:
        return _parsed(json.loads, self.text(path))

    def toml(self, path: str) -> dict[str, Any]:
        return _parsed(tomllib.loads, self.text(path))

    def within(self, folder: str) -> "Project":
        prefix = f"{folder}/"
        paths = {path.removeprefix(prefix) for path in self.paths if path.startswith(prefix)}
        return Project(paths, lambda path: self.read(prefix + path))


@dataclass(frozen=True)
class Plan:
    setup: list[str] = field(default_factory=list)
    """The commands that install dependencies. Empty when nothing needs installing."""
    checks: dict[str, str] = field(default_factory=dict)
    """Each command by its check's name."""


def table(document: object, *keys: str) -> dict[str, Any]:
    """The table under these keys, or an empty one where the manifest has anything else."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def _parsed(parse: Callable[[str], object], text: str) -> dict[str, Any]:
    try:
        return table(parse(text))
    except (ValueError, RecursionError):
        return {}
