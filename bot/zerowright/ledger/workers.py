"""The workers that are, or were, alive."""

import sqlalchemy as sa

from zerowright.ledger.database import Transaction
from zerowright.ledger.tables import workers


def join(tx: Transaction, worker: str) -> None:
    tx.execute(workers.insert().values(id=worker, beat=tx.now()))


def beat(tx: Transaction, worker: str) -> bool:
    """False once the others have given this worker up."""
    return bool(
        tx.execute(
            workers.update().where(workers.c.id == worker, workers.c.beat > 0).values(beat=tx.now())
        ).rowcount
    )


def give_up(tx: Transaction, silent_for: float, gone: list[str]) -> list[str]:
    """Marks those that are `gone` or silent, so that none can beat again. Returns all the dead."""
    is_dead = (workers.c.beat < tx.now() - silent_for) | workers.c.id.in_(gone)
    return list(tx.execute(workers.update().where(is_dead).values(beat=0).returning(workers.c.id)).scalars())


def forget(tx: Transaction, dead: list[str]) -> None:
    tx.execute(workers.delete().where(workers.c.id.in_(dead)))


def count(tx: Transaction, heard_within: float) -> int:
    return int(
        tx.execute(sa.select(sa.func.count()).where(workers.c.beat > tx.now() - heard_within)).scalar_one()
    )
