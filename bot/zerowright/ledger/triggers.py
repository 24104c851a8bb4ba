"""The causes that have been acted on. GitHub may announce one cause many times, under many ids."""

import time

from zerowright.ledger.database import Transaction
from zerowright.ledger.tables import triggers


def is_new(tx: Transaction, key: str) -> bool:
    """True once a key."""
    return tx.insert_new(triggers, key=key, created=time.time())


def forget(tx: Transaction, prefix: str) -> None:
    tx.execute(triggers.delete().where(triggers.c.key.startswith(prefix, autoescape=True)))
