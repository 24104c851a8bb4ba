"""Each repository's current name and installation, and when its schedules are next due."""

import json
from collections.abc import Mapping

import sqlalchemy as sa

from zerowright.core.order import Repository
from zerowright.ledger.database import Transaction
from zerowright.ledger.tables import repositories

_KNOWN = sa.select(repositories.c.id, repositories.c.name, repositories.c.installation)
_BY_ID = _KNOWN.where(repositories.c.id == sa.bindparam("id"))


def save(tx: Transaction, repository: Repository) -> None:
    """Inserts a repository, or updates it after a rename or a transfer."""
    values = repository.model_dump()
    if find(tx, repository.id) != repository and not tx.insert_new(repositories, **values, timetable="{}"):
        tx.execute(repositories.update().where(repositories.c.id == repository.id).values(values))


def find(tx: Transaction, repository_id: int) -> Repository | None:
    row = tx.execute(_BY_ID, id=repository_id).first()
    return Repository(**row._asdict()) if row else None


def of_installation(tx: Transaction, installation: int) -> list[Repository]:
    rows = tx.execute(_KNOWN.where(repositories.c.installation == installation))
    return [Repository(**row._asdict()) for row in rows]


def due_times(tx: Transaction, repository_id: int) -> dict[str, float]:
    """When each schedule is next due, by its name."""
    query = sa.select(repositories.c.timetable).where(repositories.c.id == repository_id)
    return dict(json.loads(tx.execute(query).scalar() or "{}"))


def set_due_times(tx: Transaction, repository_id: int, due: Mapping[str, float]) -> None:
    chosen = repositories.update().where(repositories.c.id == repository_id)
    tx.execute(chosen.values(timetable=json.dumps(due)))
