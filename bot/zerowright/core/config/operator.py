"""The operator's file, `config.yml`. It holds the names of secrets, never their values."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from zerowright.core.config.yamlfile import did_you_mean
from zerowright.core.errors import ConfigError
from zerowright.core.notification import SinkConfig
from zerowright.core.records import AnyCase, ConfigSection, EnvironmentName, OneOrMore, on_mismatch

ModelApi = Literal["anthropic-messages", "openai-completions", "openai-responses", "google-generative-ai"]
CloudApi = Literal["amazon-bedrock", "google-vertex", "azure-openai"]
Level = Literal["small", "standard", "senior"]
Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]
HarnessName = Literal[
    "builtin", "command", "claude", "codex", "gemini", "opencode", "pi", "copilot", "oh-my-pi", "acp", "kiro"
]
APIS: tuple[ModelApi, ...] = get_args(ModelApi)
CLOUD_APIS: tuple[CloudApi, ...] = get_args(CloudApi)
LEVELS: tuple[Level, ...] = get_args(Level)
Url = Annotated[
    str,
    Field(pattern=r"^https?://\S+$"),
    on_mismatch("must be a URL that starts with `https://` or `http://`"),
]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Autonomy = Literal["low", "medium", "high"]
Preset = Literal["gh", "git", "ssh", "aws"]
Image = Annotated[
    str,
    Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:/@-]*$", max_length=500),
    on_mismatch("must be an image's name, such as `python:3.12`"),
]
Region = Annotated[str, Field(pattern=r"^[a-z0-9-]+$"), on_mismatch("must be a region, such as `us-east-1`")]
Project = Annotated[
    str,
    Field(pattern=r"^[\w.:-]+$", coerce_numbers_to_str=True),
    on_mismatch("must be the project's id or number, such as `my-project-123`"),
]


class Price(ConfigSection):
    input: Dollars
    """Dollars for a million input tokens."""
    output: Dollars
    """Dollars for a million output tokens."""
    cache_read: Dollars | None = None
    """Dollars for a million input tokens read from the cache. Default: as `input`."""
    cache_write: Dollars | None = None
    """Dollars for a million input tokens written to the cache. Default: as `input`."""


class Connection(ConfigSection):
    api: AnyCase[Literal[ModelApi, CloudApi]]
    """The API that the model's server speaks. The three clouds are only for the `builtin` harness."""
    base_url: Url | None = None
    """The server's address. Default: that of the API's vendor."""
    key_env: EnvironmentName | None = None
    """The environment variable that holds the key."""
    key_file: Path | None = None
    """The file that holds the key, in place of `key_env`. It is read each time a node starts."""
    region: AnyCase[Region] | None = None
    """The region, for `amazon-bedrock` and `google-vertex`. Default: the cloud's usual variable."""
    project: Project | None = None
    """The project, for `google-vertex`. Default: `GOOGLE_CLOUD_PROJECT`."""
    prices: dict[str, Price] = {}
    """What models cost here, by name, in place of their list prices."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.key_env and self.key_file:
            raise ValueError("takes `key_env` or `key_file`, not both")
        return self


class Runtime(ConfigSection):
    harness: AnyCase[HarnessName] = "builtin"
    """The program that runs the agent."""
    connection: str | None = None
    """The name of one of the `connections`."""
    models: dict[AnyCase[Level], str] = {}
    """A model for each level: `small`, `standard` and `senior`. Each vendor has defaults."""
    model: str | None = None
    """One model for every level."""
    level: AnyCase[Level] | None = None
    """Use this level, whichever one the graph asks for."""
    effort: AnyCase[Effort] | None = None
    """How much the model reasons before it answers."""
    think: bool = True
    """With no `effort`, whether the `builtin` harness turns reasoning on for every role but the conductor."""
    context_window: Annotated[int, Field(ge=1000)] | None = None
    """The models' context window in tokens, for the `builtin` harness. Default: that of a known model."""
    escalate: bool = False
    """Raise a worker agent's level by one after each round that checks or reviewers rejected."""
    keep_conversation: bool = False
    """A worker agent keeps its conversation from one round to the next. Only for the `builtin` harness."""
    command: OneOrMore[str] = []
    """The program and its arguments. The harnesses `command` and `acp` need it; others look on PATH."""

    @model_validator(mode="after")
    def _has_what_its_harness_needs(self) -> Self:
        if self.harness in ("command", "acp") and not self.command:
            raise ValueError("needs `command: [/path/to/agent]`")
        if self.harness == "kiro" and self.connection:
            raise ValueError("cannot have a `connection`: Kiro speaks only to its own service")
        if self.keep_conversation and self.harness != "builtin":
            raise ValueError("can have `keep_conversation` only with the `builtin` harness")
        return self


class McpServer(ConfigSection):
    roles: OneOrMore[AnyCase[str]]
    """The roles (`planner`, `worker`, `reviewer`, …) or nodes that get this server's tools."""
    url: Url | None = None
    """The address of a server that speaks MCP over HTTP."""
    key_env: EnvironmentName | None = None
    """With `url`: the environment variable that holds a bearer token."""
    headers_env: dict[str, EnvironmentName] = {}
    """With `url`: other headers, each with the environment variable that holds its value."""
    command: OneOrMore[str] = []
    """In place of `url`: a program and its arguments. It runs on the host, outside the sandbox."""
    env: OneOrMore[EnvironmentName] = []
    """With `command`: the environment variables that hold its credentials. Their values are redacted."""
    tools: OneOrMore[str] = []
    """The names of the tools to offer. Default: all."""

    @property
    def variables(self) -> list[str]:
        """The names of all the environment variables that hold its credentials."""
        return [*filter(None, [self.key_env]), *self.headers_env.values(), *self.env]

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("needs either `url` or `command`")
        if self.url and self.env:
            raise ValueError("can have `env` only with `command`: use `key_env` or `headers_env`")
        if self.command and (self.key_env or self.headers_env):
            raise ValueError("can have `key_env` and `headers_env` only with `url`: use `env`")
        return self


class SandboxConfig(ConfigSection):
    kind: AnyCase[Literal["bubblewrap", "container", "docker", "podman", "none"]] = "bubblewrap"
    """What isolates commands. `container` is `docker` if on PATH, else `podman`. `none` isolates nothing."""
    image: Image | None = None
    """The containers' image. It needs `sh` and `python3`, and is never pulled."""
    images: OneOrMore[Image] = []
    """Other images that a repository may choose."""
    mounts: OneOrMore[Path] = []
    """Folders of the host that sandboxes may read, at the same path."""
    writable: OneOrMore[Path] = []
    """Folders of the host that sandboxes may write to, at the same path."""
    env: OneOrMore[EnvironmentName] = []
    """Names of the host's environment variables that are passed into every sandbox."""
    presets: OneOrMore[AnyCase[Preset]] = []
    """Tools whose settings and credentials every sandbox may read."""
    hosts: OneOrMore[AnyCase[str]] = []
    """Hosts that `setup` and worker agents may always reach: `host`, `host:port` or `*.suffix`."""
    check_hosts: OneOrMore[AnyCase[str]] = []
    """Hosts that checks, planners, reviewers and reproduction scripts may reach, written as in `hosts`."""
    memory_mb: Annotated[int, Field(ge=64)] = 8192
    """The memory limit of a whole container, or with bubblewrap of each process."""
    processes: Annotated[int, Field(ge=16)] = 4096
    """The most processes and threads in one sandbox."""
    disk_gb: Annotated[float, Field(gt=0)] = 30
    """The disk space that one run's worktrees may fill together. A run that fills more fails."""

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
    """The most rounds of work on one change, the first included."""
    attempts: Annotated[int, Field(ge=1, le=16)] = 4
    """The most workers that may try one task side by side."""
    node_minutes: Annotated[float, Field(gt=0, le=1440)] = 60
    """How long one agent may work."""
    silence_minutes: Annotated[float, Field(gt=0, le=1440)] = 25
    """How long one agent may go without output. One model request may take 20 minutes."""
    run_tokens: Annotated[int, Field(ge=1)] = 50_000_000
    """The most tokens that one run may use. Cached input counts."""
    run_dollars: Annotated[float, Field(gt=0)] = 25
    """The most dollars that one run may spend, at list prices."""

    def lowered_by(self, other: "RunLimits") -> "RunLimits":
        """`other` counts only for what it sets, and never raises a limit."""
        own = {name: getattr(self, name) for name in RunLimits.model_fields}
        return RunLimits(
            **own | {name: min(own[name], getattr(other, name)) for name in other.model_fields_set}
        )


class Limits(RunLimits):
    daily_tokens: Annotated[int, Field(ge=1)] = 500_000_000
    """The most tokens that one installation of the App may use in any 24 hours."""
    daily_dollars: Annotated[float, Field(gt=0)] = 200
    """The most dollars that one installation of the App may spend in any 24 hours."""


class Config(ConfigSection):
    connections: dict[str, Connection] = {}
    """The model servers and their keys, each under a name that you choose."""
    runtimes: dict[str, Runtime] = {}
    """The agents, each a harness, a connection and models under a name that you choose."""
    roles: dict[AnyCase[str], str] = {}
    """The runtime for a role (`conductor`, `planner`, `worker`, `test_author`, `reviewer`) or node."""
    mcp_servers: dict[str, McpServer] = {}
    """MCP servers whose tools the built-in agent may call, each under a name that you choose."""
    sandbox: SandboxConfig = SandboxConfig()
    """How agents, `setup` and checks are isolated from the host."""
    autonomy: AnyCase[Autonomy] = "medium"
    """The highest `autonomy` (network access of worker agents) that a repository gets."""
    limits: Limits = Limits()
    """Limits on the rounds, time and spend of runs."""
    ship: bool = True
    """Whether Zerowright may merge pull requests."""
    poll_seconds: Annotated[float, Field(ge=1, allow_inf_nan=False)] = 300
    """How often to ask GitHub for missed webhooks, and about pull requests that wait for CI or a merge."""
    sinks: dict[str, SinkConfig] = {}
    """Where notifications are sent, each under a name that you choose."""
    redact: OneOrMore[str] = []
    """More secrets to redact, as RE2 regular expressions."""
    concurrency: Annotated[int, Field(ge=1, le=256)] = 8
    """How many runs one worker process works on at once."""
    installation_concurrency: Annotated[int, Field(ge=1)] = 4
    """How many runs one installation of the App may have under way, on all worker processes together."""
    retention_days: Annotated[float, Field(ge=1)] = 30
    """How long handled webhooks, the logs of finished runs, cached results and unused mirrors are kept."""
    snapshots_gb: Annotated[float, Field(ge=0)] = 20
    """The disk space for installed dependencies and builds. The least recently used are deleted first."""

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
        for name in self.mcp_servers:
            # It becomes part of each tool's name, which providers restrict.
            if not re.fullmatch(r"[A-Za-z0-9_-]{1,20}", name):
                raise ValueError(f"`mcp_servers.{name}` needs a name of up to 20 letters, digits, - and _")
        return self

    def with_default_runtime(self, provider: str | None, model: str | None) -> "Config":
        """Applies `--provider` and `--model` to the default runtime. `provider` is a runtime or a harness."""
        name, harnesses = (provider or "default").lower(), get_args(HarnessName)
        runtime = self.runtimes.get(provider or "default")
        if runtime is None and name not in ("default", *set(harnesses) - {"command", "acp"}):
            raise ConfigError(
                f"There is no provider `{provider}`. {did_you_mean(name, [*self.runtimes, *harnesses])}"
            )
        runtime = runtime or Runtime.model_validate({} if name == "default" else {"harness": name})
        default = runtime.model_copy(update={"model": model or runtime.model})
        return self.model_copy(update={"runtimes": self.runtimes | {"default": default}})

    def runtime_for(self, node: str, role: str, chosen: Mapping[str, str] = {}, listed: str = "") -> Runtime:
        """The runtime for a node.

        The first that names one counts: `listed`, which is an entry of `attempts`; `chosen`, which is the
        policy's `roles`; and the operator's `roles`. In each `roles`, the node comes before its role.
        """
        # A file from before there were test authors may name a runtime for each role, and have no default.
        own = (node.lower(), role)
        keys = [own, ("worker",)] if role == "test_author" else [own]
        names = (roles.get(key) for tier in keys for roles in (chosen, self.roles) for key in tier)
        name = listed or next(filter(None, names), "default")
        if name != "default" and name not in self.runtimes:
            key, hint = "attempts" if listed else "roles", did_you_mean(name, ["default", *self.runtimes])
            raise ConfigError(f"`{key}` names `{name}`, which is none of the operator's runtimes. {hint}")
        return self.runtimes.get(name, Runtime())
