"""How the Action ended, in either mode."""

from dataclasses import dataclass, field

from zerowright.core.notification import Notification


@dataclass(frozen=True)
class ActionResult:
    exit_code: int
    result: str
    markdown: str
    """For the job summary and the comment."""
    outputs: dict[str, str] = field(default_factory=dict)
    """Those that only one mode has."""
    notification: Notification | None = None
    """For Slack, where the engine has not told it."""
