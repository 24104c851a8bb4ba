"""Reads, writes, edits and searches files. Relative paths start at the repository's root."""

from __future__ import annotations

import difflib
import os
import re
import shutil
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO

from .output import MAX_LINE, MAX_OUTPUT, ToolError, that_fit

MAX_FILE_BYTES = 10_000_000
MAX_ENTRIES = 100
MAX_MATCHES = 200
MAX_MATCH_LENGTH = 300
MAX_NEAREST_LINES = 60

_IMAGE = re.compile(rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)
_GIT_FILES = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]


def read(path: str, start_line: int, max_lines: int) -> str | bytes:
    """Numbered lines of a text file, or the bytes of an image."""
    with _ordinary_file(path).open("rb") as file:
        start = file.read(8192)
        if _IMAGE.match(start):
            return _content(path)
        if b"\0" in start:
            raise ToolError(f"{path} is neither text nor a PNG, JPEG, GIF or WebP image.")
        file.seek(0)
        lines = _lines(file)
        skipped = sum(1 for _ in islice(lines, start_line - 1))
        # A numbered line takes at least three characters, so no more than these could be shown.
        page = list(islice(lines, min(max_lines, MAX_OUTPUT // 3)))
        total = skipped + len(page) + sum(1 for _ in lines)
    if not page:
        return f"[the file ends at line {total}]" if total else "[empty file]"
    shown = that_fit(_numbered(page, start_line))
    if start_line + len(shown) <= total:
        shown.append(f"[{total} lines in all: read on with start_line={start_line + len(shown)}]")
    return "\n".join(shown)


def write(path: str, content: str) -> str:
    """Creates a file with its folders, or replaces its content."""
    file = _ordinary_file(path) if Path(path).exists() else Path(path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode(errors="replace"))
    return f"Wrote {path}."


def edit(path: str, old_text: str, new_text: str, replace_all: bool) -> str:
    """Replaces exact text. The rest of the file keeps its bytes."""
    if not old_text:
        raise ToolError("old_text is empty. Quote the text to replace, or use write_file.")
    content = _content(path)
    old, new = old_text.encode(errors="replace"), new_text.encode(errors="replace")
    # The model is not shown carriage returns, so it cannot be expected to write them.
    is_crlf = 0 < content.count(b"\r\n") == content.count(b"\n")
    if is_crlf or (old not in content and _to_crlf(old) in content):
        old, new = _to_crlf(old), _to_crlf(new)
    count = content.count(old)
    if count == 0:
        raise ToolError(f"old_text is not in {path}. {_nearest(content.decode(errors='replace'), old_text)}")
    starts = [match.start() for match in islice(re.finditer(re.escape(old), content), 10)]
    places = ", ".join(str(content.count(b"\n", 0, start) + 1) for start in starts) + ", …" * (count > 10)
    if count > 1 and not replace_all:
        raise ToolError(
            f"old_text occurs {count} times in {path}, at lines {places}. Quote more, or set replace_all."
        )
    Path(path).write_bytes(content.replace(old, new))
    return f"Edited {path} at line{'s' * (count > 1)} {places}."


def search(pattern: str, path: str, glob: str, files_only: bool) -> str:
    """Searches with `git grep`, which uses every core and skips what .gitignore lists."""
    target = _existing(path)
    if not shutil.which("git"):
        raise ToolError("search needs git, which this sandbox lacks. Use grep in the shell.")
    folder = target if target.is_dir() else target.parent
    prefix = "" if folder == Path() else f"{folder}/"
    glob = re.sub(f"^{re.escape(prefix)}", "", glob)  # Models write it from the root or from `path`.
    names = _pathspecs(glob) if target.is_dir() else [f":(literal){target.name}"]
    ignored = subprocess.run(["git", "check-ignore", "-q", "--no-index", "--", path], capture_output=True)
    # A path that is ignored itself, such as a dependency's folder, is searched because it was named.
    options = ["--no-index", "--no-exclude-standard" if ignored.returncode == 0 else "--exclude-standard"]
    if files_only and pattern in (".", ".*", ""):
        # The files that lack what nothing matches: all of them, with images and empty ones.
        options += ["--no-color", "-P", "-L", "-e", "(?!)"]
    else:
        options += ["--no-color", "-I", "-P", "-l" if files_only else "-n", "-e", pattern]
    found = _first_lines(["git", "-c", "core.quotePath=false", "grep", *options, "--", *names], folder)
    lines = [
        prefix + line[:MAX_MATCH_LENGTH] + " [line cut]" * (len(line) > MAX_MATCH_LENGTH) for line in found
    ]
    shown = that_fit(lines[:MAX_MATCHES])
    if len(shown) < len(found):
        shown.append("[there are more: narrow the pattern, path or glob]")
    return "\n".join(shown) or "[no match]"


def _pathspecs(glob: str) -> list[str]:
    """Git's patterns for a glob. Git has no `{a,b}`, and its `*.py` would not look in subfolders."""
    if choice := re.fullmatch(r"(.*)\{([^{}]*)\}(.*)", glob):
        return [spec for each in choice[2].split(",") for spec in _pathspecs(choice[1] + each + choice[3])]
    magic = "glob,exclude" if glob.startswith("!") else "glob"
    return [f":({magic}){'' if '/' in glob else '**/'}{glob.lstrip('!')}"] if glob else []


def _first_lines(command: list[str], folder: Path) -> list[str]:
    """One line more than `MAX_MATCHES` at most. The search is stopped there."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe) as git:
        assert git.stdout and git.stderr  # noqa: PT018
        try:
            lines = list(islice(_lines(git.stdout), MAX_MATCHES + 1))
            if not lines and git.wait() > 1:
                raise ToolError(f"The search failed: {git.stderr.read(MAX_LINE).decode(errors='replace')}")
        finally:
            git.kill()
    return lines


def _existing(path: str) -> Path:
    if Path(path).exists():
        return Path(path)
    listed = subprocess.run(_GIT_FILES, capture_output=True).stdout if shutil.which("git") else b""
    by_name = defaultdict(list)
    for each in os.fsdecode(listed).split("\0"):
        by_name[each.rpartition("/")[2]].append(each)
    names = [Path(path).name] if Path(path).name in by_name else []
    names = names or difflib.get_close_matches(Path(path).name, by_name, cutoff=0.8)
    similar = difflib.get_close_matches(path, [each for name in names for each in by_name[name]], cutoff=0)
    hint = f"Did you mean {' or '.join(similar)}?" if similar else "Paths start at the repository's root."
    raise ToolError(f"{path} does not exist. {hint}")


def _ordinary_file(path: str) -> Path:
    file = _existing(path)
    if file.is_dir():
        names = sorted(entry.name + "/" * entry.is_dir() for entry in os.scandir(file))
        more = [f"[and {len(names) - MAX_ENTRIES} more]"] if len(names) > MAX_ENTRIES else []
        listing = "\n".join([*names[:MAX_ENTRIES], *more]) or "[nothing]"
        raise ToolError(f"{path} is a folder, not a file. It holds:\n{listing}")
    if not file.is_file():
        raise ToolError(f"{path} is a device, pipe or socket, not a file.")
    return file


def _content(path: str) -> bytes:
    file = _ordinary_file(path)
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ToolError(f"{path} is over {MAX_FILE_BYTES // 1_000_000} MB. Work on it in the shell.")
    return file.read_bytes()


def _lines(file: IO[bytes]) -> Iterator[str]:
    """The start of each line: enough to show, and to see that it was cut."""
    while line := file.readline(4 * MAX_LINE):
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = file.readline(1 << 20)
        yield line.decode(errors="replace").rstrip("\r\n")


def _numbered(lines: list[str], first: int) -> list[str]:
    return [f"{number}\t{line}" for number, line in enumerate(lines, first)]


def _nearest(content: str, wanted: str) -> str:
    """Shows the lines of `content` that are most like `wanted`, whatever their indentation."""
    lines, quoted = content.replace("\r\n", "\n").split("\n"), wanted.strip().split("\n")
    bare, bare_quoted = ([" ".join(line.split())[:MAX_LINE] for line in each] for each in (lines, quoted))

    def words(some: list[str]) -> list[str]:
        return re.findall(r"\w+|\S", "\n".join(some))[:1000]

    def likeness(start: int) -> float:
        found = words(bare[start : start + len(quoted)])
        return difflib.SequenceMatcher(None, found, words(bare_quoted), autojunk=False).ratio()

    start = max(_likely_starts(bare, bare_quoted), key=likeness, default=None)
    if start is None:
        return "Nothing in the file is like it. Read the file, and copy the text exactly."
    end = start + len(quoted)
    if bare[start:end] == bare_quoted:
        heading = "These lines differ from it in spaces or tabs:"
    else:
        heading = "The nearest match, to copy from:"
    return "\n".join([heading, *that_fit(_numbered(lines[start:end][:MAX_NEAREST_LINES], start + 1))])


def _likely_starts(lines: list[str], quoted: list[str]) -> list[int]:
    """A few places where `quoted` may start. Comparing it with every place would be too slow."""
    places = defaultdict(list)
    for number, line in enumerate(lines):
        places[line].append(number)
    # Each quoted line that is in the file votes for a start. A rare line counts for more.
    votes: Counter[int] = Counter()
    for offset, line in enumerate(quoted):
        if line and line in places:
            votes.update({number - offset: 1000 // len(places[line]) for number in places[line][:1000]})
    starts = [start for start, _ in votes.most_common(5)]
    if longest := max(quoted, key=len):
        similar = [line for line in places if longest in line] or difflib.get_close_matches(longest, places)
        starts += [places[line][0] - quoted.index(longest) for line in similar[:3]]
    return [max(0, start) for start in starts]


def _to_crlf(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
