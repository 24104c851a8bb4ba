"""The logs of a run's nodes, in the chunks in which they were flushed."""

from dataclasses import dataclass

import sqlalchemy as sa

from zerowright.core.agent_events import LogStream
from zerowright.core.redaction.redactor import Redacted
from zerowright.ledger.database import Transaction
from zerowright.ledger.tables import logs

_CHUNKS = sa.select(logs.c.seq, logs.c.address, logs.c.stream, logs.c.text)


@dataclass(frozen=True)
class LogChunk:
    """Part of one stream of the node at `address`. `seq` orders all the chunks of a run."""

    seq: int
    address: str
    stream: LogStream
    text: Redacted


def append(tx: Transaction, run_id: str, address: str, stream: LogStream, text: Redacted) -> None:
    tx.execute(logs.insert().values(run=run_id, address=address, stream=stream, text=text))


def page(tx: Transaction, run_id: str, after: int = 0) -> list[LogChunk]:
    """The next 50 chunks, of any stream, whose `seq` is above `after`."""
    query = _CHUNKS.where(logs.c.run == run_id, logs.c.seq > after).order_by(logs.c.seq).limit(50)
    return [LogChunk(**row._asdict()) for row in tx.execute(query)]


def readable_tail(tx: Transaction, run_id: str, after: int, characters: int) -> list[LogChunk]:
    """The fewest chunks at the end of the `log` stream that hold so many characters, oldest first."""
    query = _CHUNKS.where(logs.c.run == run_id, logs.c.stream == "log", logs.c.seq > after)
    tail: list[LogChunk] = []
    with tx.execute(query.order_by(logs.c.seq.desc()).execution_options(yield_per=20)) as rows:
        for row in rows:
            tail.append(LogChunk(**row._asdict()))
            if (characters := characters - len(row.text)) <= 0:
                break
    return tail[::-1]
