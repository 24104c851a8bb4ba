"""The queue of a run that someone waits for at a terminal: the same jobs, done in this process."""

import time
from collections.abc import Callable

from zerowright.engine.jobs import Job
from zerowright.ledger.database import Transaction

LINGER_SECONDS = 5


class InlineQueue:
    def __init__(self) -> None:
        self._due: dict[Job, float] = {}

    def put(self, tx: Transaction, job: Job) -> None:
        tx.after_commit.append(lambda: self._due.update({job: time.monotonic() + job.delay}))

    def drain(self, work: Callable[[Job], bool], needed: Callable[[], bool]) -> None:
        """Once nothing is `needed`, only a short wait is worth it: a dead sink must not hold the shell."""
        while self._due:
            job = min(self._due, key=self._due.__getitem__)
            wait = self._due.pop(job) - time.monotonic()
            if wait > LINGER_SECONDS and not needed():
                return
            time.sleep(max(0, wait))
            while work(job):
                pass
