"""What a sink is told, and which sinks are told."""

from fnmatch import fnmatchcase
from typing import Literal, Self, get_args

from pydantic import model_validator

from zerowright.core.records import AnyCase, ConfigSection, EnvironmentName, OneOrMore, Record
from zerowright.core.redaction.redactor import Redacted

NotificationType = Literal["completion", "awaiting_input", "verify_failed", "error", "merged"]


class Link(Record):
    label: Redacted
    url: Redacted


class Notification(Record):
    type: NotificationType
    subject: Redacted
    """The repository and the task's title."""
    message: Redacted
    """What happened, and what to do."""
    summary: Redacted | None = None
    facts: dict[str, Redacted] = {}
    links: list[Link] = []


class SinkConfig(ConfigSection):
    kind: AnyCase[Literal["slack", "webhook"]]
    url_env: EnvironmentName
    """The environment variable that holds the address."""
    secret_env: EnvironmentName | None = None
    """The environment variable that holds a webhook's signing secret."""
    repositories: OneOrMore[str] = ["*"]
    """Globs on `owner/name`, in any case."""
    types: OneOrMore[AnyCase[NotificationType]] = list(get_args(NotificationType))

    @model_validator(mode="after")
    def _only_webhooks_are_signed(self) -> Self:
        if self.secret_env and self.kind != "webhook":
            raise ValueError("only a sink of the kind `webhook` takes `secret_env`")
        return self

    def wants(self, repository: str, type: NotificationType) -> bool:
        name = repository.lower()
        return type in self.types and any(fnmatchcase(name, glob.lower()) for glob in self.repositories)
