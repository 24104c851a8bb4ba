"""A watch sees one commit of a pull request through CI and, when ordered to, on to its merge."""

from collections.abc import Sequence

from zerowright.core.events import PullRequest, Review
from zerowright.core.order import Identity, Repository, Thread
from zerowright.core.records import Record
from zerowright.core.runs.run import Run, as_published

MAX_REPAIRS = 2
REPAIR_GRAPH = "repair"


class Watch(Record):
    key: str
    """Names its status comment."""
    repository: Repository
    thread: Thread
    by: str
    credit: Identity | None = None
    ship: bool = False
    commit: str
    replaced: str | None = None
    """The head before our push, which GitHub may go on showing for a moment."""
    since: float
    repairs: list[str] = []
    """The runs that CI's failures started."""
    awaits_repair: bool = False
    handed_over: bool = False
    """To auto-merge or the merge queue, either of which must be called off if anything changes."""
    cancelled: str = ""
    """Why the order no longer stands."""

    @property
    def lane(self) -> str:
        return self.repository.lane(self.thread.number)


def merge_blocker(pull: PullRequest, runs: Sequence[Run], reviews: Sequence[Review]) -> str | None:
    """What, beside CI, keeps the head from being merged. `runs` are the pull request's, the newest first."""
    head = pull.head.sha
    judged = next((run for run in as_published(runs) if run.head == head), None)
    if judged is None:
        return f"There is no evidence for `{head[:12]}`. `/zero review` gets it."
    if not judged.verified:
        return f"`{head[:12]}` is not verified. The check `zero` says why."
    if judged.pins.base_branch != pull.base.ref:
        return "The base branch has changed since it was verified. `/zero review` judges it again."
    if pull.draft:
        return "The pull request is a draft."
    deciding = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
    latest = {
        review.user.login: review.state.upper()
        for review in reviews
        if review.user and review.state.upper() in deciding
    }
    if "CHANGES_REQUESTED" in latest.values():
        return "A reviewer has requested changes."
    if pull.mergeable is False or pull.mergeable_state in ("dirty", "behind"):
        return "The branch must take in its base first: `/zero update`."
    return None
