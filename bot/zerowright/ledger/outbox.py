"""Writes to GitHub and notifications, stored until they are sent. Each key is one thing, created once."""

import time
from dataclasses import dataclass, fields
from functools import cache
from typing import Literal

import sqlalchemy as sa

from zerowright.core.redaction.redactor import Redacted
from zerowright.core.runs.run import OutboxWait
from zerowright.ledger.database import Transaction
from zerowright.ledger.tables import outbox


@dataclass(frozen=True)
class OutboxEntry:
    """One write or notification. `effect` and `result` are JSON, and `revision` counts its changes."""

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


IS_DELAYED = (outbox.c.state == "pending") & outbox.c.error.is_not(None)
_ENTRIES = sa.select(*(outbox.c[field.name] for field in fields(OutboxEntry)))
_IS_ENTRY = outbox.c.key == sa.bindparam("entry")
_BY_KEY = _ENTRIES.where(_IS_ENTRY)
_FIRST_PENDING = (
    _ENTRIES.where(outbox.c.lane == sa.bindparam("lane"), outbox.c.state == "pending")
    .order_by(outbox.c.seq)
    .limit(1)
)
_UPDATE = outbox.update().where(_IS_ENTRY)
_REVISE = _UPDATE.where(outbox.c.effect != sa.bindparam("latest")).values(
    effect=sa.bindparam("latest"), state="pending", revision=outbox.c.revision + 1
)
# An entry that was revised while it was being sent stays pending.
_FINISH = _UPDATE.values(
    state=sa.case((outbox.c.revision == sa.bindparam("tried"), sa.bindparam("outcome")), else_="pending")
)


def add(tx: Transaction, key: str, run: str | None, lane: str, effect: str, sink: str | None = None) -> bool:
    """Adds a pending entry. Returns False if the key exists."""
    initial = {"state": "pending", "attempts": 0, "not_before": 0, "revision": 0, "created": time.time()}
    return tx.insert_new(outbox, key=key, run=run, lane=lane, effect=effect, sink=sink, **initial)


def revise(tx: Transaction, key: str, effect: str) -> bool:
    """Replaces an entry's effect, or returns False if it is the same. Only the latest revision is sent."""
    return bool(tx.execute(_REVISE, entry=key, latest=effect).rowcount)


def find(tx: Transaction, key: str) -> OutboxEntry | None:
    row = tx.execute(_BY_KEY, entry=key).first()
    return OutboxEntry(**row._asdict()) if row else None


def first_pending(tx: Transaction, lane: str) -> OutboxEntry | None:
    """The lane's oldest pending entry. Replies overtake a run's write that the write limit holds back."""
    row = tx.execute(_FIRST_PENDING, lane=lane).first()
    if row and row.run and not row.attempts and row.not_before > time.time():
        row = tx.execute(_FIRST_PENDING.where(outbox.c.run.is_(None)), lane=lane).first() or row
    return OutboxEntry(**row._asdict()) if row else None


def wait_of(tx: Transaction, run: str, lane: str) -> OutboxWait | None:
    """The delay of the run's pending write, or of an entry ahead of it."""
    row = tx.execute(_first_delayed(), run=run, lane=lane).first()
    return OutboxWait(reason=row.error, until=max(row.not_before, time.time())) if row else None


@cache
def _first_delayed() -> sa.Executable:
    is_ahead = (outbox.c.lane == sa.bindparam("lane")) & IS_DELAYED & has_pending_write(sa.bindparam("run"))
    return sa.select(outbox.c.error, outbox.c.not_before).where(is_ahead).order_by(outbox.c.seq).limit(1)


def has_delayed_entry(lane: sa.ColumnElement[str]) -> sa.Exists:
    return sa.exists().where(outbox.c.lane == lane, IS_DELAYED)


def has_pending_write(run: str | sa.ColumnElement[str]) -> sa.Exists:
    each = outbox.alias().c
    return sa.exists().where(each.run == run, each.sink.is_(None), each.state == "pending")


def has_begun_a_write(run: sa.ColumnElement[str]) -> sa.Exists:
    has_begun = (outbox.c.state == "sent") | (outbox.c.attempts > 0)
    return sa.exists().where(outbox.c.run == run, outbox.c.sink.is_(None), has_begun)


def last_tried(tx: Transaction, sink: str) -> OutboxEntry | None:
    """The newest notification for this sink that arrived, or that has an error."""
    tried = _ENTRIES.where(outbox.c.sink == sink, (outbox.c.state == "sent") | outbox.c.error.is_not(None))
    row = tx.execute(tried.order_by(outbox.c.seq.desc()).limit(1)).first()
    return OutboxEntry(**row._asdict()) if row else None


def count_attempt(tx: Transaction, entry: OutboxEntry, in_flight: float) -> None:
    """Call before sending. After a crash, the next worker waits and looks before it sends again."""
    tx.execute(_UPDATE, entry=entry.key, attempts=entry.attempts + 1, not_before=time.time() + in_flight)


def mark_sent(tx: Transaction, entry: OutboxEntry, result: str) -> None:
    _finish(tx, entry, "sent", result=result, attempts=0, not_before=0, error=None)


def drop(tx: Transaction, entry: OutboxEntry) -> None:
    """Skips this revision. The count of attempts stays, so that the next one looks for what was posted."""
    _finish(tx, entry, "sent", error=None)


def mark_failed(tx: Transaction, entry: OutboxEntry, error: Redacted) -> None:
    _finish(tx, entry, "failed", not_before=0, error=error)


def postpone(tx: Transaction, entry: OutboxEntry, seconds: float, error: Redacted | None = None) -> None:
    tx.execute(_UPDATE, entry=entry.key, not_before=time.time() + seconds, error=error)


def retry_failed(tx: Transaction, run: str, lane: str) -> None:
    failed = outbox.update().where(outbox.c.run == run, outbox.c.lane == lane, outbox.c.state == "failed")
    tx.execute(failed.values(state="pending", attempts=1, not_before=0, error=None))


def clear_delays(tx: Transaction, lane: str) -> None:
    """Makes a lane's pending entries due now."""
    tx.execute(outbox.update().where(outbox.c.lane == lane, outbox.c.state == "pending").values(not_before=0))


def _finish(tx: Transaction, entry: OutboxEntry, outcome: str, **values: object) -> None:
    tx.execute(_FINISH, entry=entry.key, tried=entry.revision, outcome=outcome, **values)
