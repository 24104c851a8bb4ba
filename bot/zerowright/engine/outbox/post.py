"""The way out. What is posted here is sent after its transaction commits, and survives a restart."""

from typing import Annotated, Literal

from pydantic import Field

from zerowright.core.notification import Notification
from zerowright.core.records import Record
from zerowright.core.runs.run import Run
from zerowright.engine.queue.jobs import Job
from zerowright.engine.services import Services
from zerowright.github import writes
from zerowright.ledger import outbox
from zerowright.ledger.database import Transaction


class Notify(Record):
    kind: Literal["notify"] = "notify"
    sink: str
    notification: Notification


Effect = writes.AnyWrite | Notify


class OutboxPayload(Record):
    effect: Annotated[Effect, Field(discriminator="kind")]
    awaited: bool = False
    """Its run goes on only when this has been sent, or has failed."""


def outbox_key(run: Run, name: str) -> str:
    return f"{run.id}/{name}"


def post_for_run(
    services: Services, tx: Transaction, run: Run, name: str, effect: Effect, awaited: bool = False
) -> None:
    """Posting under a name again revises what was posted."""
    # A lane of its own for each sink, so that a dead one holds up nothing else.
    lane = f"{run.lane}/{effect.sink}" if isinstance(effect, Notify) else run.lane
    _post(services, tx, outbox_key(run, name), run.id, lane, OutboxPayload(effect=effect, awaited=awaited))


def post_in_lane(
    services: Services, tx: Transaction, lane: str, key: str, write: writes.AnyWrite, delay: float = 0
) -> None:
    """For a write that belongs to a thread or a repository rather than to a run."""
    _post(services, tx, key, None, lane, OutboxPayload(effect=write), delay)


def _post(
    services: Services,
    tx: Transaction,
    key: str,
    run: str | None,
    lane: str,
    envelope: OutboxPayload,
    delay: float = 0,
) -> None:
    content = envelope.model_dump_json()
    sink = envelope.effect.sink if isinstance(envelope.effect, Notify) else None
    if outbox.add(tx, key, run, lane, content, sink) or outbox.revise(tx, key, content):
        services.queue.put(tx, Job("outbox", lane, delay))
