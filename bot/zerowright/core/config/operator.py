"""The operator's file, `config.yml`. It holds the names of secrets, never their values."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from zerowright.core.config.yamlfile import did_you_mean
from zerowright.core.errors import ConfigError
from zerowright.core.notification import SinkConfig
from zerowright.core.records import AnyCase, ConfigSection, EnvironmentName, OneOrMore

ModelApi = Literal["anthropic-messages", "openai-completions", "openai-responses", "google-generative-ai"]
Level = Literal["small", "standard", "senior"]
Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]
HarnessName = Literal[
    "builtin", "command", "claude", "codex", "gemini", "opencode", "pi", "copilot", "oh-my-pi", "acp", "kiro"
]
APIS: tuple[ModelApi, ...] = get_args(ModelApi)
LEVELS: tuple[Level, ...] = get_args(Level)
Url = Annotated[str, Field(pattern=r"^https?://\S+$")]
Autonomy = Literal["low", "medium", "high"]
Preset = Literal["gh", "git", "ssh", "aws"]
Image = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:/@-]*$", max_length=500)]


class Connection(ConfigSection):
    api: AnyCase[ModelApi]
    base_url: Url | None = None
    """The vendor's own address when left out."""
    key_env: EnvironmentName | None = None
    """The environment variable that holds the key."""
    key_file: Path | None = None
    """The file that holds the key. It is read each time a node starts."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.key_env and self.key_file:
            raise ValueError("takes `key_env` or `key_file`, not both")
        return self


class Runtime(ConfigSection):
    harness: AnyCase[HarnessName] = "builtin"
    connection: str | None = None
    models: dict[AnyCase[Level], str] = {}
    model: str | None = None
    """One model for every level."""
    level: AnyCase[Level] | None = None
    """Outranks the level that a graph asks for."""
    effort: AnyCase[Effort] | None = None
    """How hard the model reasons."""
    escalate: bool = False
    """A worker's level rises by one after each round that was turned back."""
    keep_conversation: bool = False
    """A worker remembers its earlier rounds. Only the `builtin` harness can."""
    command: OneOrMore[str] = []
    """The program and its arguments. `command` and `acp` need it; a CLI is otherwise found on PATH."""

    @model_validator(mode="after")
    def _has_what_its_harness_needs(self) -> Self:
        if self.harness in ("command", "acp") and not self.command:
            raise ValueError("needs `command: [/path/to/agent]`")
        if self.harness == "kiro" and self.connection:
            raise ValueError("cannot have a `connection`: Kiro speaks only to its own service")
        if self.keep_conversation and self.harness != "builtin":
            raise ValueError("can have `keep_conversation` only with the `builtin` harness")
        return self


class SandboxConfig(ConfigSection):
    kind: AnyCase[Literal["bubblewrap", "container", "docker", "podman", "none"]] = "bubblewrap"
    """`container` is the first of `docker` and `podman` on PATH. `none` isolates nothing."""
    image: Image | None = None
    """The containers' image. It needs `sh` and `python3`."""
    images: OneOrMore[Image] = []
    """Other images that a repository may pick."""
    mounts: OneOrMore[Path] = []
    """Folders of the host that sandboxes may read, at the same path."""
    writable: OneOrMore[Path] = []
    """Folders of the host that sandboxes may write to, at the same path."""
    env: OneOrMore[EnvironmentName] = []
    """Variables of the host that enter every sandbox."""
    presets: OneOrMore[AnyCase[Preset]] = []
    """Tools whose settings and credentials every sandbox may read."""
    hosts: OneOrMore[AnyCase[str]] = []
    """Hosts that `setup` and workers may always reach: `host`, `host:port` or `*.suffix`."""
    check_hosts: OneOrMore[AnyCase[str]] = []
    """Hosts that checks, reviewers and reproduction scripts may reach."""
    memory_mb: Annotated[int, Field(ge=64)] = 8192
    """For a container as a whole. With bubblewrap, for each process."""
    processes: Annotated[int, Field(ge=16)] = 4096
    """Processes and threads in one sandbox."""

    @property
    def in_container(self) -> bool:
        return self.kind not in ("bubblewrap", "none")

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.in_container and not self.image:
            raise ValueError("needs an `image` for its containers")
        return self


class RunLimits(ConfigSection):
    rounds: Annotated[int, Field(ge=1, le=50)] = 5
    """Attempts at one change, the first included."""
    node_minutes: Annotated[float, Field(gt=0, le=1440)] = 60
    """How long one agent may work."""
    silence_minutes: Annotated[float, Field(gt=0, le=1440)] = 25
    """How long one agent may say nothing."""
    run_tokens: Annotated[int, Field(ge=1)] = 50_000_000
    """Cached input included."""
    run_dollars: Annotated[float, Field(gt=0)] = 25

    def lowered_by(self, other: "RunLimits") -> "RunLimits":
        """`other` counts only for what it sets, and never raises a limit."""
        own = {name: getattr(self, name) for name in RunLimits.model_fields}
        return RunLimits(
            **own | {name: min(own[name], getattr(other, name)) for name in other.model_fields_set}
        )


class Limits(RunLimits):
    daily_tokens: Annotated[int, Field(ge=1)] = 500_000_000
    """For one installation, in any 24 hours."""
    daily_dollars: Annotated[float, Field(gt=0)] = 200


class Config(ConfigSection):
    connections: dict[str, Connection] = {}
    runtimes: dict[str, Runtime] = {}
    roles: dict[str, str] = {}
    """The runtime of a role or of a node, by name. The rest use `default`."""
    sandbox: SandboxConfig = SandboxConfig()
    autonomy: AnyCase[Autonomy] = "medium"
    """The highest `autonomy` that a repository may ask for."""
    limits: Limits = Limits()
    ship: bool = True
    """Whether repositories may have pull requests merged."""
    poll_seconds: Annotated[float, Field(ge=1)] = 300
    """How often a watched pull request is looked at, in case a webhook was lost."""
    sinks: dict[str, SinkConfig] = {}
    redact: OneOrMore[str] = []
    """More things to redact, as RE2 regular expressions."""
    concurrency: Annotated[int, Field(ge=1, le=256)] = 8
    """How many runs one worker advances at once."""
    installation_concurrency: Annotated[int, Field(ge=1)] = 4
    """How many runs one installation may have under way, on all workers together."""
    retention_days: Annotated[float, Field(ge=1)] = 30

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        for name, runtime in self.runtimes.items():
            if runtime.connection and runtime.connection not in self.connections:
                hint = did_you_mean(runtime.connection, list(self.connections))
                raise ValueError(f"`runtimes.{name}.connection` names no connection. {hint}")
        for role, name in self.roles.items():
            if name != "default" and name not in self.runtimes:
                raise ValueError(
                    f"`roles.{role}` names no runtime. {did_you_mean(name, list(self.runtimes))}"
                )
        return self

    def choosing(self, provider: str | None, model: str | None) -> "Config":
        """With another default runtime, named as a runtime or as a harness, or another model for it."""
        name, harnesses = (provider or "default").lower(), get_args(HarnessName)
        runtime = self.runtimes.get(provider or "default")
        if runtime is None and name not in ("default", *set(harnesses) - {"command", "acp"}):
            raise ConfigError(
                f"There is no provider `{provider}`. {did_you_mean(name, [*self.runtimes, *harnesses])}"
            )
        runtime = runtime or Runtime.model_validate({} if name == "default" else {"harness": name})
        default = runtime.model_copy(update={"model": model or runtime.model})
        return self.model_copy(update={"runtimes": self.runtimes | {"default": default}})

    def runtime_for(self, node: str, role: str, chosen: Mapping[str, str] = {}) -> Runtime:
        """`chosen` is a repository's pick among the runtimes, which outranks `roles`."""
        names = (roles.get(key) for roles in (chosen, self.roles) for key in (node, role))
        name = next(filter(None, names), "default")
        if name != "default" and name not in self.runtimes:
            hint = did_you_mean(name, ["default", *self.runtimes])
            raise ConfigError(f"`roles` names `{name}`, which is none of the operator's runtimes. {hint}")
        return self.runtimes.get(name, Runtime())
