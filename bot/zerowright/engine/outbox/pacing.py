"""Keeps an installation's writes within GitHub's rate limit.

Runs that have begun to post their result go first, then runs that have not, and progress updates last.
"""

from dataclasses import dataclass

from zerowright.engine.outbox.post import Notify, OutboxPayload
from zerowright.github.writes import PostComment, WriteResult
from zerowright.ledger import rate_limits, runs
from zerowright.ledger.database import Transaction
from zerowright.ledger.outbox import OutboxEntry

PROGRESS_ENDS = (
    "GitHub's limit on writes is near, so this comment is next updated when the run ends. "
    "`/zero status` says where it stands."
)


@dataclass(frozen=True)
class Pacing:
    """What to do with an entry that is due. The default is to send it as it is."""

    drop: bool = False
    wait: float = 0
    ends_progress: bool = False
    """Send it with `PROGRESS_ENDS` added."""


def pace(tx: Transaction, entry: OutboxEntry, payload: OutboxPayload) -> Pacing:
    """Decides whether to send the entry now, later or never. One to send now is counted against the limit."""
    effect = payload.effect
    if isinstance(effect, Notify) or not (installation := effect.repository.installation):
        return Pacing()
    if ends_progress := payload.is_progress and rate_limits.is_near_limit(tx, installation):
        has_said_so = WriteResult.model_validate_json(entry.result or "{}").ends_progress
        if (
            has_said_so
            or not isinstance(effect, PostComment)
            or not rate_limits.has_spare_writes(tx, installation)
        ):
            return Pacing(drop=True)
    if payload.awaited:
        publishing = runs.publishing(tx, effect.repository.account)
        if entry.run not in publishing and (
            wait := rate_limits.wait_to_start(tx, installation, len(publishing))
        ):
            return Pacing(wait=wait)
    return Pacing(wait=rate_limits.reserve_write(tx, installation), ends_progress=ends_progress)
