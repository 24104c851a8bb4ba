"""The triggers that have been acted on. GitHub may report one trigger in several deliveries."""

import time

from zerowright.ledger.database import Transaction
from zerowright.ledger.tables import triggers


def record_once(tx: Transaction, key: str) -> bool:
    """Records a trigger. Returns False if it was recorded before."""
    return tx.insert_new(triggers, key=key, created=time.time())


def forget(tx: Transaction, prefix: str) -> None:
    tx.execute(triggers.delete().where(triggers.c.key.startswith(prefix, autoescape=True)))
