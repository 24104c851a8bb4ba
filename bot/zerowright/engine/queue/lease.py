"""A worker may act only while the others can see that it is alive."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import sqlalchemy as sa
import structlog
from filelock import FileLock, Timeout

from zerowright.engine.queue.periodic import run_periodically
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

    def check(self) -> None:
        """Called before each commit and each request. Exiting kills our agents, and we are restarted."""
        if self._renewed is not None and time.monotonic() - self._renewed > VALID_SECONDS:
            log.error("worker was frozen or cut off from the database; exiting")
            os._exit(1)

    @contextmanager
    def held(self, ledger: Ledger, home: Path, worker: str) -> Iterator[None]:
        """Beats, and gives up any worker that has stopped beating."""
        ended = Event()

        def beat() -> None:
            started = time.monotonic()
            with ledger.transaction() as tx:
                # Behind the writes of many busy runs, the lease would lapse.
                tx.jump_the_queue()
                alive = workers.beat(tx, worker)
            self._renewed = started if alive else float("-inf")
            self.check()
            remove_dead_workers(ledger, home)

        sa.event.listen(ledger.engine, "commit", lambda _connection: self.check())
        with FileLock(_locks(home) / worker):
            with ledger.transaction() as tx:
                workers.join(tx, worker)
            self._renewed = time.monotonic()
            threads = [run_periodically(beat, BEAT_SECONDS, ended), run_periodically(self.check, 1, ended)]
            try:
                yield
            finally:
                ended.set()
                for thread in threads:
                    thread.join()
                self._renewed = None


def remove_dead_workers(ledger: Ledger, home: Path) -> None:
    """The kernel frees a dead process's lock, so this machine's dead need not be silent for long first."""
    gone = [file for file in _locks(home).iterdir() if _is_free(file)]
    with ledger.transaction() as tx:
        tx.jump_the_queue()  # The next beat waits for this.
        workers.give_up(tx, DEAD_SECONDS, gone=[file.name for file in gone])
    for file in gone:
        file.unlink(missing_ok=True)


def new_worker_id() -> str:
    return secrets.token_hex(8)


def _locks(home: Path) -> Path:
    folder = home / "workers"
    folder.mkdir(exist_ok=True)
    return folder


def _is_free(file: Path) -> bool:
    try:
        with FileLock(file, timeout=0):
            return True
    except Timeout:
        return False
