"""Carries out intents. Webhooks, the command line and schedules all enter the engine here."""

import structlog

from zerowright.core.intents import Intent, Start
from zerowright.core.run import Run
from zerowright.engine import outbox
from zerowright.engine.announce import announce
from zerowright.engine.jobs import Job
from zerowright.engine.services import Services
from zerowright.github import writes
from zerowright.ledger import runs
from zerowright.ledger.database import Transaction

log = structlog.get_logger()


def carry_out(services: Services, tx: Transaction, intent: Intent) -> None:
    start(services, tx, intent)


def start(services: Services, tx: Transaction, intent: Start) -> Run | None:
    order = intent.order
    run = runs.create(tx, intent.trigger, order)
    if run is None:
        return None
    log.info(f"Run {run.id} is for {order.place}.", run=run.id, repository=order.place, by=order.by)
    if order.thread:
        reaction = writes.React(repository=order.github, subject=f"issues/{order.thread.number}")
        outbox.post(services, tx, run, "reaction", reaction)
    announce(services, tx, run.id, run.state, run.notice)
    services.queue.put(tx, Job("runs", run.lane))
    return run
