"""GitHub's rate limits: paces each installation's writes across all workers, and records its API quota."""

import time
from dataclasses import dataclass, field

import sqlalchemy as sa

from zerowright.ledger.database import Ledger, Transaction
from zerowright.ledger.repo_cache import RepoCache
from zerowright.ledger.tables import memos, paces

# Seconds: writes. GitHub allows 80 a minute and 500 an hour, but an outbox entry may take two requests.
WINDOWS = {60: 70, 3600: 450}
QUOTA_SECONDS = 15
_QUOTA_SCOPE = "quota"


def reserve_write(tx: Transaction, installation: int) -> float:
    """Counts one write and returns 0, or returns the seconds to wait before asking again."""
    tx.lock(f"pace {installation}")
    now = time.time()
    query = sa.select(paces.c.at).where(paces.c.installation == installation, paces.c.at > now - max(WINDOWS))
    latest = list(tx.execute(query.order_by(paces.c.at.desc())).scalars())
    free = [latest[most - 1] + seconds for seconds, most in WINDOWS.items() if len(latest) >= most]
    wait = max([now, *latest[:1], *free]) - now
    if not wait:
        tx.execute(paces.insert().values(installation=installation, at=now))
    return float(wait)


def pause_writes(tx: Transaction, installation: int, seconds: float) -> None:
    """Delays all of an installation's writes, by recording one at a time in the future."""
    tx.execute(paces.insert().values(installation=installation, at=time.time() + seconds))


@dataclass
class QuotaRecorder:
    """Records each installation's remaining API requests for /metrics, at most every `QUOTA_SECONDS`."""

    ledger: Ledger
    _recorded_at: dict[int, float] = field(default_factory=dict)

    def __call__(self, installation: int, remaining: int) -> None:
        if time.time() - self._recorded_at.get(installation, 0) > QUOTA_SECONDS:
            self._recorded_at[installation] = time.time()
            RepoCache(self.ledger, _QUOTA_SCOPE).put(str(installation), str(remaining))


def quotas(tx: Transaction) -> dict[str, int]:
    query = sa.select(memos.c.key, memos.c.value).where(memos.c.repository == _QUOTA_SCOPE)
    return {row.key: int(row.value) for row in tx.execute(query)}
