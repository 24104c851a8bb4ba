"""Matches paths against patterns in the syntax of `.gitignore`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

import re2
from pathspec import GitIgnoreSpec

from zerowright.core.surrogates import well_formed

_WINDOWS_SEPARATOR = re.compile(r"\\+(?=\w|\Z)")
_LEADING_DOT = re.compile(r"^(!?)\./")
_INVALID = (ValueError, re.error, re2.error)


class PathPatterns:
    """Wraps pathspec, which raises on a path that is not UTF-8.

    A pattern that starts with `./`, or has Windows' backslashes or brackets that are no valid range, as in
    `app/[user-id]`, matches nothing in git. Here it matches the path that it names.
    """

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = list(lines)

    @cached_property
    def _spec(self) -> GitIgnoreSpec:
        """Compiled at its first use, since modules hold long lists that most commands never need."""
        slashed = (_WINDOWS_SEPARATOR.sub("/", well_formed(line)) for line in self._lines)
        lines = [_LEADING_DOT.sub(r"\1/", line) for line in slashed]
        try:
            return GitIgnoreSpec.from_lines(lines)
        except _INVALID:
            return GitIgnoreSpec.from_lines(map(_made_valid, lines))

    def match_file(self, path: str) -> bool:
        return self._spec.match_file(well_formed(path))

    def match_files(self, paths: Iterable[str]) -> Iterator[str]:
        return filter(self.match_file, paths)


def _made_valid(line: str) -> str:
    """The pattern, with its brackets as plain text if need be. Empty if it names nothing, as `!` does."""
    for each in (line, re.sub(r"(?<!\\)[][]", r"\\\g<0>", line)):
        with suppress(*_INVALID):
            GitIgnoreSpec.from_lines([each])
            return each
    return ""
