"""Whose name a commit carries."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Identity:
    name: str
    email: str


ANONYMOUS = Identity("Zerowright", "zerowright@localhost")
