"""The workers that are alive. A job that anyone else holds is free to be taken over."""

import sqlalchemy as sa

from zerowright.ledger.database import Transaction
from zerowright.ledger.tables import workers


def join(tx: Transaction, worker: str) -> None:
    tx.execute(workers.insert().values(id=worker, beat=tx.now()))


def beat(tx: Transaction, worker: str) -> bool:
    """False once the others have given this worker up."""
    return bool(tx.execute(workers.update().where(workers.c.id == worker).values(beat=tx.now())).rowcount)


def give_up(tx: Transaction, silent_for: float, gone: list[str]) -> None:
    """Removes those that are `gone` or silent, so that none of them can beat again."""
    tx.execute(workers.delete().where((workers.c.beat < tx.now() - silent_for) | workers.c.id.in_(gone)))


def count(tx: Transaction, heard_within: float) -> int:
    return int(
        tx.execute(sa.select(sa.func.count()).where(workers.c.beat > tx.now() - heard_within)).scalar_one()
    )
