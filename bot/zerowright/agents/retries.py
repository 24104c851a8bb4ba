"""When and how long to wait before a failed model request is sent again, for the agent and the broker."""

import time
from collections.abc import Iterator
from typing import Any

from zerowright.agents.base import Assignment
from zerowright.agents.endpoints import Endpoint
from zerowright.agents.faults import Failure, FaultCause, without_key
from zerowright.core.agent_events import diagnostic
from zerowright.core.text import one_line

ATTEMPTS = 6
ATTEMPTS_BEFORE_POSTPONING = 3
"""For an overloaded provider that has not yet answered this node, which loses nothing by being postponed."""
ATTEMPTS_WITHOUT_POSTPONING = 9
"""For an overloaded provider, where nothing will start the agent again: about six minutes."""
MAX_WAIT_SECONDS = 120
POLL_SECONDS = 0.1


def waits_before_retry(
    failure: Failure, attempt: int, endpoint: Endpoint, assignment: Assignment[Any], *, has_progress: bool
) -> Iterator[float]:
    """Yields short sleeps that add up to the wait before a retry. Raises `AgentFault` if none is left."""
    attempts = ATTEMPTS
    if failure.cause is FaultCause.OVERLOADED and not assignment.can_be_postponed:
        attempts = ATTEMPTS_WITHOUT_POSTPONING
    elif failure.cause is FaultCause.OVERLOADED and not has_progress:
        attempts = ATTEMPTS_BEFORE_POSTPONING
    wait = min(2.0**attempt, MAX_WAIT_SECONDS) if failure.retry_after is None else failure.retry_after
    if (
        not (assignment.retries and failure.cause.is_transient)
        or attempt >= attempts
        or wait > MAX_WAIT_SECONDS
    ):
        raise failure.fault(endpoint)
    detail = one_line(without_key(failure.detail, endpoint))
    assignment.log.report(diagnostic(f"asking the model again in {wait:g} s, after {detail}"))
    end = time.monotonic() + wait
    while (left := end - time.monotonic()) > 0:
        yield min(left, POLL_SECONDS)
        assignment.log.write("")  # Resets the silence timer: this wait is not the agent's.
