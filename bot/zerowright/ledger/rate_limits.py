"""GitHub's rate limits: paces each installation's writes across all workers, and records its API quota."""

import time
from dataclasses import dataclass, field

import sqlalchemy as sa

from zerowright.ledger.database import Ledger, Transaction
from zerowright.ledger.repo_cache import RepoCache
from zerowright.ledger.tables import memos, paces

# Seconds: writes. GitHub allows 80 a minute and 500 an hour, but an outbox entry may take two requests.
WINDOWS = {60: 70, 3600: 450}
WRITES_PER_RUN = 6
"""What a run needs to publish: a push, a pull request, labels, a review, a check and its status."""
LIMIT_REACHED = "The installation has reached GitHub's limit on writes."
RECHECK_SECONDS = 5
QUOTA_SECONDS = 15
_HEAD_START_SECONDS = 30
_REFUSED_SCOPE = "refused"
_QUOTA_SCOPE = "quota"
_WRITES_SINCE = (
    sa.select(paces.c.at)
    .where(paces.c.installation == sa.bindparam("installation"), paces.c.at > sa.bindparam("since"))
    .order_by(paces.c.at.desc())
)


def reserve_write(tx: Transaction, installation: int) -> float:
    """Counts one write and returns 0, or returns the seconds to wait before asking again."""
    latest, now = _latest_writes(tx, installation), time.time()
    free = [latest[most - 1] + seconds for seconds, most in WINDOWS.items() if len(latest) >= most]
    wait = max([now, *latest[:1], *free]) - now
    if not wait:
        tx.execute(paces.insert().values(installation=installation, at=now))
    return float(wait)


def wait_to_start(tx: Transaction, installation: int, publishing: int) -> float:
    """The seconds until a run may begin to publish, with room left for the `publishing` ones to finish."""
    latest, now, hour = _latest_writes(tx, installation), time.time(), max(WINDOWS)
    if len(latest) >= (most := _most_for_new_work()):
        return latest[most - 1] + hour - now
    if len(latest) + publishing * WRITES_PER_RUN >= most:
        return RECHECK_SECONDS
    return max(0, _paused_until(tx, installation) - now)


def has_spare_writes(tx: Transaction, installation: int) -> bool:
    return len(_latest_writes(tx, installation)) < _most_for_new_work()


def is_near_limit(tx: Transaction, installation: int) -> bool:
    """Whether half of the hour's writes are used, or GitHub itself has asked for a pause in that hour."""
    hour = max(WINDOWS)
    is_half_used = len(_latest_writes(tx, installation)) >= WINDOWS[hour] / 2
    return is_half_used or _paused_until(tx, installation) > time.time() - hour


def pause_writes(tx: Transaction, installation: int, seconds: float) -> None:
    """Delays all of an installation's writes, by recording one at a time in the future."""
    tx.lock(f"pace {installation}")
    now, key = time.time(), str(installation)
    tx.execute(paces.insert().values(installation=installation, at=now + seconds))
    # Runs that have not begun to publish wait longer, so that the others finish first.
    until = now + seconds + min(seconds, _HEAD_START_SECONDS)
    tx.execute(memos.delete().where(memos.c.repository == _REFUSED_SCOPE, memos.c.key == key))
    tx.execute(memos.insert().values(repository=_REFUSED_SCOPE, key=key, value=str(until), created=now))


def _most_for_new_work() -> int:
    """The rest of the hour's writes is kept for results that are begun, replies, and final statuses."""
    most = WINDOWS[max(WINDOWS)]
    return most - most // 9


def _paused_until(tx: Transaction, installation: int) -> float:
    chosen = (memos.c.repository == _REFUSED_SCOPE) & (memos.c.key == str(installation))
    return float(tx.execute(sa.select(memos.c.value).where(chosen)).scalar() or 0)


def _latest_writes(tx: Transaction, installation: int) -> list[float]:
    """The times of the last hour's writes, the newest first. No other worker adds one until `tx` ends."""
    tx.lock(f"pace {installation}")
    since = time.time() - max(WINDOWS)
    return list(tx.execute(_WRITES_SINCE, installation=installation, since=since).scalars())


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
