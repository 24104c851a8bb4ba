"""The runner's log and files. Nothing that an agent says may become a command or an output."""

import os
import secrets
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from zerowright.core.errors import ConfigError
from zerowright.core.redaction.invisible import without_invisible

_RUNNER_FILES = ("GITHUB_OUTPUT", "GITHUB_EVENT_PATH")


def inert(text: str) -> str:
    """The runner obeys `::` at the start of a line, and `##[` anywhere in one."""
    lines = without_invisible(text).replace("##[", "## [").splitlines()
    return "".join(f"| {line}\n" for line in lines)


def say(text: str) -> None:
    print(inert(text), end="", flush=True)


def annotate(level: Literal["error", "warning"], message: str) -> None:
    escaped = message.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    print(f"::{level}::{escaped}", flush=True)


def set_outputs(outputs: Mapping[str, str]) -> None:
    end = secrets.token_hex(16)
    _append("GITHUB_OUTPUT", "".join(f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items()))


def summarise(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown + "\n")


def overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def require_apart(folder: Path, name: str, *, writable: bool) -> None:
    """Whoever writes to these can forge outputs, run code beside the keys, or read the checkout's token."""
    kept = [Path(os.environ[variable]).parent for variable in _RUNNER_FILES]
    if writable:
        checkouts = {Path(os.environ["GITHUB_WORKSPACE"]), Path.cwd(), folder}
        kept += [Path(sys.prefix), Path(os.environ["GITHUB_ACTION_PATH"])]
        kept += [each / ".git" for each in checkouts if (each / ".git").exists()]
    for path in kept:
        if overlap(folder, path.resolve()):
            raise ConfigError(f"`{name}` would open {path} to the agent. Name a narrower folder.")


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8", errors="replace") as file:
        file.write(text)
