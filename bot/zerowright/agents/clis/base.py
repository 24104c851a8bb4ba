"""What the harness needs to know about one CLI."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from zerowright.agents.endpoints import Endpoint
from zerowright.core.agent_events import AgentEvent
from zerowright.core.config.operator import ModelApi


@dataclass(frozen=True)
class Launch:
    """Each turns the CLI's own sandbox, questions, updates and telemetry off."""

    arguments: Sequence[str]
    env: Mapping[str, str]
    files: Mapping[str, str] = field(default_factory=dict)
    """Its settings, by their paths in HOME."""


@dataclass(frozen=True)
class Cli:
    program: str
    apis: Sequence[ModelApi]
    launch: Callable[[Endpoint], Launch]
    read: Callable[[Any], Iterable[AgentEvent]]
    """The events in one line of its output. Usage is left out: the broker counts it."""
    folders: Sequence[str]
    """Where in HOME it keeps settings and state."""
    masked: Sequence[str]
    """What it would obey in a repository, and no switch turns off."""
    in_pieces: bool = False
    """Its messages come only as fragments."""
    echo: str = ""
    """How the type of a line ends that a later line repeats in full."""
