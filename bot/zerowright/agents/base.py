"""The interface of a harness: it takes an `Assignment` and returns a validated answer."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from zerowright.agents.mcp_servers import McpConnection
from zerowright.agents.transcript import Transcript
from zerowright.core.agent_events import AgentEvent
from zerowright.core.answers import Answer, Role
from zerowright.core.attachment import Attachment
from zerowright.core.errors import AgentFault
from zerowright.core.spend import Spend
from zerowright.sandbox.base import Sandbox, SandboxSpec

A = TypeVar("A", bound=Answer)

MAX_CORRECTIONS = 2
"""How many times an agent may correct an invalid answer before its node fails."""


@dataclass(frozen=True)
class SavedConversation:
    """A worker's conversation from earlier rounds, as redacted JSON, and the way to store the next one."""

    saved: str | None
    save: Callable[[str], None]


@dataclass(frozen=True)
class Assignment(Generic[A]):
    """All that a harness needs to run an agent for one node."""

    role: Role
    node: str
    prompt: str
    """The whole task. Each harness adds how to submit the answer."""
    answer: type[A]
    sandbox: Sandbox
    spec: SandboxSpec
    seconds: float
    log: Transcript
    spend: Callable[[Spend], None]
    """Called with the cost of each model request."""
    check_budget: Callable[[], None] = lambda: None
    """Called before each model request. Raises `AgentFault` once a budget is spent."""
    conversation: SavedConversation | None = None
    run_check: Callable[[str], str] | None = None
    """Runs one of the repository's checks by name, as the host runs it for evidence, and with its cache."""
    read_only: bool = False
    """Whether this is a worker that only answers, and whose edits would be thrown away."""
    attachments: Callable[[], Iterable[Attachment]] = tuple
    """Downloads the task's images. Only a harness that can show them calls it."""
    mcp_servers: Mapping[str, McpConnection] = field(default_factory=dict)
    retries: bool = True
    """Whether a model request is sent again after a temporary failure."""
    can_be_postponed: bool = True
    """Whether the caller starts the agent again later after `Overloaded`. If not, the agent waits longer."""
    attempt: int = 1
    """For a worker, which of the competing attempts it makes or repairs."""

    def charge(self, spend: Spend) -> None:
        self.log.report(AgentEvent("usage", spend=spend))
        self.spend(spend)


class Harness(Protocol):
    def run(self, assignment: Assignment[A]) -> A:
        """Raises `AgentFault` when there is no valid answer, and `Cancelled` once `spec.cancel` is set."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def remaining(self) -> float:
        """The seconds left. Raises the timeout fault when there are none."""
        seconds = self._end - time.monotonic()
        if seconds <= 0:
            raise self.fault()
        return seconds

    def fault(self) -> AgentFault:
        return AgentFault(
            "timeout",
            f"The agent did not finish in {self._seconds / 60:.4g} minutes. "
            "Split the task, or raise `limits.node_minutes` in config.yml.",
        )
