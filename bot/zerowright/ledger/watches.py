"""Stores the watches, which track CI on a pull request. A pull request has at most one."""

from dataclasses import dataclass

import sqlalchemy as sa

from zerowright.core.runs.watch import Watch
from zerowright.ledger.database import Transaction
from zerowright.ledger.tables import watches


@dataclass(frozen=True)
class StoredWatch:
    watch: Watch
    revision: int
    due: float
    """The time of the poll that is already queued."""


def find(tx: Transaction, lane: str) -> StoredWatch | None:
    row = tx.execute(watches.select().where(watches.c.lane == lane)).first()
    return StoredWatch(Watch.model_validate_json(row.watch), row.revision, row.due) if row else None


def put(tx: Transaction, watch: Watch) -> None:
    """Stores a watch, in place of any that its pull request has."""
    values = {"watch": watch.model_dump_json(), "commit": watch.commit}
    initial = {"lane": watch.lane, "repository": watch.repository.lane(), "revision": 0, "due": 0}
    if not tx.insert_new(watches, **initial, **values):
        existing = watches.update().where(watches.c.lane == watch.lane)
        tx.execute(existing.values(revision=watches.c.revision + 1, **values))


def replace(tx: Transaction, stored: StoredWatch, watch: Watch | None, due: float) -> bool:
    """Updates a watch, or deletes it if `watch` is None. False if it has changed since `stored` was read."""
    same = (watches.c.lane == stored.watch.lane) & (watches.c.revision == stored.revision)
    if watch is None:
        return bool(tx.execute(watches.delete().where(same)).rowcount)
    values = {"watch": watch.model_dump_json(), "revision": stored.revision + 1, "due": due}
    return bool(tx.execute(watches.update().where(same).values(values)).rowcount)


def on_commit(tx: Transaction, repository: str, commit: str) -> list[str]:
    """The lanes of the watches on a commit."""
    query = sa.select(watches.c.lane).where(watches.c.repository == repository, watches.c.commit == commit)
    return list(tx.execute(query).scalars())


def drop(tx: Transaction, repository: str) -> None:
    tx.execute(watches.delete().where(watches.c.repository == repository))
