"""GitHub's webhook payloads and API replies, reduced to the fields that we use."""

from datetime import datetime
from typing import ClassVar

from zerowright.core.model import Record
from zerowright.core.order import Repository


class User(Record):
    login: str
    id: int = 0
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot"


class Label(Record):
    name: str


class Issue(Record):
    number: int
    title: str
    body: str | None = None
    user: User | None = None
    labels: list[Label] = []
    state: str = "open"
    html_url: str = ""
    created_at: datetime
    updated_at: datetime

    def has_label(self, name: str) -> bool:
        return any(label.name.casefold() == name for label in self.labels)


class Comment(Record):
    id: int
    body: str = ""
    user: User | None = None
    html_url: str = ""
    created_at: datetime
    updated_at: datetime


class RepositoryPayload(Record):
    id: int
    full_name: str


class Installation(Record):
    id: int


class Event(Record):
    name: ClassVar[str]
    """As in the X-GitHub-Event header."""

    action: str | None = None
    installation: Installation
    sender: User

    @property
    def lane(self) -> str:
        """Events of one lane are handled one at a time, in the order of their arrival."""
        return f"installation:{self.installation.id}"


class RepositoryEvent(Event):
    repository: RepositoryPayload

    @property
    def where(self) -> Repository:
        return Repository(
            id=self.repository.id, name=self.repository.full_name, installation=self.installation.id
        )

    @property
    def lane(self) -> str:
        return self.where.lane()


class IssuesEvent(RepositoryEvent):
    name = "issues"

    issue: Issue
    label: Label | None = None

    @property
    def lane(self) -> str:
        return self.where.lane(self.issue.number)
