"""The queue of a run that someone waits for at a terminal: the same jobs, done in this process."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from zerowright.core.errors import RetryLater
from zerowright.ledger.database import Transaction

JobKind = Literal["deliveries", "runs", "outbox", "watches", "schedules"]

MAX_ATTEMPTS = 16
LONGEST_BACKOFF = 600
LONGEST_WAIT = 3600


@dataclass(frozen=True)
class Job:
    kind: JobKind
    lane: str
    delay: float = 0


class Queue(Protocol):
    def put(self, tx: Transaction, job: Job) -> None:
        """The job exists only if the transaction commits."""


def backoff(error: Exception, attempt: int) -> float | None:
    """How long to wait after the `attempt`-th failure in a row, or None to give up."""
    if not isinstance(error, RetryLater) or attempt >= MAX_ATTEMPTS:
        return None
    return min(
        LONGEST_WAIT,
        error.seconds if error.seconds is not None else min(LONGEST_BACKOFF, 0.25 * 3 ** (attempt - 1)),
    )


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
