"""What the harness needs to know about one CLI."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from zerowright.agents.endpoints import Endpoint
from zerowright.core.agent_events import AgentEvent
from zerowright.core.config.operator import ModelApi


@dataclass(frozen=True)
class Launch:
    """How to start a CLI, with its own sandbox, questions, updates and telemetry turned off."""

    arguments: Sequence[str]
    env: Mapping[str, str]
    files: Mapping[str, str] = field(default_factory=dict)
    """The contents of its settings files, by path in HOME."""


@dataclass(frozen=True)
class Cli:
    program: str
    apis: Sequence[ModelApi]
    launch: Callable[[Endpoint], Launch]
    parse_events: Callable[[Any], Iterable[AgentEvent]]
    """Yields the events in one line of its output. Usage is left out: the broker counts it."""
    folders: Sequence[str]
    """Where in HOME it keeps settings and state."""
    masked: Sequence[str]
    """A repository's settings and instruction files that it would load, and that no option turns off."""
    fragmented: bool = False
    """It prints each message only as fragments, which must be joined."""
    skip_suffix: str = ""
    """Lines whose `type` ends in this are skipped, because a later line repeats them in full."""
