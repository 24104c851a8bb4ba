"""Does the next thing in a job's lane."""

from collections.abc import Callable

from zerowright.engine.advance import advance
from zerowright.engine.intake import handle_next
from zerowright.engine.jobs import Job, JobKind
from zerowright.engine.looking import look
from zerowright.engine.schedules import keep_timetable
from zerowright.engine.sending import send_next
from zerowright.engine.services import Services

_WORK: dict[JobKind, Callable[[Services, str], bool]] = {
    "deliveries": handle_next,
    "runs": advance,
    "outbox": send_next,
    "watches": look,
    "schedules": keep_timetable,
}


def work(services: Services, job: Job) -> bool:
    """True when there may be more to do."""
    return _WORK[job.kind](services, job.lane)
