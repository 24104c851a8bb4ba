"""The operator's file, `config.yml`. It holds the names of secrets, never their values."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from zerowright.core.model import AnyCase, EnvironmentName, OneOrMore, Section
from zerowright.core.notification import SinkConfig
from zerowright.core.yamlfile import nearest

Api = Literal["anthropic-messages", "openai-completions", "openai-responses", "google-generative-ai"]
Level = Literal["small", "standard", "senior"]
Url = Annotated[str, Field(pattern=r"^https?://\S+$")]


class Connection(Section):
    api: AnyCase[Api]
    base_url: Url | None = None
    """The vendor's own address when left out."""
    key_env: EnvironmentName | None = None
    """The environment variable that holds the key."""


class Runtime(Section):
    harness: AnyCase[Literal["builtin", "command"]] = "builtin"
    connection: str | None = None
    models: dict[AnyCase[Level], str] = {}
    command: OneOrMore[str] = []
    """The program and arguments of the `command` harness."""

    @model_validator(mode="after")
    def _has_what_its_harness_needs(self) -> Self:
        if self.harness == "command" and not self.command:
            raise ValueError("needs `command: [/path/to/agent]`")
        return self


class SandboxConfig(Section):
    kind: AnyCase[Literal["bubblewrap"]] = "bubblewrap"
    mounts: OneOrMore[Path] = []
    """Folders of the host that sandboxes may read, at the same path."""
    hosts: OneOrMore[AnyCase[str]] = []
    """Hosts that `setup` and workers may always reach: `host`, `host:port` or `*.suffix`."""


class Limits(Section):
    rounds: Annotated[int, Field(ge=1, le=50)] = 5
    """Attempts at one change, the first included."""
    node_minutes: Annotated[float, Field(gt=0, le=1440)] = 60
    """How long one agent may work."""


class Config(Section):
    connections: dict[str, Connection] = {}
    runtimes: dict[str, Runtime] = {}
    roles: dict[str, str] = {}
    """The runtime of a role or of a node, by name. The rest use `default`."""
    sandbox: SandboxConfig = SandboxConfig()
    limits: Limits = Limits()
    sinks: dict[str, SinkConfig] = {}
    redact: OneOrMore[str] = []
    """More things to redact, as RE2 regular expressions."""
    concurrency: Annotated[int, Field(ge=1, le=256)] = 4
    """How many runs one worker advances at once."""

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        for name, runtime in self.runtimes.items():
            if runtime.connection and runtime.connection not in self.connections:
                hint = nearest(runtime.connection, list(self.connections))
                raise ValueError(f"`runtimes.{name}.connection` names no connection. {hint}")
        for role, name in self.roles.items():
            if name != "default" and name not in self.runtimes:
                raise ValueError(f"`roles.{role}` names no runtime. {nearest(name, list(self.runtimes))}")
        return self

    def runtime_for(self, node: str, role: str) -> Runtime:
        name = self.roles.get(node) or self.roles.get(role) or "default"
        return self.runtimes.get(name, Runtime())
