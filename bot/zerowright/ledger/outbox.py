"""What waits to be sent. A key names one thing in the world outside, which is made once."""

import time
from dataclasses import dataclass, fields
from typing import Literal

import sqlalchemy as sa

from zerowright.core.redaction.redactor import Redacted
from zerowright.ledger.database import Transaction
from zerowright.ledger.tables import outbox


@dataclass(frozen=True)
class OutboxEntry:
    key: str
    run: str | None
    lane: str
    effect: str
    state: Literal["pending", "sent", "failed"]
    attempts: int
    not_before: float
    revision: int
    result: str | None
    error: str | None


_LETTERS = sa.select(*(outbox.c[field.name] for field in fields(OutboxEntry)))


def add(tx: Transaction, key: str, run: str | None, lane: str, effect: str, sink: str | None = None) -> bool:
    """False when the key is taken."""
    fresh = {"state": "pending", "attempts": 0, "not_before": 0, "revision": 0, "created": time.time()}
    return tx.insert_new(outbox, key=key, run=run, lane=lane, effect=effect, sink=sink, **fresh)


def revise(tx: Transaction, key: str, effect: str) -> bool:
    """Replaces what a letter says. Revisions that pile up before it is sent cost one request."""
    stale = outbox.update().where(outbox.c.key == key, outbox.c.effect != effect)
    return bool(
        tx.execute(stale.values(effect=effect, state="pending", revision=outbox.c.revision + 1)).rowcount
    )


def find(tx: Transaction, key: str) -> OutboxEntry | None:
    row = tx.execute(_LETTERS.where(outbox.c.key == key)).first()
    return OutboxEntry(**row._asdict()) if row else None


def first_pending(tx: Transaction, lane: str) -> OutboxEntry | None:
    pending = _LETTERS.where(outbox.c.lane == lane, outbox.c.state == "pending")
    row = tx.execute(pending.order_by(outbox.c.seq).limit(1)).first()
    return OutboxEntry(**row._asdict()) if row else None


def last_tried(tx: Transaction, sink: str) -> OutboxEntry | None:
    """The newest notification for this sink that arrived, or that has an error."""
    tried = _LETTERS.where(outbox.c.sink == sink, (outbox.c.state == "sent") | outbox.c.error.is_not(None))
    row = tx.execute(tried.order_by(outbox.c.seq.desc()).limit(1)).first()
    return OutboxEntry(**row._asdict()) if row else None


def count_attempt(tx: Transaction, entry: OutboxEntry, in_flight: float) -> None:
    """Recorded before sending, so that after a crash we know to wait and look before we send again."""
    _update(tx, entry, attempts=entry.attempts + 1, not_before=time.time() + in_flight)


def mark_sent(tx: Transaction, entry: OutboxEntry, result: str) -> None:
    state = _unless_revised(entry, "sent")
    _update(tx, entry, state=state, result=result, attempts=0, not_before=0, error=None)


def mark_failed(tx: Transaction, entry: OutboxEntry, error: Redacted) -> None:
    _update(tx, entry, state=_unless_revised(entry, "failed"), not_before=0, error=error)


def postpone(tx: Transaction, entry: OutboxEntry, seconds: float, error: Redacted | None = None) -> None:
    _update(tx, entry, not_before=time.time() + seconds, error=error)


def retry_failed(tx: Transaction, run: str, lane: str) -> None:
    failed = outbox.update().where(outbox.c.run == run, outbox.c.lane == lane, outbox.c.state == "failed")
    tx.execute(failed.values(state="pending", attempts=1, not_before=0))


def hurry(tx: Transaction, lane: str) -> None:
    tx.execute(outbox.update().where(outbox.c.lane == lane, outbox.c.state == "pending").values(not_before=0))


def _unless_revised(entry: OutboxEntry, state: str) -> sa.Case[str]:
    return sa.case((outbox.c.revision == entry.revision, state), else_="pending")


def _update(tx: Transaction, entry: OutboxEntry, **values: object) -> None:
    tx.execute(outbox.update().where(outbox.c.key == entry.key).values(values))
