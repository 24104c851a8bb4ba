"""Writes to the Actions runner's log and files. An agent's text never becomes a workflow command."""

import os
import secrets
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from zerowright.core.errors import ConfigError
from zerowright.core.notification import Notification
from zerowright.core.redaction.invisible import without_invisible

_RUNNER_FILES = ("GITHUB_OUTPUT", "GITHUB_EVENT_PATH")


def as_plain_text(text: str) -> str:
    """Defuses workflow commands: the runner obeys `::` at the start of a line, and `##[` anywhere in one."""
    lines = without_invisible(text).replace("##[", "## [").splitlines()
    return "".join(f"| {line}\n" for line in lines)


def log(text: str) -> None:
    print(as_plain_text(text), end="", flush=True)


def annotate(level: Literal["error", "warning"], message: str) -> None:
    escaped = message.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    print(f"::{level}::{escaped}", flush=True)


def set_outputs(outputs: Mapping[str, str]) -> None:
    end = secrets.token_hex(16)
    _append("GITHUB_OUTPUT", "".join(f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items()))


def add_to_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown + "\n")


def overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def require_safe(folder: Path, name: str, *, writable: bool) -> None:
    """Refuses a folder through which the agent could forge outputs, run code on the host or read a token."""
    protected = [Path(os.environ[variable]).parent for variable in _RUNNER_FILES]
    if writable:
        checkouts = {Path(os.environ["GITHUB_WORKSPACE"]), Path.cwd(), folder}
        protected += [Path(sys.prefix), Path(os.environ["GITHUB_ACTION_PATH"])]
        protected += [each / ".git" for each in checkouts if (each / ".git").exists()]
    for path in protected:
        if overlap(folder, path.resolve()):
            raise ConfigError(f"`{name}` would open {path} to the agent. Name a narrower folder.")


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8", errors="replace") as file:
        file.write(text)


@dataclass(frozen=True)
class ActionResult:
    """What either mode returns, from which the step's outputs and posts are made."""

    exit_code: int
    result: str
    markdown: str
    """For the job summary and the comment."""
    outputs: dict[str, str] = field(default_factory=dict)
    """The outputs that only this mode has."""
    notification: Notification | None = None
    """For Slack, in the context mode. In the repository mode, the run notifies Slack itself."""
