"""What a check comes to."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "warning", "problem", "skipped"]

_NAMES_SHOWN = 10


@dataclass(frozen=True)
class Finding:
    status: Status
    summary: str
    fix: str = ""
    subject: str = ""
    """Which one, where a check looks at several: a runtime, a sink, an account."""
    output: str = ""
    """A failure's own words."""


def listed(names: Iterable[str]) -> str:
    quoted = [f"`{name}`" for name in names]
    rest = len(quoted) - _NAMES_SHOWN
    return ", ".join(quoted[:_NAMES_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")
