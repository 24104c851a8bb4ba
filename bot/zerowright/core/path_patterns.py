"""Matches paths against patterns in the syntax of `.gitignore`."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

import re2
from pathspec import GitIgnoreSpec

from zerowright.core.surrogates import well_formed

_WINDOWS_SEPARATOR = re.compile(r"\\+(?=\w|\Z)")
_LEADING_DOT = re.compile(r"^(!?)\./")


class PathPatterns:
    """Wraps pathspec, which raises on a path that is not UTF-8.

    A pattern that starts with `./` or has Windows' backslashes matches nothing in git. Here it matches the
    path that it names.
    """

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = list(lines)

    @cached_property
    def _spec(self) -> GitIgnoreSpec:
        """Compiled at its first use, since modules hold long lists that most commands never need."""
        lines = (_WINDOWS_SEPARATOR.sub("/", well_formed(line)) for line in self._lines)
        return GitIgnoreSpec.from_lines(_LEADING_DOT.sub(r"\1/", line) for line in lines)

    def first_invalid(self) -> str | None:
        """The first pattern that cannot be compiled, or None."""
        if self._compiles():
            return None
        return next((line for line in self._lines if not PathPatterns([line])._compiles()), self._lines[-1])

    def _compiles(self) -> bool:
        try:
            self.match_file("")
        except (ValueError, re.error, re2.error):
            return False
        return True

    def match_file(self, path: str) -> bool:
        return self._spec.match_file(well_formed(path))

    def match_files(self, paths: Iterable[str]) -> Iterator[str]:
        return filter(self.match_file, paths)
