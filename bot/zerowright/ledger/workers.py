"""The live workers and their heartbeats. The jobs of any other worker may be taken over."""

import sqlalchemy as sa

from zerowright.ledger.database import Transaction
from zerowright.ledger.tables import workers


def register(tx: Transaction, worker: str) -> None:
    tx.execute(workers.insert().values(id=worker, beat=tx.now()))


def heartbeat(tx: Transaction, worker: str) -> bool:
    """Records a heartbeat. Returns False if the worker has been removed as dead."""
    return bool(tx.execute(workers.update().where(workers.c.id == worker).values(beat=tx.now())).rowcount)


def remove_dead(tx: Transaction, silent_for: float, gone: list[str]) -> None:
    """Removes the workers in `gone`, and those with no recent heartbeat, so that none can send another."""
    tx.execute(workers.delete().where((workers.c.beat < tx.now() - silent_for) | workers.c.id.in_(gone)))


def count_alive(tx: Transaction, max_silence: float) -> int:
    alive = sa.select(sa.func.count()).where(workers.c.beat > tx.now() - max_silence)
    return int(tx.execute(alive).scalar_one())
