"""Postpones a node while its provider is overloaded, so that the wait holds no worker."""

from zerowright.core.errors import RetryLater
from zerowright.core.left_out import LeftOut
from zerowright.core.notice import Notice
from zerowright.core.records import Record
from zerowright.core.runs.decide import NodeRef
from zerowright.engine.outbox.status import set_status
from zerowright.engine.runs.claim import RunClaim
from zerowright.ledger.repo_cache import RepoCache

DELAYS = (15, 30, 60, 120, 240, 480)
"""The seconds before each new start of the node."""

RESUME_NOTE = """

You began this job already, and were cut off. Your edits so far are in the last commit: see `git show`.
Carry on from there."""


class _Progress(Record):
    postponements: int = 0
    commit: str | None = None
    left_out: list[LeftOut] | None = None


class Postponement:
    """How often one visit to a node has been postponed, and the edits that it had made by then."""

    def __init__(self, claim: RunClaim, ref: NodeRef) -> None:
        self._claim, self._key = claim, f"postponed:{claim.run.id}:{ref.address}"
        self._cache = RepoCache(claim.services.ledger, claim.run.order.home)
        self._progress = _Progress.model_validate_json(self._cache.get(self._key) or "{}")

    @property
    def commit(self) -> str | None:
        """The worker's unfinished edits, if it made any."""
        return self._progress.commit

    @property
    def left_out(self) -> list[LeftOut] | None:
        """What those edits lack. None if no worker was postponed."""
        return self._progress.left_out

    def postpone(self, commit: str | None, left_out: list[LeftOut] | None = None) -> None:
        """Stores `commit` and raises `RetryLater`. Returns only when every delay has been used."""
        claim, run, done = self._claim, self._claim.run, self._progress.postponements
        if done >= len(DELAYS):
            return
        headline = f"The model's provider is overloaded. Trying again in {DELAYS[done]:g} seconds."
        notice = Notice(headline=headline, advice=f"`{run.command('stop')}` stops it.")
        with claim.storing(commit) as tx:
            set_status(claim.services, tx, run.id, "running", notice)
        edits = None if commit == run.head else commit
        progress = _Progress(postponements=done + 1, commit=edits, left_out=left_out)
        self._cache.put(self._key, progress.model_dump_json())
        raise RetryLater(headline, DELAYS[done])
