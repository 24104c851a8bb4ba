"""Keeps an installation's writes, from all workers together, within GitHub's limits on creating content."""

import time
from dataclasses import dataclass, field

import sqlalchemy as sa

from zerowright.ledger.database import Ledger, Transaction
from zerowright.ledger.repo_cache import RepoCache
from zerowright.ledger.tables import memos, paces

# GitHub allows 80 a minute and 500 an hour. A letter is now and then two requests.
WINDOWS = {60: 70, 3600: 450}


def wait_for(tx: Transaction, installation: int) -> float:
    """How long until the next write may be made. When that is now, it is counted as made."""
    tx.exclude_others(f"pace {installation}")
    now = time.time()
    query = sa.select(paces.c.at).where(paces.c.installation == installation, paces.c.at > now - max(WINDOWS))
    latest = list(tx.execute(query.order_by(paces.c.at.desc())).scalars())
    free = [latest[most - 1] + seconds for seconds, most in WINDOWS.items() if len(latest) >= most]
    wait = max([now, *latest[:1], *free]) - now
    if not wait:
        tx.execute(paces.insert().values(installation=installation, at=now))
    return float(wait)


def hold(tx: Transaction, installation: int, seconds: float) -> None:
    """A mark in the future holds back every write until then."""
    tx.execute(paces.insert().values(installation=installation, at=time.time() + seconds))


QUOTA_SECONDS = 15

_SCOPE = "quota"


@dataclass
class QuotaRecorder:
    """Notes each installation's API quota, though not so often that the notes cost anything."""

    ledger: Ledger
    _noted: dict[int, float] = field(default_factory=dict)

    def __call__(self, installation: int, remaining: int) -> None:
        if time.time() - self._noted.get(installation, 0) > QUOTA_SECONDS:
            self._noted[installation] = time.time()
            RepoCache(self.ledger, _SCOPE).put(str(installation), str(remaining))


def quotas(tx: Transaction) -> dict[str, int]:
    query = sa.select(memos.c.key, memos.c.value).where(memos.c.repository == _SCOPE)
    return {row.key: int(row.value) for row in tx.execute(query)}
