"""At most one watch a pull request."""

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
    """When the poll that is already queued will come."""


def find(tx: Transaction, lane: str) -> StoredWatch | None:
    row = tx.execute(watches.select().where(watches.c.lane == lane)).first()
    return StoredWatch(Watch.model_validate_json(row.watch), row.revision, row.due) if row else None


def put(tx: Transaction, watch: Watch) -> None:
    values = {"watch": watch.model_dump_json(), "commit": watch.commit}
    if not tx.insert_new(
        watches, lane=watch.lane, repository=watch.repository.lane(), revision=0, due=0, **values
    ):
        tx.execute(
            watches.update()
            .where(watches.c.lane == watch.lane)
            .values(revision=watches.c.revision + 1, **values)
        )


def replace(tx: Transaction, stored: StoredWatch, watch: Watch | None, due: float) -> bool:
    """False when someone else changed it since it was read. None ends the watch."""
    same = (watches.c.lane == stored.watch.lane) & (watches.c.revision == stored.revision)
    if watch is None:
        return bool(tx.execute(watches.delete().where(same)).rowcount)
    changed = (
        watches.update()
        .where(same)
        .values(watch=watch.model_dump_json(), revision=stored.revision + 1, due=due)
    )
    return bool(tx.execute(changed).rowcount)


def on_commit(tx: Transaction, repository: str, commit: str) -> list[str]:
    query = sa.select(watches.c.lane).where(watches.c.repository == repository, watches.c.commit == commit)
    return list(tx.execute(query).scalars())


def drop(tx: Transaction, repository: str) -> None:
    tx.execute(watches.delete().where(watches.c.repository == repository))
