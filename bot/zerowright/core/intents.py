"""What a handler may ask for. The engine carries out all of one delivery's intents in one transaction."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from zerowright.core.order import Order, Repository, Thread


@dataclass(frozen=True)
class Start:
    trigger: str
    """Names the cause. However often it arrives, one trigger starts one run."""
    order: Order


@dataclass(frozen=True)
class OnThread:
    """An intent about the runs of one issue or pull request. It, too, acts once a trigger."""

    trigger: str
    repository: Repository
    thread: Thread
    by: str

    @property
    def lane(self) -> str:
        return self.repository.lane(self.thread.number)


@dataclass(frozen=True)
class Reply(OnThread):
    markdown: str
    """The handler's own words. Nothing in them is escaped."""


@dataclass(frozen=True)
class ReportStatus(OnThread):
    """Say where the thread's runs stand."""


@dataclass(frozen=True)
class Stop(OnThread):
    because: str = ""
    """Set when an event is the cause, rather than a command that expects an answer."""


@dataclass(frozen=True)
class Resume(OnThread):
    hint: str


@dataclass(frozen=True)
class Approve(OnThread):
    commit: str | None
    """On a pull request, its head when the approval was written."""


@dataclass(frozen=True)
class Ship(OnThread):
    commit: str


@dataclass(frozen=True)
class WakeWatch:
    """Something happened to a pull request, or to a commit's CI, that a watch may be waiting for."""

    repository: Repository
    number: int | None = None
    commit: str | None = None
    cancel: str = ""
    """Why an order to ship no longer stands."""


@dataclass(frozen=True)
class PullClosed:
    repository: Repository
    number: int
    head: str
    merged: bool


@dataclass(frozen=True)
class AddRepositories:
    """These repositories are ours to work on, and their schedules may have changed."""

    installation: int
    repositories: Sequence[Repository] = ()
    """When empty, all that we know of."""
    label: str = ""
    """The label to create in each, when the App has just been installed there."""


@dataclass(frozen=True)
class RemoveRepositories:
    installation: int
    only: Collection[int] | None = None
    """Repositories' ids. None is all of them."""


@dataclass(frozen=True)
class ForgetTriggers:
    """Lets the triggers that start with `prefix` act again."""

    prefix: str


Answerable = Reply | ReportStatus | Stop | Resume | Approve | Ship
Intent = Start | Answerable | WakeWatch | PullClosed | AddRepositories | RemoveRepositories | ForgetTriggers


# The names that these intents were released under.
Report = ReportStatus
Look = WakeWatch
Closed = PullClosed
Arrive = AddRepositories
Leave = RemoveRepositories
Forget = ForgetTriggers
