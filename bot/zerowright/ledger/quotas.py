"""How many API requests each installation has left, as last seen."""

import time
from dataclasses import dataclass, field

import sqlalchemy as sa

from zerowright.ledger.database import Ledger, Transaction
from zerowright.ledger.memos import Memos
from zerowright.ledger.tables import memos

QUOTA_SECONDS = 15

_SCOPE = "quota"


@dataclass
class QuotaNotes:
    """Notes each installation's API quota, though not so often that the notes cost anything."""

    ledger: Ledger
    _noted: dict[int, float] = field(default_factory=dict)

    def __call__(self, installation: int, remaining: int) -> None:
        if time.time() - self._noted.get(installation, 0) > QUOTA_SECONDS:
            self._noted[installation] = time.time()
            Memos(self.ledger, _SCOPE).put(str(installation), str(remaining))


def quotas(tx: Transaction) -> dict[str, int]:
    query = sa.select(memos.c.key, memos.c.value).where(memos.c.repository == _SCOPE)
    return {row.key: int(row.value) for row in tx.execute(query)}
