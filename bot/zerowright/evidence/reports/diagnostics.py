"""Which complaints are new, when a check with no report fails both before and after a change."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from zerowright.core.redaction.invisible import without_colours
from zerowright.evidence.commands import FAILED_TEST

MAX_LINE = 1000

# Ruff and rustc put the place on the line after the complaint.
_PLACE_BELOW = re.compile(r"\n[ \t]*--> ")
_NUMBER = re.compile(r"\b0x[0-9a-f]+|\b\d+(\.\d+)?( ?(ms|s|seconds?)\b)?")
_ORDINAL_OR_TIME = re.compile(r"(?<=not ok )\d+|\b\d+(\.\d+)? ?m?s\b|(?<=[=:])\d+")
_FILE = re.compile(r"[\w-]\.[A-Za-z]\w{0,9}\b")
_PLACED = re.compile(r"\w(:\d+\b|\(\d+,\d+\))| line \d+")
_UNDER_A_HEADING = re.compile(r"\d+:\d+\s")
_NOISE = re.compile(
    r"\d*\s*[-+|]( |$)|[\W\d_]*$|(help|note|= \w+):|make(\[\d+\])?: |npm |>"
    r"|(checking|checked|compiling|finished|running|linting|scanning|done|your code has been rated)\b"
    r"|.*\b\d+ (\w+ )?(error|warning|problem|issue|file|fix|fixable|violation|offense|previous)(e?s)?\b",
    re.IGNORECASE,
)
_CUT = re.compile(r"^\[.*\b(left out|omitted)\b.*\]$", re.MULTILINE)


def introduced(before: str, after: str, moved: Mapping[str, str] = {}) -> list[str] | None:
    """A linter's complaints in `after` that `before` lacks, or None when that cannot be told."""
    if _CUT.search(before) or _CUT.search(after):
        return None
    for old_path, new_path in moved.items():
        before = before.replace(old_path, new_path)
    old, new = list(_lines(before)), list(_lines(after))
    if not any(map(_is_complaint, old)) or not any(map(_is_complaint, new)):
        return None
    fresh = _surplus(old, new, _NUMBER)
    complaints = [line for line in fresh if _is_complaint(line)]
    return None if fresh and not complaints else complaints


def newly_failing(before: str, after: str) -> list[str] | None:
    """The same for a test suite, of whose output only the lines that name a failed test count."""
    if _CUT.search(before) or _CUT.search(after):
        return None
    old, new = (
        # Pytest adds the reason to the name, and an old failure may fail for a new reason.
        [re.sub(r"^((?:FAILED|ERROR) .*?) - .*", r"\1", line) for line in lines if FAILED_TEST.search(line)]
        for lines in (without_colours(before).splitlines(), without_colours(after).splitlines())
    )
    return _surplus(old, new, _ORDINAL_OR_TIME) if old and new else None


def _lines(output: str) -> Iterator[str]:
    """Each line that may say something, complete with its place."""
    lines = [line.strip() for line in _PLACE_BELOW.sub(" --> ", without_colours(output)).splitlines()]
    heading = ""
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if _UNDER_A_HEADING.match(line):
            yield f"{heading}:{line}"
        elif _UNDER_A_HEADING.match(following):
            heading = line[:MAX_LINE]
        elif not _NOISE.match(line[:MAX_LINE]) or (line[:1].isalpha() and _PLACED.search(line)):
            yield line


def _is_complaint(line: str) -> bool:
    return bool(_FILE.search(line) or _PLACED.search(line))


def _surplus(old: list[str], new: list[str], shifting: re.Pattern[str]) -> list[str]:
    """The lines of `new` that `old` does not account for, whatever became of their `shifting` parts."""

    def steady(line: str) -> str:
        return " ".join(shifting.sub("#", line).split())

    # Identical lines pair off first, so that of several alike the new one is named.
    for key in (str, steady):
        unpaired = Counter(map(key, old))
        surplus = []
        for line in new:
            unpaired[key(line)] -= 1
            if unpaired[key(line)] < 0:
                surplus.append(line)
        old, new = list((+unpaired).elements()), surplus
    return new
