"""What a sink is told."""

from typing import Literal

from zerowright.core.model import Record
from zerowright.core.redaction import Redacted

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
