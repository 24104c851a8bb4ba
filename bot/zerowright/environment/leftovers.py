"""Removes the files that one check left behind, so that the next can reuse its environment."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from zerowright.workspace.folder import remove


class FileInventory:
    """A record of the files now in some folders. No sandbox may be running in them."""

    def __init__(self, *roots: Path) -> None:
        self._roots = roots
        self._known: dict[str, tuple[int, ...]] | None
        try:
            self._known = dict(self._walk(within=None))
        except OSError:
            self._known = None

    def restore(self) -> bool:
        """Deletes every new file. Returns False if one was changed or removed, which cannot be undone."""
        if self._known is None:
            return False
        try:
            found = dict(self._walk(within=self._known))
            if not self._known.items() <= found.items():
                return False
            for path in found.keys() - self._known.keys():
                (remove if stat.S_ISDIR(found[path][0]) else Path.unlink)(Path(path))
        except OSError:
            return False
        return True

    def _walk(self, within: dict[str, tuple[int, ...]] | None) -> Iterator[tuple[str, tuple[int, ...]]]:
        folders = list(map(str, self._roots))
        while folders:
            for entry in list(os.scandir(folders.pop())):
                status = entry.stat(follow_symlinks=False)
                if not stat.S_ISDIR(status.st_mode):
                    yield entry.path, (status.st_mode, status.st_ino, status.st_size, status.st_ctime_ns)
                    continue
                yield entry.path, (status.st_mode,)
                if within is None or entry.path in within:
                    folders.append(entry.path)
