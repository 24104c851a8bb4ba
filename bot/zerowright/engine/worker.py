"""A worker: it takes jobs, keeps its lease, and does the chores."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event

from zerowright.engine.catch_up import catch_up
from zerowright.engine.durable import DurableQueue
from zerowright.engine.housekeeping import tidy
from zerowright.engine.lease import new_worker_id, repeat
from zerowright.engine.services import Services
from zerowright.engine.work import work

TIDY_SECONDS = 3600


@contextmanager
def working(services: Services) -> Iterator[None]:
    queue, worker, ended = services.queue, new_worker_id(), Event()
    assert isinstance(queue, DurableQueue)
    launched = Event()

    def take_over(dead: list[str]) -> None:
        launched.wait()
        queue.take_over(dead)

    # The lease comes first: a job must never belong to a worker whom the others do not know to miss.
    with services.lease.held(services.ledger, services.home, worker, take_over):
        try:
            with queue.working(worker, partial(work, services), services.config.concurrency):
                launched.set()
                repeat(partial(catch_up, services), services.config.poll_seconds, ended)
                repeat(partial(tidy, services), TIDY_SECONDS, ended)
                repeat(queue.prune, TIDY_SECONDS, ended)
                yield
        finally:
            launched.set()
            ended.set()
