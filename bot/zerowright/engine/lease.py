"""A worker may act only while the others can see that it is alive."""

import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

import structlog
from filelock import FileLock, Timeout

from zerowright.ledger import workers
from zerowright.ledger.database import Ledger

BEAT_SECONDS = 2
VALID_SECONDS = 15
DEAD_SECONDS = 20
"""Later than the lease ends, so that the old holder has stopped before a new one starts."""

log = structlog.get_logger()


class Lease:
    def __init__(self) -> None:
        self._renewed: float | None = None
        self._resign: Callable[[], None] = lambda: None

    def resign(self) -> None:
        """For a worker that is about to exit: lets the others take over now, not once it has been silent."""
        self._resign()

    def check(self) -> None:
        """Called before anything leaves the process. Exiting kills our agents, and we are restarted."""
        if self._renewed is not None and time.monotonic() - self._renewed > VALID_SECONDS:
            log.error("worker was frozen or cut off from the database; exiting")
            os._exit(1)

    @contextmanager
    def held(
        self, ledger: Ledger, home: Path, worker: str, take_over: Callable[[list[str]], object]
    ) -> Iterator[None]:
        """Beats, and hands the jobs of any worker that has stopped beating to `take_over`."""
        folder, ended = home / "workers", Event()
        folder.mkdir(exist_ok=True)

        def beat() -> None:
            started = time.monotonic()
            with ledger.transaction() as tx:
                alive = workers.beat(tx, worker)
                dead = workers.give_up(tx, DEAD_SECONDS, gone=_gone(folder, worker))
            self._renewed = started if alive else float("-inf")
            self.check()
            if dead:
                log.warning("taking over", workers=dead)
                take_over(dead)
                with ledger.transaction() as tx:
                    workers.forget(tx, dead)
                for name in dead:
                    (folder / name).unlink(missing_ok=True)

        def resign() -> None:
            ended.set()
            with ledger.transaction() as tx:
                workers.give_up(tx, DEAD_SECONDS, gone=[worker])

        self._resign = resign
        with FileLock(folder / worker):
            with ledger.transaction() as tx:
                workers.join(tx, worker)
            self._renewed = time.monotonic()
            threads = [repeat(beat, BEAT_SECONDS, ended), repeat(self.check, 1, ended)]
            try:
                yield
            finally:
                ended.set()
                for thread in threads:
                    thread.join()
                self._renewed = None
                resign()


def new_worker_id() -> str:
    return secrets.token_hex(8)


def repeat(task: Callable[[], object], seconds: float, ended: Event) -> Thread:
    """Now, and then again and again, whatever it raises."""

    def loop() -> None:
        while not ended.is_set():
            try:
                task()
            except Exception as error:
                log.warning("a chore failed", reason=f"{type(error).__name__}: {error}")
                ended.wait(1)
            ended.wait(seconds)

    thread = Thread(target=loop, daemon=True)
    thread.start()
    return thread


def _gone(folder: Path, ourselves: str) -> list[str]:
    """The kernel frees a dead process's lock, so on one machine a restart need not wait for silence."""

    def is_free(file: Path) -> bool:
        try:
            with FileLock(file, timeout=0):
                return True
        except Timeout:
            return False

    return [file.name for file in folder.iterdir() if file.name != ourselves and is_free(file)]
