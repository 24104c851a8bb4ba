"""What a sink is told, and which sinks are told."""

from fnmatch import fnmatchcase
from typing import Literal, Self, get_args

from pydantic import model_validator

from zerowright.core.records import AnyCase, ConfigSection, EnvironmentName, OneOrMore, Record
from zerowright.core.redaction.redactor import Redacted

NotificationType = Literal["completion", "awaiting_input", "verify_failed", "error", "merged"]

Readiness = Literal["Ready to merge", "Needs your decision", "Not ready"]
"""The words with which a verdict begins."""

_MARKS: dict[Readiness | NotificationType, str] = {
    "Ready to merge": "✅",
    "Needs your decision": "✋",
    "Not ready": "❌",
    "completion": "🏁",
    "awaiting_input": "✋",
    "verify_failed": "❌",
    "error": "❌",
    "merged": "🎉",
}


def mark_of(status: Readiness | NotificationType) -> str:
    """The status mark that stands before a verdict, or before a notification that has none."""
    return _MARKS[status]


class Link(Record):
    label: Redacted
    url: Redacted


class Notification(Record):
    type: NotificationType
    subject: Redacted
    """The repository and the task's title."""
    message: Redacted
    """What happened, and what to do."""
    readiness: Readiness | None = None
    """Set when the message is a verdict."""
    summary: Redacted | None = None
    summary_is_agents: bool = False
    """Whether a model wrote the summary."""
    blockers: list[Redacted] = []
    facts: dict[str, Redacted] = {}
    links: list[Link] = []

    @property
    def line(self) -> str:
        """The message after its status mark."""
        return f"{mark_of(self.readiness or self.type)} {self.message}"


class SinkConfig(ConfigSection):
    kind: AnyCase[Literal["slack", "webhook"]]
    """The format to send. `slack` also suits Mattermost, and Discord with `/slack` after the address."""
    url_env: EnvironmentName
    """The environment variable that holds the address. While it is blank or unset, the sink is off."""
    secret_env: EnvironmentName | None = None
    """The environment variable that holds a `webhook` sink's signing secret. A blank secret is an error."""
    repositories: OneOrMore[str] = ["*"]
    """The repositories to notify about, as globs on `owner/name`. Letter case is ignored."""
    types: OneOrMore[AnyCase[NotificationType]] = list(get_args(NotificationType))
    """The types of notification to send."""

    @model_validator(mode="after")
    def _only_webhooks_are_signed(self) -> Self:
        if self.secret_env and self.kind != "webhook":
            raise ValueError("can have `secret_env` only with `kind: webhook`")
        return self

    def wants(self, repository: str, type: NotificationType) -> bool:
        name = repository.lower()
        return type in self.types and any(fnmatchcase(name, glob.lower()) for glob in self.repositories)
