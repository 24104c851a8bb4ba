"""Chooses how much of a change's diff goes into a reviewer's prompt. The rest is in its worktree."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import PurePosixPath

from zerowright.core.config.policy import ReviewOptions
from zerowright.core.diff import FileChange, sections
from zerowright.core.runs.steps import TOO_LARGE, left_out_entry
from zerowright.workspace.mirror import Mirror

MAX_FILE_LINES = 2_000
MAX_LINES = 5_000
PART_LINES = 600
MAX_PARTS = 8
MAX_CHARACTERS = 300_000
_LOCK_FILES = ("*.lock", "*-lock.json", "*-lock.yaml", "go.sum")
_GENERATED = (*_LOCK_FILES, "*.min.js", "*.min.css", "*.map", "*_pb2.py", "*.pb.go")


@dataclass(frozen=True)
class ReviewDiff:
    diff: str
    left_out: list[str]


def split_for_review(changes: Sequence[FileChange]) -> list[list[str]]:
    """Splits the files into at most `MAX_PARTS` parts of about equal size, keeping neighbours together."""
    sizes = {change.path: 1 + min(_size(change), MAX_FILE_LINES) for change in changes}
    part_size = max(PART_LINES, sum(sizes.values()) / MAX_PARTS)
    parts: dict[int, list[str]] = {}
    before = 0
    for path in sorted(sizes):
        parts.setdefault(int(before / part_size), []).append(path)
        before += sizes[path]
    return list(parts.values())


def review_diff(
    mirror: Mirror,
    trusted: str,
    base: str,
    head: str,
    only: Collection[str] = (),
    options: ReviewOptions | None = None,
) -> ReviewDiff:
    wanted = set(only)
    changes = [change for change in mirror.changes(base, head) if not wanted or change.path in wanted]
    # Read .gitattributes from the default branch, or a change could mark itself as generated.
    marked = mirror.generated(trusted, [change.path for change in changes])
    ignored = options.ignores(change.path for change in changes) if options else set()
    shown: list[str] = []
    left_out: dict[str, str] = {}
    lines = 0
    for change in sorted(changes, key=_size):
        if change.path in ignored:
            left_out[change.path] = "ignored by the policy"
        elif change.binary:
            left_out[change.path] = "binary"
        elif change.path in marked or any(map(PurePosixPath(change.path).match, _GENERATED)):
            left_out[change.path] = "generated"
        elif _size(change) > MAX_FILE_LINES or (lines := lines + _size(change)) > MAX_LINES:
            left_out[change.path] = TOO_LARGE
        else:
            shown.append(change.path)
    diff = mirror.diff(base, head, shown if wanted or left_out else None)
    if len(diff) > MAX_CHARACTERS:
        diff, too_large = _smallest_files(diff)
        left_out = dict.fromkeys(too_large, TOO_LARGE) | left_out
    return ReviewDiff(diff, [left_out_entry(*each) for each in sorted(left_out.items())])


def _smallest_files(diff: str) -> tuple[str, set[str]]:
    """The diff of as many whole files as fit in `MAX_CHARACTERS`, and the other files' paths."""
    texts: defaultdict[str, str] = defaultdict(str)
    for path, lines in sections(diff.removesuffix("\n")):
        texts[path] += "diff --git " + "\n".join(lines) + "\n"
    paths = sorted(texts, key=lambda path: len(texts[path]))
    totals = accumulate(len(texts[path]) for path in paths)
    too_large = {path for path, total in zip(paths, totals, strict=True) if total > MAX_CHARACTERS}
    return "".join(text for path, text in texts.items() if path not in too_large), too_large


def _size(change: FileChange) -> int:
    return change.added + change.removed
