"""Something that somebody said to the bot, wherever they said it."""

from dataclasses import dataclass, field
from datetime import datetime

from zerowright.core.events import Issue, RepositoryEvent
from zerowright.core.order import Repository, Thread
from zerowright.core.task import Passage


@dataclass(frozen=True)
class Speech:
    event: RepositoryEvent
    name: str
    """Tells it from all else that was said on the thread, as in `comment/345`."""
    thread: Thread
    at: datetime
    issue: Issue | None = None
    """As it stood then. None on a pull request."""
    head: str | None = None
    """The pull request's head as the speaker saw it, where GitHub tells us."""
    context: list[Passage] = field(default_factory=list)

    @property
    def origin(self) -> tuple[str, Repository, Thread, str]:
        """What every intent about a thread begins with."""
        return f"{self.event.lane}/{self.name}", self.event.where, self.thread, self.event.sender.login
