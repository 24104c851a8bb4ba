"""The worker: it takes jobs from the queue, renews its lease and runs the periodic tasks."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event

from zerowright.engine.cleanup import clean_up
from zerowright.engine.dispatch import do_job
from zerowright.engine.queue.consumer import Consumer
from zerowright.engine.queue.periodic import run_periodically
from zerowright.engine.services import Services
from zerowright.engine.triggers.missed_webhooks import recover_missed_webhooks

CLEAN_UP_SECONDS = 3600


@contextmanager
def run_worker(services: Services) -> Iterator[None]:
    config, worker, ended = services.config, secrets.token_hex(8), Event()
    consumer = Consumer(services.ledger, worker, partial(do_job, services))
    # The lease comes first: the others would take over the jobs of a worker that has none.
    with services.lease.held(services.ledger, services.home, worker):
        try:
            with consumer.consuming(config.concurrency):
                run_periodically(partial(recover_missed_webhooks, services), config.poll_seconds, ended)
                run_periodically(partial(clean_up, services), CLEAN_UP_SECONDS, ended)
                yield
        finally:
            ended.set()
