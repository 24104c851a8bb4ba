"""Stores a worktree's files as blobs, byte for byte, and opens each again only after it has changed."""

import os
import stat
from collections.abc import Callable, Mapping
from pathlib import Path

from zerowright.workspace import folder
from zerowright.workspace.listing import EXECUTABLE, FILE, SYMLINK, TreeEntry
from zerowright.workspace.store import ObjectStore

MAX_FILE_BYTES = 100 * 2**20  # GitHub's own limit.
OVERSIZE, UNREADABLE = "oversize", "unreadable"
"""These take the place of the blob's id for a file that is not stored."""

Files = Mapping[str, os.stat_result]


class Hashes:
    def __init__(self, store: ObjectStore, root: Path, now: Callable[[], int]) -> None:
        self._store, self._root, self._now = store, root, now
        self._known: dict[str, tuple[tuple[int, ...], TreeEntry]] = {}

    def entries(self, files: Files) -> dict[str, TreeEntry]:
        started = self._now()
        entries, unknown = {}, []
        for path, status in files.items():
            if (known := self._known.get(path)) and known[0] == _signature(status):
                entries[path] = known[1]
            elif status.st_size > MAX_FILE_BYTES:
                entries[path] = TreeEntry(_mode(status), OVERSIZE)
            else:
                unknown.append(path)
        if unknown:
            blobs = self._store_files({path: files[path] for path in unknown})
            entries |= {path: TreeEntry(_mode(files[path]), blobs.get(path, UNREADABLE)) for path in unknown}
            self.remember(started, {path: files[path] for path in blobs}, entries)
        return entries

    def remember(self, now: int, files: Files, entries: Mapping[str, TreeEntry]) -> None:
        for path, status in files.items():
            # A file written in the clock's current tick could change again and look the same.
            if status.st_ctime_ns < now and path in entries:
                self._known[path] = (_signature(status), entries[path])

    def _store_files(self, files: Files) -> dict[str, str]:
        with self._store.scratch() as git:
            copies = {
                str(number): path
                for number, (path, status) in enumerate(files.items())
                if folder.copy(self._root, path, status, git.folder / str(number))
            }
            names = "".join(f"{name}\n" for name in copies).encode()
            blobs = git("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=names).line.split()
        return dict(zip(copies.values(), blobs, strict=True))


def _signature(status: os.stat_result) -> tuple[int, ...]:
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _mode(status: os.stat_result) -> str:
    if stat.S_ISLNK(status.st_mode):
        return SYMLINK
    return EXECUTABLE if status.st_mode & stat.S_IXUSR else FILE
