"""The input (`Project`) and the output (`Plan`) of every `Ecosystem`."""

import configparser
import json
import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Protocol

from zerowright.core.config.policy import Check
from zerowright.core.surrogates import well_formed_json
from zerowright.environment.detection.ci import Ci


@dataclass(frozen=True)
class Project:
    """A folder of a commit. A file that is absent or malformed reads as empty."""

    paths: Collection[str]
    read: Callable[[str], bytes | None]
    ci: Ci = field(default_factory=Ci)
    """The CI jobs that test this project, with the commands that they run in its folder."""
    left_out: Sequence[str] = ()
    """Subfolders that are projects of their own. Their files are not in `paths`."""

    def has(self, *paths: str) -> bool:
        """Whether any of these files exists."""
        return any(path in self.paths for path in paths)

    def text(self, path: str) -> str:
        content = self.read(path) if path in self.paths else None
        return (content or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    def json(self, path: str) -> dict[str, Any]:
        return _parsed(json.loads, well_formed_json(self.text(path)))

    def toml(self, path: str) -> dict[str, Any]:
        return _parsed(tomllib.loads, self.text(path))

    def ini(self, path: str, section: str) -> dict[str, str]:
        parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=["#"])
        try:
            parser.read_string(self.text(path))
            return dict(parser[section])
        except (configparser.Error, KeyError, AttributeError):
            return {}

    def ending_in(self, *endings: str) -> list[str]:
        """The paths that have one of these endings. Far quicker than a pattern, in a large repository."""
        return [path for path in self.paths if path.endswith(endings)]

    def folders_with(self, *names: str) -> list[str]:
        """The folders that hold a file with one of these names, parents first. The root is ``""``."""
        split = (path.rpartition("/") for path in self.ending_in(*names))
        return sorted({folder for folder, _, name in split if name in names})

    def within(self, folder: str) -> "Project":
        if not folder:
            return self
        prefix = f"{folder}/"
        paths = {path.removeprefix(prefix) for path in self.paths if path.startswith(prefix)}
        return Project(paths, lambda path: self.read(prefix + path))

    def without(self, folders: Sequence[str]) -> "Project":
        if not folders:
            return self
        prefixes = tuple(f"{folder}/" for folder in folders)
        paths = {path for path in self.paths if not path.startswith(prefixes)}
        return replace(self, paths=paths, left_out=folders)


@dataclass(frozen=True)
class Plan:
    """How to run one project. Commands and paths are relative to its folder."""

    checks: Sequence[Check] = ()
    install: Sequence[str] = ()
    """Commands that fetch dependencies. They must read nothing but manifests."""
    setup: Sequence[str] = ()
    """Commands that install or build the project itself."""
    manifests: Sequence[str] = ()
    """Files with unusual names that `install` reads."""
    tests: Sequence[str] = ()
    """Test files with unusual names."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Variables that `install` needs, and so does every command that uses what it installed."""
    activate: str = ""
    """A command that each of the others needs first, when the project is not at the repository's root."""
    includes_subfolders: bool = True
    """Whether the checks also test the projects of this ecosystem in subfolders."""
    needs_setup: bool = False
    """Whether the checks work after this very `setup` only, and not after one that the policy gives."""
    serves_other_checks: bool = True
    """Whether `install` and `setup` are of use to checks that the policy gives."""


class Ecosystem(Protocol):
    """A module that knows one language's manifests, package managers and test runners."""

    MANIFESTS: tuple[str, ...]
    """The names of the files that make a folder a project."""
    PROGRAMS: str
    """A pattern for the programs that need the project's dependencies."""
    TEST_COMMAND: str
    """A pattern for a command in CI that runs the project's tests."""

    def plan(self, project: Project) -> Plan: ...

    def tools(self, project: Project) -> dict[str, str]:
        """The versions that the manifests allow, by tool. An empty version allows any."""


def table(document: object, *keys: str) -> dict[str, Any]:
    """The table under these keys, or an empty one where the manifest has anything else."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def strings(value: object) -> list[str]:
    """The strings of a manifest's list, or the lines of its string."""
    items = value.splitlines() if isinstance(value, str) else value if isinstance(value, list) else []
    return [item.strip() for item in items if isinstance(item, str) and item.strip()]


def flags(option: str, values: Iterable[str]) -> list[str]:
    return [word for value in values for word in (option, value)]


@lru_cache(maxsize=8)
def _parsed(parse: Callable[[str], object], text: str) -> dict[str, Any]:
    """Callers share the result, so none may change it."""
    try:
        return table(parse(text))
    except (ValueError, RecursionError):
        return {}
