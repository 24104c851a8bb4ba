"""What agents printed, in the pieces in which it was flushed."""

from dataclasses import dataclass
from typing import get_args

import sqlalchemy as sa

from zerowright.core.agent_events import LogStream
from zerowright.core.redaction.redactor import Redacted
from zerowright.ledger.database import Transaction
from zerowright.ledger.tables import logs


@dataclass(frozen=True)
class LogChunk:
    seq: int
    address: str
    text: Redacted


def append(tx: Transaction, run_id: str, address: str, text: Redacted) -> None:
    tx.execute(logs.insert().values(run=run_id, address=address, text=text))


def page(tx: Transaction, run_id: str, after: int = 0) -> list[LogChunk]:
    query = _pieces(run_id, after).order_by(logs.c.seq).limit(50)
    return [LogChunk(**row._asdict()) for row in tx.execute(query)]


def readable_tail(tx: Transaction, run_id: str, after: int, characters: int) -> list[LogChunk]:
    """The newest pieces for a person to read, as few as hold so many characters."""
    readable = [~logs.c.address.endswith(f" {stream}") for stream in get_args(LogStream)]
    query = _pieces(run_id, after).where(*readable).order_by(logs.c.seq.desc())
    tail: list[LogChunk] = []
    with tx.execute(query.execution_options(yield_per=20)) as rows:
        for row in rows:
            tail.append(LogChunk(**row._asdict()))
            if (characters := characters - len(row.text)) <= 0:
                break
    return tail[::-1]


def _pieces(run_id: str, after: int) -> sa.Select[int, str, str]:
    return sa.select(logs.c.seq, logs.c.address, logs.c.text).where(logs.c.run == run_id, logs.c.seq > after)
