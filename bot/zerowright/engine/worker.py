"""A worker: it takes jobs, keeps its lease, and does the chores."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event

from zerowright.engine.catch_up import catch_up
from zerowright.engine.chores import repeat
from zerowright.engine.durable import DurableQueue
from zerowright.engine.housekeeping import tidy
from zerowright.engine.lease import new_worker_id
from zerowright.engine.services import Services
from zerowright.engine.work import work

TAKE_OVER_SECONDS = 1
TIDY_SECONDS = 3600


@contextmanager
def working(services: Services) -> Iterator[None]:
    queue, worker, ended = services.queue, new_worker_id(), Event()
    assert isinstance(queue, DurableQueue)
    # The lease comes first: the others would take over the jobs of a worker that has none.
    with services.lease.held(services.ledger, services.home, worker):
        try:
            with queue.working(worker, partial(work, services), services.config.concurrency):
                repeat(queue.take_over, TAKE_OVER_SECONDS, ended)
                repeat(partial(catch_up, services), services.config.poll_seconds, ended)
                repeat(partial(tidy, services), TIDY_SECONDS, ended)
                repeat(queue.prune, TIDY_SECONDS, ended)
                yield
        finally:
            ended.set()
