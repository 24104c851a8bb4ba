"""What we last heard of each repository, which a rename or a transfer changes, and its timetable."""

import json
from collections.abc import Mapping

import sqlalchemy as sa

from zerowright.core.order import Repository
from zerowright.ledger.database import Transaction
from zerowright.ledger.tables import repositories

_KNOWN = sa.select(repositories.c.id, repositories.c.name, repositories.c.installation)


def note(tx: Transaction, repository: Repository) -> None:
    values = repository.model_dump()
    if find(tx, repository.id) != repository and not tx.insert_new(repositories, **values, timetable="{}"):
        tx.execute(repositories.update().where(repositories.c.id == repository.id).values(values))


def find(tx: Transaction, repository_id: int) -> Repository | None:
    row = tx.execute(_KNOWN.where(repositories.c.id == repository_id)).first()
    return Repository(**row._asdict()) if row else None


def of_installation(tx: Transaction, installation: int) -> list[Repository]:
    return [
        Repository(**row._asdict())
        for row in tx.execute(_KNOWN.where(repositories.c.installation == installation))
    ]


def timetable(tx: Transaction, repository_id: int) -> dict[str, float]:
    """When each schedule is next due."""
    stored = tx.execute(
        sa.select(repositories.c.timetable).where(repositories.c.id == repository_id)
    ).scalar()
    return dict(json.loads(stored or "{}"))


def set_timetable(tx: Transaction, repository_id: int, due: Mapping[str, float]) -> None:
    tx.execute(
        repositories.update().where(repositories.c.id == repository_id).values(timetable=json.dumps(due))
    )
