"""Totals for /metrics. They are read from the ledger, so every process reports the same."""

from typing import Any

import sqlalchemy as sa

from zerowright.ledger.database import Transaction
from zerowright.ledger.tables import charges, deliveries, outbox, runs


def deliveries_by_state(tx: Transaction) -> dict[str, int]:
    return _tally(tx, deliveries.c.state)


def runs_by_outcome(tx: Transaction) -> dict[str, int]:
    return _tally(tx, sa.case((runs.c.verified, "verified"), else_=runs.c.state))


def failing_sinks(tx: Transaction) -> dict[str, int]:
    """The notifications whose last attempt failed, by sink."""
    return _tally(tx, outbox.c.sink, outbox.c.sink.is_not(None), outbox.c.error.is_not(None))


def queues(tx: Transaction) -> dict[str, tuple[int, float | None]]:
    """How many wait in each, and since when the oldest has."""
    waiting = {
        "deliveries": (deliveries.c.state == "pending", deliveries.c.created),
        "runs": (runs.c.state == "queued", runs.c.updated),
        "outbox": (outbox.c.state == "pending", outbox.c.created),
    }
    rows = {
        name: tx.execute(
            sa.select(sa.func.count().label("depth"), sa.func.min(since).label("since")).where(which)
        ).one()
        for name, (which, since) in waiting.items()
    }
    return {name: (row.depth, row.since) for name, row in rows.items()}


def spent(tx: Transaction, unit: str) -> float:
    return float(tx.execute(sa.select(sa.func.sum(charges.c[unit]))).scalar() or 0)


def _tally(tx: Transaction, by: sa.ColumnElement[Any], *where: sa.ColumnElement[bool]) -> dict[str, int]:
    named = sa.select(by.label("name")).where(*where).subquery()
    query = sa.select(named.c.name, sa.func.count().label("number")).group_by(named.c.name)
    return {row.name: row.number for row in tx.execute(query)}
