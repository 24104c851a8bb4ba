"""Limits the disk space that a run's commands fill. Only root can set a quota, so it is measured."""

import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Lock, Thread

POLL_SECONDS = 0.5
RECOUNT_SECONDS = 60


class DiskLimit:
    """One limit for all the commands that share it."""

    def __init__(self, gigabytes: float, scratch: Path) -> None:
        """`scratch` counts in full, with the worktrees in which no command is running."""
        self.gigabytes = gigabytes
        self._folders = [scratch]
        self._left = gigabytes * 10**9
        self._free: int | None = None
        self._counted, self._lock = time.monotonic(), Lock()

    @contextmanager
    def watching(self, folders: Sequence[Path], stop: Callable[[], None]) -> Iterator[Event]:
        """Counts `folders` too for a while. Past the limit, it sets the yielded event and calls `stop`."""
        ended, exceeded = Event(), Event()

        def watch() -> None:
            with suppress(FileNotFoundError):  # The command has ended, and its folders are gone.
                if self._is_exceeded_before(ended, folders[0]):
                    exceeded.set()
                    stop()

        if self._free is None:
            self._free = shutil.disk_usage(folders[0]).free
        self._folders += folders
        Thread(target=watch, daemon=True).start()
        try:
            yield exceeded
        finally:
            ended.set()
            for folder in folders:
                self._folders.remove(folder)

    def _is_exceeded_before(self, ended: Event, place: Path) -> bool:
        while not ended.wait(POLL_SECONDS):
            if self._bytes_left(place) < 0:
                return not ended.is_set()
        return False

    def _bytes_left(self, place: Path) -> float:
        """Counting files is slow, so it waits until the whole disk has lost as much as the run had left."""
        with self._lock:
            before, self._free = self._free or 0, shutil.disk_usage(place).free
            self._left -= max(before - self._free, 0)
            if self._left < 0 or time.monotonic() > self._counted + RECOUNT_SECONDS:
                self._left = self.gigabytes * 10**9 - bytes_in(list(self._folders))
                self._counted = time.monotonic()
            return self._left


def bytes_in(folders: Sequence[Path]) -> int:
    """The disk space that the folders take together. What cannot be read does not count."""
    usage = subprocess.run(["du", "-skc", *folders], capture_output=True, check=False).stdout
    return int(usage.splitlines()[-1].split()[0]) * 1024
