"""Reads the files in which a repository's maintainers instruct contributors and agents."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from zerowright.core.errors import ConfigError
from zerowright.core.text import clip
from zerowright.workspace.mirror import Mirror

MAX_CHARACTERS = 60_000
MAX_FILE_CHARACTERS = 40_000
MAX_CONTRIBUTING_CHARACTERS = 12_000
"""Less, since most of that file is about forks and accounts."""
_FOR_AGENTS = ("agents.md", "claude.md")
_CONTRIBUTING = [
    f"{folder}contributing.{end}" for folder in (".github/", "", "docs/") for end in ("md", "rst")
]


@dataclass(frozen=True)
class Instructions:
    """The instruction files of one commit."""

    texts: dict[str, str]
    """By path."""
    others: list[str]
    """The paths of those that are for other folders, or that did not fit."""


def read_instructions(mirror: Mirror, commit: str, touched: Iterable[str]) -> Instructions:
    """Reads the root's files, those of the folders above `touched` paths, and the guide for contributors."""
    files = [path for path in mirror.files(commit) if path[-3:].lower() in (".md", "rst")]
    folders = {PurePosixPath(), *(folder for path in touched for folder in PurePosixPath(path).parents)}
    for_agents = [path for path in files if path.rpartition("/")[2].lower() in _FOR_AGENTS]
    for_agents.sort(key=lambda path: (path.count("/"), path))
    limits = {path: MAX_FILE_CHARACTERS for path in for_agents if PurePosixPath(path).parent in folders}
    guides = {path.lower(): path for path in files if path.lower() in _CONTRIBUTING}
    if guide := next((guides[name] for name in _CONTRIBUTING if name in guides), None):
        limits[guide] = MAX_CONTRIBUTING_CHARACTERS

    texts: dict[str, str] = {}
    others = [path for path in for_agents if path not in limits]
    for path, limit in limits.items():
        text = _read(mirror, commit, path, limit)
        if text is None or len(text) + sum(map(len, texts.values())) > MAX_CHARACTERS:
            others.append(path)
        elif text and text not in texts.values():  # CLAUDE.md is often a link to AGENTS.md.
            texts[path] = text
    return Instructions(texts, others)


def _read(mirror: Mirror, commit: str, path: str, limit: int) -> str | None:
    """None if the file is too large to read."""
    try:
        content = mirror.read(commit, path) or b""
    except ConfigError:
        return None
    text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").strip()
    if len(text) <= limit:
        return text
    return f"{clip(text, limit)}\n[Cut here. `git show {commit[:12]}:{path}` shows the rest.]"
