"""What became of a pull request of ours, which shows what "verified" is worth in a repository."""

from typing import Literal

Fate = Literal["merged unchanged", "merged after edits", "closed"]


def fate(proposed: str, final: str, merged: bool) -> Fate:
    """Any later commit is an edit, whether a person, a `/zero fix` or a repair made it."""
    if not merged:
        return "closed"
    return "merged unchanged" if final == proposed else "merged after edits"
