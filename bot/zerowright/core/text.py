"""Helpers that format and shorten text for people."""

import re
from collections.abc import Iterable

_NAMES_SHOWN = 10


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quoted_names(names: Iterable[str]) -> str:
    """The first few names in backticks, and how many more there are."""
    quoted = [f"`{name}`" for name in names]
    rest = len(quoted) - _NAMES_SHOWN
    return ", ".join(quoted[:_NAMES_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")


def one_line(text: str) -> str:
    return " ".join(text.split())


def clip(text: str, limit: int) -> str:
    """Shortens text to `limit`. Redact it first: half a secret is no longer recognised."""
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def backticks(text: str, at_least: int) -> str:
    """A run of backticks that nothing in `text` can close."""
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])


def fenced(text: str, language: str = "") -> str:
    """The text as a Markdown code block that nothing in it can close."""
    fence = backticks(text, 3)
    lines = text.rstrip("\n")
    return f"{fence}{language}\n{lines}\n{fence}"


def excerpt(text: str, limit: int = 4000) -> str:
    """The last whole lines that fit. A line cut in two could leave half a secret for the redactor to miss."""
    text = text.strip()
    if len(text) <= limit:
        return text
    return f"[earlier output left out]\n{text[-limit - 1 :].partition(chr(10))[2]}".rstrip()
