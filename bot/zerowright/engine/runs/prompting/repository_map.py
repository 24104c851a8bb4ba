"""A map of a repository's files and folders that fits in a prompt, however large the repository is."""

import heapq
from collections import defaultdict
from collections.abc import Iterable

MAX_CHARACTERS = 6_000
MAX_NAMES = 60


def repository_map(paths: Iterable[str], limit: int = MAX_CHARACTERS) -> str:
    """A line for each folder that fits, with what it holds. A subfolder shows its number of files.

    Shallow folders are listed first, then large ones. Hidden folders come after all others.
    """
    entries = _entries_by_folder(paths)
    lines: dict[str, str] = {}
    waiting = [(False, 0, 0, "")]
    while waiting:
        is_hidden, depth, _, folder = heapq.heappop(waiting)
        # A folder that holds only another, as in Java's `com/example/`, needs no line.
        while folder and len(entries[folder]) == 1 and (only := next(iter(entries[folder]))).endswith("/"):
            folder += only
        line = _line(folder, entries[folder])[: MAX_CHARACTERS // 3]
        if len(line) >= limit:
            continue
        lines[folder], limit = line, limit - len(line) - 1
        for name, files in entries[folder].items():
            if name.endswith("/"):
                heapq.heappush(waiting, (is_hidden or name.startswith("."), depth + 1, -files, folder + name))
    return "\n".join(lines[folder] for folder in sorted(lines))


def _entries_by_folder(paths: Iterable[str]) -> defaultdict[str, dict[str, int]]:
    """The names in each folder, each with the number of files that it stands for."""
    names = defaultdict(list)
    for path in paths:
        parent, _, name = path.rpartition("/")
        names[parent].append(name)
    entries: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for parent, files in names.items():
        folder = ""
        for step in filter(None, parent.split("/")):
            entries[folder][f"{step}/"] = entries[folder].get(f"{step}/", 0) + len(files)
            folder += f"{step}/"
        entries[folder] |= dict.fromkeys(files, 1)
    return entries


def _line(folder: str, entries: dict[str, int]) -> str:
    names = sorted(entries, key=lambda name: (not name.endswith("/"), name.startswith("."), name))
    shown = [f"{name} ({entries[name]})" if name.endswith("/") else name for name in names[:MAX_NAMES]]
    more = [f"and {len(names) - MAX_NAMES} more"] if len(names) > MAX_NAMES else []
    return f"{folder or './'}: {', '.join([*shown, *more])}"
