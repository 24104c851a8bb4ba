"""A worker's lease. Heartbeats renew it, and other workers take over the jobs of one that has expired."""

import os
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

HEARTBEAT_SECONDS = 2
VALID_SECONDS = 15
DEAD_SECONDS = 20
"""Later than the lease ends, so that the old holder has stopped before a new one starts."""

log = structlog.get_logger()


class Lease:
    def __init__(self) -> None:
        self._renewed: float | None = None

    def check(self) -> None:
        """Exits if the lease has expired, which kills its agents. Called before each commit and request."""
        if self._renewed is not None and time.monotonic() - self._renewed > VALID_SECONDS:
            log.error("worker was frozen or cut off from the database; exiting")
            os._exit(1)

    @contextmanager
    def held(self, ledger: Ledger, home: Path, worker: str) -> Iterator[None]:
        """Sends heartbeats until the block ends, and removes workers that have stopped sending theirs."""
        ended = Event()

        def heartbeat() -> None:
            started = time.monotonic()
            with ledger.transaction() as tx:
                # Queued behind the writes of many busy runs, the lease would expire.
                tx.lock_with_priority()
                alive = workers.heartbeat(tx, worker)
            self._renewed = started if alive else float("-inf")
            self.check()
            remove_dead_workers(ledger, home)

        sa.event.listen(ledger.engine, "commit", lambda _connection: self.check())
        with FileLock(_locks(home) / worker):
            with ledger.transaction() as tx:
                workers.register(tx, worker)
            self._renewed = time.monotonic()
            tasks = {heartbeat: HEARTBEAT_SECONDS, self.check: 1}
            threads = [run_periodically(task, seconds, ended) for task, seconds in tasks.items()]
            try:
                yield
            finally:
                ended.set()
                for thread in threads:
                    thread.join()
                self._renewed = None


def remove_dead_workers(ledger: Ledger, home: Path) -> None:
    """Removes workers with no recent heartbeat, and at once local ones whose file lock is free."""
    gone = [file for file in _locks(home).iterdir() if _is_free(file)]
    with ledger.transaction() as tx:
        tx.lock_with_priority()  # The next heartbeat waits for this.
        workers.remove_dead(tx, DEAD_SECONDS, gone=[file.name for file in gone])
    for file in gone:
        file.unlink(missing_ok=True)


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
