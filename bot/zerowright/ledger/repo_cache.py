"""What the runs of one repository remember for each other."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from zerowright.ledger.database import Ledger
from zerowright.ledger.tables import memos


@dataclass(frozen=True)
class RepoCache:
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
