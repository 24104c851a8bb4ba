"""Deletes what is old and finished with. A run's order, steps and spend stay, as its record."""

import time

import sqlalchemy as sa

from zerowright.ledger.database import Ledger
from zerowright.ledger.rate_limits import WINDOWS
from zerowright.ledger.tables import bundles, deliveries, logs, memos, outbox, paces, runs

BATCH = 500


def prune(ledger: Ledger, before: float) -> None:
    old = sa.select(runs.c.id).where(runs.c.updated < before)
    # A run that failed can be resumed, so it keeps its commits and the record of what it sent.
    done, over = old.where(runs.c.state == "done"), old.where(runs.c.state.in_(["done", "failed"]))
    unattached = outbox.c.run.is_(None) & (outbox.c.created < before) & ~outbox.c.key.like("%/status")
    for table, expired in (
        (deliveries, (deliveries.c.state != "pending") & (deliveries.c.created < before)),
        (logs, logs.c.run.in_(over)),
        (bundles, bundles.c.run.in_(done)),
        (outbox, (outbox.c.state != "pending") & (outbox.c.run.in_(done) | unattached)),
        (paces, paces.c.at < time.time() - max(WINDOWS)),
    ):
        # In batches, so that the receiver never waits long for the lock.
        batch = table.delete().where(table.c.seq.in_(sa.select(table.c.seq).where(expired).limit(BATCH)))
        while _deleted(ledger, batch) == BATCH:
            pass
    conversations = sa.select(sa.literal("conversation:") + runs.c.id).where(runs.c.id.in_(over))
    # Without its memo, a trusted `setup` only runs once more. The hosts that it taught are kept.
    cached = (memos.c.key.like("check:%") | memos.c.key.like("setup:%")) & (memos.c.created < before)
    _deleted(ledger, memos.delete().where(cached | memos.c.key.in_(conversations)))


def _deleted(ledger: Ledger, statement: sa.Delete) -> int:
    with ledger.transaction() as tx:
        return tx.execute(statement).rowcount
