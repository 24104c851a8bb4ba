"""Jobs, their retry delays, and the two queues: a server's, and that of a command at a terminal."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from zerowright.core.errors import RetryLater
from zerowright.ledger import jobs
from zerowright.ledger.database import Ledger, Transaction
from zerowright.ledger.wakeups import wakeups_for

JobKind = Literal["deliveries", "runs", "outbox", "watches", "schedules"]

MAX_ATTEMPTS = 16
LONGEST_BACKOFF = 600
LONGEST_WAIT = 3600
SHORT_DELAY_SECONDS = 5
POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Job:
    """A request to look for work of one kind in one lane. Jobs of a kind and lane run one at a time."""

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
    if error.seconds is not None:
        return min(LONGEST_WAIT, error.seconds)
    return float(min(LONGEST_BACKOFF, 0.25 * 3 ** (attempt - 1)))


class DurableQueue:
    """Stores jobs in the ledger, where the `Consumer` of any worker finds them."""

    def __init__(self, ledger: Ledger) -> None:
        self._wakeups = wakeups_for(ledger)

    def put(self, tx: Transaction, job: Job) -> None:
        jobs.add(tx, job.kind, job.lane, job.delay)
        self._wakeups.send(tx)


class InlineQueue:
    """Keeps jobs in memory, for this process to run."""

    def __init__(self) -> None:
        self._due: dict[Job, float] = {}

    def put(self, tx: Transaction, job: Job) -> None:
        tx.after_commit.append(lambda: self._due.update({job: time.monotonic() + job.delay}))

    def drain(self, work: Callable[[Job], bool], needed: Callable[[], bool]) -> None:
        """Runs jobs until none is left. Unless `needed`, it skips long delays, such as a failing sink's."""
        while self._due:
            job, due = min(self._due.copy().items(), key=lambda entry: entry[1])
            wait = due - time.monotonic()
            if wait > SHORT_DELAY_SECONDS and not needed():
                return
            if wait > 0:
                # Sleep briefly, since Ctrl-C adds a job that is due at once.
                time.sleep(min(wait, POLL_SECONDS))
                continue
            del self._due[job]
            while work(job):
                pass
