"""What every harness offers: an assignment goes in, and a validated answer comes out."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from zerowright.agents.transcript import Transcript
from zerowright.core.agent_events import AgentEvent
from zerowright.core.answers import Answer, Role
from zerowright.core.errors import AgentFault
from zerowright.core.spend import Spend
from zerowright.sandbox.base import Sandbox, SandboxSpec

A = TypeVar("A", bound=Answer)

CORRECTIONS = 2
"""How often an agent is told what is wrong with its answer before its node fails."""


@dataclass(frozen=True)
class SavedConversation:
    """A worker's conversation from its earlier rounds, in its harness's own format."""

    saved: str | None
    save: Callable[[str], None]


@dataclass(frozen=True)
class Assignment(Generic[A]):
    role: Role
    node: str
    prompt: str
    """The whole job, but for how to hand in the answer, which each harness adds."""
    answer: type[A]
    sandbox: Sandbox
    spec: SandboxSpec
    seconds: float
    log: Transcript
    spend: Callable[[Spend], None]
    """Told the cost of each model request."""
    admit: Callable[[], None] = lambda: None
    """Asked before each model request. Raises `AgentFault` once a budget is spent."""
    memory: SavedConversation | None = None
    run_check: Callable[[str], str] | None = None
    """Runs one of the repository's checks by its name, on the host's authority and through its cache."""

    def charge(self, spend: Spend) -> None:
        self.log.report(AgentEvent("usage", spend=spend))
        self.spend(spend)


class Harness(Protocol):
    def run(self, assignment: Assignment[A]) -> A:
        """Raises `AgentFault` when there is no valid answer, and `Cancelled` when the room says so."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def remaining(self) -> float:
        """Raises the fault once no time is left."""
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
