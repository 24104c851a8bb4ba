"""The queue of a run that someone waits for at a terminal: the same jobs, done in this process."""

import time
from collections.abc import Callable

from zerowright.engine.jobs import Job
from zerowright.ledger.database import Transaction

LINGER_SECONDS = 5
NAP_SECONDS = 0.2


class InlineQueue:
    def __init__(self) -> None:
        self._due: dict[Job, float] = {}

    def put(self, tx: Transaction, job: Job) -> None:
        tx.after_commit.append(lambda: self._due.update({job: time.monotonic() + job.delay}))

    def drain(self, work: Callable[[Job], bool], needed: Callable[[], bool]) -> None:
        """Once nothing is `needed`, only a short wait is worth it: a dead sink must not hold the shell."""
        while self._due:
            job, due = min(self._due.copy().items(), key=lambda entry: entry[1])
            wait = due - time.monotonic()
            if wait > LINGER_SECONDS and not needed():
                return
            if wait > 0:
                # In short naps, since an interruption brings a job that is due at once.
                time.sleep(min(wait, NAP_SECONDS))
                continue
            del self._due[job]
            while work(job):
                pass
