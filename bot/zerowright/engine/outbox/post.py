"""Adds entries to the outbox. They are sent after their transaction commits, even across a restart."""

from typing import Annotated, Literal

from pydantic import Field

from zerowright.core.notification import Notification
from zerowright.core.order import Repository, Thread
from zerowright.core.records import Record
from zerowright.core.runs.run import Run
from zerowright.engine.queue.jobs import Job, Queue
from zerowright.github import writes
from zerowright.github.proposals import ProposeFile
from zerowright.ledger import outbox
from zerowright.ledger.database import Transaction


class Notify(Record):
    kind: Literal["notify"] = "notify"
    sink: str
    notification: Notification


Effect = writes.AnyWrite | ProposeFile | Notify


class OutboxPayload(Record):
    effect: Annotated[Effect, Field(discriminator="kind")]
    awaited: bool = False
    """Whether its run waits until this has been sent or has failed."""
    is_progress: bool = False
    """It only shows that work is under way, so it is dropped near GitHub's limit on writes."""


def outbox_key(run: Run, name: str) -> str:
    return f"{run.id}/{name}"


def post_for_run(
    queue: Queue, tx: Transaction, run: Run, name: str, effect: Effect, awaited: bool = False
) -> None:
    """Posting again under the same name edits what was posted."""
    # Each sink has its own lane, so that one that is down delays nothing else.
    lane = f"{run.lane}/{effect.sink}" if isinstance(effect, Notify) else run.lane
    if _store(tx, outbox_key(run, name), run.id, lane, OutboxPayload(effect=effect, awaited=awaited)):
        queue.put(tx, Job("outbox", lane))


def post_in_lane(
    queue: Queue,
    tx: Transaction,
    lane: str,
    key: str,
    write: writes.AnyWrite,
    delay: float = 0,
    is_progress: bool = False,
) -> None:
    """Posts a write that belongs to a thread or a repository rather than to a run."""
    if _store(tx, key, None, lane, OutboxPayload(effect=write, is_progress=is_progress)):
        queue.put(tx, Job("outbox", lane, delay))


def post_reaction(
    queue: Queue, tx: Transaction, trigger: str, repository: Repository, thread: Thread
) -> None:
    """Reacts to the issue or comment that gave an order, to show that the order has arrived."""
    if thread.subject:
        reaction = writes.AddReaction(repository=repository, subject=thread.subject)
        lane = repository.lane(thread.number)
        post_in_lane(queue, tx, lane, f"{trigger}/reaction", reaction, is_progress=True)


def _store(tx: Transaction, key: str, run: str | None, lane: str, payload: OutboxPayload) -> bool:
    content = payload.model_dump_json()
    sink = payload.effect.sink if isinstance(payload.effect, Notify) else None
    return outbox.add(tx, key, run, lane, content, sink) or outbox.revise(tx, key, content)
