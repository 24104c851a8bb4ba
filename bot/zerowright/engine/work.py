"""Does the next thing in a job's lane."""

from zerowright.engine.advance import advance
from zerowright.engine.intake import handle_next
from zerowright.engine.jobs import Job
from zerowright.engine.sending import send_next
from zerowright.engine.services import Services

_WORK = {"deliveries": handle_next, "runs": advance, "outbox": send_next}


def work(services: Services, job: Job) -> bool:
    """True when there may be more to do."""
    return _WORK[job.kind](services, job.lane)
