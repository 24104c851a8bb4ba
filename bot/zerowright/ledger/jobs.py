"""Jobs that no worker has picked up yet. A worker moves each to its queue once it is due."""

import math

import sqlalchemy as sa

from zerowright.ledger.database import Transaction
from zerowright.ledger.tables import jobs

BATCH = 50
"""The most that are taken in one transaction, so that the receiver never waits long for the lock."""

_ADD = jobs.insert()
_NEXT_DUE = sa.select(sa.func.min(jobs.c.due))
_DUE = sa.select(jobs.c.seq).where(jobs.c.due <= sa.bindparam("now")).order_by(jobs.c.due, jobs.c.seq)
_TAKE = (
    jobs.delete()
    .where(jobs.c.seq.in_(_DUE.limit(BATCH).with_for_update(skip_locked=True)))
    .returning(jobs.c.seq, jobs.c.kind, jobs.c.lane)
)


def add(tx: Transaction, kind: str, lane: str, delay: float) -> None:
    """Times are the database's, so that a machine whose clock is ahead takes no job early."""
    tx.execute(_ADD, kind=kind, lane=lane, due=tx.now() + delay if delay else 0)


def seconds_until_due(tx: Transaction) -> float:
    """The seconds until the next job is due. Infinite if there is no job."""
    due = tx.execute(_NEXT_DUE).scalar()
    return math.inf if due is None else max(0.0, due - tx.now())


def take_due(tx: Transaction) -> list[tuple[str, str]]:
    """Deletes a batch of due jobs. Returns each kind and lane among them once, the oldest first."""
    taken = sorted(tx.execute(_TAKE, now=tx.now()))
    return list(dict.fromkeys((row.kind, row.lane) for row in taken))
