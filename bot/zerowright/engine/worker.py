"""A worker: it takes jobs, keeps its lease, and does the chores."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event

from zerowright.engine.cleanup import clean_up
from zerowright.engine.outbox.send import send_next
from zerowright.engine.queue.durable import DurableQueue
from zerowright.engine.queue.jobs import Job, JobKind
from zerowright.engine.queue.lease import new_worker_id
from zerowright.engine.queue.periodic import run_periodically
from zerowright.engine.runs.advance import advance
from zerowright.engine.services import Services
from zerowright.engine.triggers.ci_watch import poll_watch
from zerowright.engine.triggers.missed_webhooks import recover_missed_webhooks
from zerowright.engine.triggers.schedules import run_schedules
from zerowright.engine.triggers.webhooks import handle_next

TAKE_OVER_SECONDS = 1
TIDY_SECONDS = 3600


@contextmanager
def run_worker(services: Services) -> Iterator[None]:
    queue, worker, ended = services.queue, new_worker_id(), Event()
    assert isinstance(queue, DurableQueue)
    # The lease comes first: the others would take over the jobs of a worker that has none.
    with services.lease.held(services.ledger, services.home, worker):
        try:
            with queue.working(worker, partial(do_job, services), services.config.concurrency):
                run_periodically(queue.take_over, TAKE_OVER_SECONDS, ended)
                run_periodically(
                    partial(recover_missed_webhooks, services), services.config.poll_seconds, ended
                )
                run_periodically(partial(clean_up, services), TIDY_SECONDS, ended)
                run_periodically(queue.prune, TIDY_SECONDS, ended)
                yield
        finally:
            ended.set()


_WORK: dict[JobKind, Callable[[Services, str], bool]] = {
    "deliveries": handle_next,
    "runs": advance,
    "outbox": send_next,
    "watches": poll_watch,
    "schedules": run_schedules,
}


def do_job(services: Services, job: Job) -> bool:
    """True when there may be more to do."""
    return _WORK[job.kind](services, job.lane)
