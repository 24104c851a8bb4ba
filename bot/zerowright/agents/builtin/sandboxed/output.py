"""Keeps what a tool returns within a size that a model can read."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import gettempdir

MAX_OUTPUT = 30_000
MAX_LINE = 2_000

# Named at random, since with `sandbox.kind: none` every node has the same /tmp.
FOLDER = Path(gettempdir(), f".output-{os.urandom(4).hex()}")


class ToolError(Exception):
    """A tool could not do what was asked. The message is for the model."""


def new_file(name: str) -> Path:
    """A path for saved output. The folder is made each time, since the agent may have deleted it."""
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    return FOLDER / name


def shortened(text: str, path: Path) -> str:
    """Leaves out the middle of a long text, which is saved in `path`. Test runners sum up at the end."""
    lines = text.replace("\r\n", "\n").rstrip("\n").split("\n")
    head = that_fit(lines, MAX_OUTPUT // 3)
    tail = that_fit(lines[len(head) :][::-1], MAX_OUTPUT * 2 // 3)[::-1]
    if len(head) + len(tail) < len(lines):
        gap = f"lines {len(head) + 1} to {len(lines) - len(tail)}"
        return "\n".join([*head, f"[{gap} are left out. The whole output is in {path}]", *tail])
    note = [f"[the whole output is in {path}]"] if head + tail != lines else []
    return "\n".join([*head, *tail, *note])


def that_fit(lines: Sequence[str], characters: int = MAX_OUTPUT) -> list[str]:
    """The first lines that fit in `characters`, each cut to `MAX_LINE`."""
    kept = []
    for line in lines:
        shown = line[:MAX_LINE] + " [line cut]" * (len(line) > MAX_LINE)
        characters -= len(shown) + 1
        if characters < 0:
            break
        kept.append(shown)
    return kept


def show(text: str) -> str:
    """Shortens a text that came from the host, and saves it whole if anything was left out."""
    path = new_file(f"{os.urandom(3).hex()}.txt")
    shown = shortened(text, path)
    if str(path) in shown:
        path.write_bytes(text.encode(errors="replace"))
    return shown
