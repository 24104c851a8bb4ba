"""Compares the output of a check that has no report and fails both before and after a change."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from zerowright.core.redaction.invisible import without_colours
from zerowright.evidence.commands import FAILED_TEST

MAX_LINE = 1000

# Ruff and rustc put the location on the line after the message.
_LOCATION_BELOW = re.compile(r"\n[ \t]*--> ")
_NUMBER = re.compile(r"\b0x[0-9a-f]+|\b\d+(\.\d+)?( ?(ms|s|seconds?)\b)?")
_ORDINAL_OR_TIME = re.compile(r"(?<=not ok )\d+|\b\d+(\.\d+)? ?m?s\b|(?<=[=:])\d+")
_FILE = re.compile(r"[\w-]\.[A-Za-z]\w{0,9}\b")
_LOCATION = re.compile(r"\w(:\d+\b|\(\d+,\d+\))| line \d+")
_UNDER_A_HEADING = re.compile(r"\d+:\d+\s")
_NOISE = re.compile(
    r"\d*\s*[-+|]( |$)|[\W\d_]*$|(help|note|= \w+):|make(\[\d+\])?: |npm |>"
    r"|(checking|checked|compiling|finished|running|linting|scanning|done|your code has been rated)\b"
    r"|.*\b\d+ (\w+ )?(error|warning|problem|issue|file|fix|fixable|violation|offense|previous)(e?s)?\b",
    re.IGNORECASE,
)
# Of JavaScript, Java or Python. It is no problem of its own, and asynchronous frames vary between runs.
_STACK_FRAME = re.compile(r'at (.*\)|\S+:\d+:\d+)( \{)?$|File ".*", line \d+, in ')
_TRUNCATED = re.compile(r"^\[.*\b(left out|omitted)\b.*\]$", re.MULTILINE)


def new_diagnostics(before: str, after: str, moved: Mapping[str, str] = {}) -> list[str] | None:
    """A linter's messages that are in `after` and not in `before`. None if the output does not tell."""
    if _TRUNCATED.search(before) or _TRUNCATED.search(after):
        return None
    for old_path, new_path in moved.items():
        before = before.replace(old_path, new_path)
    old, new = list(_meaningful_lines(before)), list(_meaningful_lines(after))
    if not any(map(_is_diagnostic, old)) or not any(map(_is_diagnostic, new)):
        return None
    added = _added_lines(old, new, _NUMBER)
    diagnostics = [line for line in added if _is_diagnostic(line)]
    return None if added and not diagnostics else diagnostics


def newly_failing(before: str, after: str) -> list[str] | None:
    """The lines that name a failed test in `after` and not in `before`. None if the output does not tell."""
    if _TRUNCATED.search(before) or _TRUNCATED.search(after):
        return None
    old, new = (
        # Pytest adds the reason to the name, and an old failure may fail for a new reason.
        [re.sub(r"^((?:FAILED|ERROR) .*?) - .*", r"\1", line) for line in lines if FAILED_TEST.search(line)]
        for lines in (without_colours(before).splitlines(), without_colours(after).splitlines())
    )
    return _added_lines(old, new, _ORDINAL_OR_TIME) if old and new else None


def with_line_numbers(lines: list[str]) -> list[str]:
    """Those of the lines that point to a line of a file."""
    return [line for line in lines if _LOCATION.search(line)]


def _meaningful_lines(output: str) -> Iterator[str]:
    """The lines that are not progress or summary, each joined with its file and line number."""
    lines = [line.strip() for line in _LOCATION_BELOW.sub(" --> ", without_colours(output)).splitlines()]
    lines, heading = [line for line in lines if not _STACK_FRAME.match(line[:MAX_LINE])], ""
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if _UNDER_A_HEADING.match(line):
            yield f"{heading}:{line}"
        elif _UNDER_A_HEADING.match(following):
            heading = line[:MAX_LINE]
        elif not _NOISE.match(line[:MAX_LINE]) or (line[:1].isalpha() and _LOCATION.search(line)):
            yield line


def _is_diagnostic(line: str) -> bool:
    return bool(_FILE.search(line) or _LOCATION.search(line))


def _added_lines(old: list[str], new: list[str], ignored: re.Pattern[str]) -> list[str]:
    """The lines of `new` that have no match in `old`. The parts that match `ignored` may differ."""

    def normalised(line: str) -> str:
        return " ".join(ignored.sub("#", line).split())

    # Identical lines pair off first, so that among similar lines the new one is reported.
    for key in (str, normalised):
        unpaired = Counter(map(key, old))
        added = []
        for line in new:
            unpaired[key(line)] -= 1
            if unpaired[key(line)] < 0:
                added.append(line)
        old, new = list((+unpaired).elements()), added
    return new
