"""A job is a wake-up: "look at this lane". What there is to do, and in which order, is in the ledger."""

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
