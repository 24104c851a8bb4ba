"""What agents printed, in the pieces in which it was flushed."""

from dataclasses import dataclass

import sqlalchemy as sa

from zerowright.core.redaction import Redacted
from zerowright.ledger.database import Transaction
from zerowright.ledger.tables import logs


@dataclass(frozen=True)
class Piece:
    seq: int
    address: str
    text: Redacted


def append(tx: Transaction, run_id: str, address: str, text: Redacted) -> None:
    tx.execute(logs.insert().values(run=run_id, address=address, text=text))


def page(tx: Transaction, run_id: str, after: int = 0) -> list[Piece]:
    query = sa.select(logs.c.seq, logs.c.address, logs.c.text).where(logs.c.run == run_id, logs.c.seq > after)
    return [Piece(**row._asdict()) for row in tx.execute(query.order_by(logs.c.seq).limit(50))]
