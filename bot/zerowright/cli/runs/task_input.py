"""Reads a task from the INPUT of `run`: text, a file, standard input or an issue."""

import os
import re
import sys
from pathlib import Path

from zerowright.cli.files import read_file
from zerowright.cli.settings import Settings, github_token
from zerowright.core.errors import ConfigError
from zerowright.core.task import Task
from zerowright.sources.base import FetchedIssue
from zerowright.sources.references import fetch_issue

MAX_NAME = 250
MAX_BYTES = 1024 * 1024


def task_from(given: str, remote: str | None) -> tuple[Task, int | None]:
    """The task, and the number of the GitHub issue that its pull request may close."""
    if given == "-":
        text = _decoded(sys.stdin.buffer.read(MAX_BYTES + 1), "Standard input")
    elif _names_a_file(given):
        text = from_file(Path(given), "the file's name")
    elif found := issue_from(given, remote):
        return found.task, found.closes[1] if found.closes else None
    else:
        text = from_text(given)
    title, _, body = text.partition("\n")
    return Task(title=re.sub(r"^#+ +", "", title), body=body.strip()), None


def issue_from(reference: str, remote: str | None) -> FetchedIssue | None:
    """Fetches the issue that `reference` names, with the user's credentials. None if it names no issue."""
    # GitHub's address may be only in `app.env`, and it decides who is sent the token.
    environ = {**os.environ, "ZERO_GITHUB_API_URL": Settings.load().github_api_url}
    return fetch_issue(reference, remote, environ, github_token)


def from_file(file: Path, setting: str) -> str:
    return _decoded(read_file(file, setting, MAX_BYTES + 1), str(file))


def from_text(text: str) -> str:
    return _decoded(os.fsencode(text), "The task")


def _decoded(content: bytes, name: str) -> str:
    if len(content) > MAX_BYTES:
        fix = "Shorten it, or name files in the repository for the agent to read."
        raise ConfigError(f"{name} is over 1 MB. {fix}")
    if b"\0" in content:
        raise ConfigError(f"{name} is not text. Save it as UTF-8.")
    if text := content.decode("utf-8-sig", "replace").replace("\r\n", "\n").strip():
        return text
    raise ConfigError(f'{name} is empty. Say what to do, as in "Fix the total".')


def _names_a_file(given: str) -> bool:
    """`Fix the typo in README.md` is a task. A lone `task.md` is a file, even one that is missing."""
    if len(given) > MAX_NAME or not given.lower().endswith((".md", ".markdown", ".txt")):
        return False
    return len(given.split()) == 1 or Path(given).is_file()
