"""What the runs of one repository remember for each other."""

import time
from dataclasses import dataclass, field

import sqlalchemy as sa

from zerowright.ledger.database import Ledger
from zerowright.ledger.tables import memos

QUOTA_SECONDS = 15


@dataclass(frozen=True)
class Memos:
    ledger: Ledger
    repository: str

    def get(self, key: str) -> str | None:
        with self.ledger.transaction() as tx:
            return tx.execute(sa.select(memos.c.value).where(self._row(key))).scalar()

    def put(self, key: str, value: str) -> None:
        with self.ledger.transaction() as tx:
            if not tx.insert_new(
                memos, repository=self.repository, key=key, value=value, created=time.time()
            ):
                tx.execute(memos.update().where(self._row(key)).values(value=value, created=time.time()))

    def _row(self, key: str) -> sa.ColumnElement[bool]:
        return (memos.c.repository == self.repository) & (memos.c.key == key)


@dataclass
class QuotaNotes:
    """Notes each installation's API quota, though not so often that the notes cost anything."""

    ledger: Ledger
    _noted: dict[int, float] = field(default_factory=dict)

    def __call__(self, installation: int, remaining: int) -> None:
        if time.time() - self._noted.get(installation, 0) > QUOTA_SECONDS:
            self._noted[installation] = time.time()
            Memos(self.ledger, "quota").put(str(installation), str(remaining))
