"""A watch tracks CI on a pull request's head commit, and merges it if `/zero ship` was given."""

from collections.abc import Sequence

from zerowright.core.events import PullRequest, Review
from zerowright.core.order import Identity, Repository, Thread
from zerowright.core.records import Record
from zerowright.core.runs.run import Run, as_published
from zerowright.core.runs.verdict import lasting_doubt

MAX_REPAIRS = 2
REPAIR_GRAPH = "repair"


class Watch(Record):
    key: str
    """Identifies its status comment in the outbox."""
    repository: Repository
    thread: Thread
    by: str
    credit: Identity | None = None
    ship: bool = False
    is_automatic: bool = False
    """The policy or `--ship` asked for the merge, so nobody has read the verdict."""
    commit: str
    replaced: str | None = None
    """The head before our push, which GitHub may go on showing for a moment."""
    since: float
    repairs: list[str] = []
    """The ids of the runs that were started to repair CI."""
    awaits_repair: bool = False
    awaits_approval: bool = False
    """Someone has been told that CI waits for a maintainer."""
    handed_over: bool = False
    """Auto-merge or the merge queue has the pull request. That must be cancelled if anything changes."""
    cancelled: str = ""
    """The reason, once the watch is cancelled."""

    @property
    def lane(self) -> str:
        return self.repository.lane(self.thread.number)


def why_unverified(head: str, base_branch: str, runs: Sequence[Run]) -> str | None:
    """Why a pull request's head does not count as verified, or None. `runs` are its runs, newest first."""
    run = _run_that_judged(head, runs)
    if run is None:
        return f"There is no evidence for `{head[:12]}`. `/zero review` gets it."
    if not run.verified:
        return f"`{head[:12]}` is not verified. The check `zero` says why."
    if run.pins.base_branch != base_branch:
        return "The base branch has changed since it was verified. `/zero review` judges it again."
    return None


def open_decision(head: str, runs: Sequence[Run]) -> str | None:
    """Why the verdict on a verified head asks for a person's decision, or None.

    Criteria that a `command` reviewer left unchecked do not count, since such a reviewer still approves.
    """
    run = _run_that_judged(head, runs)
    return doubt.reason if run and (doubt := lasting_doubt(run)) else None


def _run_that_judged(head: str, runs: Sequence[Run]) -> Run | None:
    return next((each for each in as_published(runs) if each.head == head), None)


def merge_blocker(pull: PullRequest, runs: Sequence[Run], reviews: Sequence[Review]) -> str | None:
    """Why the head cannot be merged, CI and conflicts aside, or None."""
    if reason := why_unverified(pull.head.sha, pull.base.ref, runs):
        return reason
    if pull.draft:
        return "The pull request is a draft."
    deciding = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
    decisive = [review for review in reviews if review.state.upper() in deciding]
    latest = {review.user.login: review.state.upper() for review in decisive if review.user}
    if "CHANGES_REQUESTED" in latest.values():
        return "A reviewer has requested changes. They must approve, or their review must be dismissed."
    if pull.mergeable_state == "behind":
        return "The branch is behind its base. `/zero update` merges the base in."
    return None
