"""A key-value store that the runs of one repository share."""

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
        values = {"value": value, "created": time.time()}
        with self.ledger.transaction() as tx:
            if not tx.insert_new(memos, repository=self.repository, key=key, **values):
                tx.execute(memos.update().where(self._row(key)).values(values))

    def _row(self, key: str) -> sa.ColumnElement[bool]:
        return (memos.c.repository == self.repository) & (memos.c.key == key)
