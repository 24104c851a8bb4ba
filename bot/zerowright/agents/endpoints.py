"""Works out where a runtime's requests go, with which key, and to which model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from zerowright.agents.extras import require_extra
from zerowright.core.config.operator import (
    APIS,
    CLOUD_APIS,
    LEVELS,
    CloudApi,
    Config,
    Connection,
    Effort,
    Level,
    ModelApi,
    Price,
    Runtime,
)
from zerowright.core.errors import ConfigError

BROKER_PORT = 61129
DUMMY_KEY = "dummy"
CONNECT_SECONDS = 10
REQUEST_SECONDS = 1200

CLAUDE_TOKEN_ENV = "CLAUDE_CODE_OAUTH_TOKEN"
"""Holds a subscription's token from `claude setup-token`, which Anthropic allows only for Claude Code."""

Apis = Sequence[ModelApi | CloudApi]
BUILTIN_APIS: Apis = (*APIS, *CLOUD_APIS)


@dataclass(frozen=True)
class Vendor:
    """The defaults for one model provider."""

    api: ModelApi
    base_url: str
    key_env: str
    models: tuple[str, str, str]
    """Small, standard and senior."""
    is_cloud: bool = False
    """Only the built-in agent can use a cloud. It takes the cloud's own SDK, and no broker."""


ANTHROPIC = Vendor(
    "anthropic-messages",
    "https://api.anthropic.com",
    "ANTHROPIC_API_KEY",
    ("claude-haiku-5-5", "claude-sonnet-5-5", "claude-opus-5-5"),
)
OPENAI = Vendor(
    "openai-responses",
    "https://api.openai.com/v1",
    "OPENAI_API_KEY",
    ("gpt-6-luna", "gpt-6.2-sol", "gpt-6.3-astra"),
)
# Over this API, OpenAI allows tools only with reasoning off, which its newest models cannot do.
OPENAI_CHAT = replace(OPENAI, api="openai-completions", models=("gpt-6-luna", "gpt-6.1-terra", "gpt-5.6-sol"))
GOOGLE = Vendor(
    "google-generative-ai",
    "https://generativelanguage.googleapis.com",
    "GEMINI_API_KEY",
    ("gemini-3.5-flash-lite", "gemini-3.8-flash", "gemini-4-argon"),
)
OPENROUTER = Vendor(
    "openai-completions",
    "https://openrouter.ai/api/v1",
    "OPENROUTER_API_KEY",
    ("anthropic/claude-haiku-5.5", "anthropic/claude-sonnet-5.5", "anthropic/claude-opus-5.5"),
)
VENDORS = (ANTHROPIC, OPENAI, GOOGLE, OPENROUTER)

BEDROCK = Vendor(
    ANTHROPIC.api,
    "https://bedrock-runtime.us-east-1.amazonaws.com",
    "AWS_BEARER_TOKEN_BEDROCK",
    (
        "global.anthropic.claude-haiku-5-5",
        "global.anthropic.claude-sonnet-5-5",
        "global.anthropic.claude-opus-5-5",
    ),
    is_cloud=True,
)
VERTEX = replace(GOOGLE, base_url="https://aiplatform.googleapis.com", key_env="", is_cloud=True)
AZURE = replace(
    OPENAI, base_url="https://resource.openai.azure.com", key_env="AZURE_OPENAI_API_KEY", is_cloud=True
)

_CLOUDS: dict[str, Vendor] = {"amazon-bedrock": BEDROCK, "google-vertex": VERTEX, "azure-openai": AZURE}
# The extra that installs each cloud's SDK, and a module of that SDK.
_EXTRAS = {
    BEDROCK: ("bedrock", "boto3"),
    VERTEX: ("vertex", "google.auth"),
    AZURE: ("azure", "azure.identity"),
}
_VENDOR_BY_API = _CLOUDS | {vendor.api: vendor for vendor in (ANTHROPIC, OPENAI, OPENAI_CHAT, GOOGLE)}
_FALLBACK_LEVELS: dict[Level, tuple[Level, ...]] = {
    "small": ("standard", "senior"),
    "standard": ("senior", "small"),
    "senior": ("standard", "small"),
}


@dataclass(frozen=True)
class Endpoint:
    """The address, key and model for an agent's requests."""

    vendor: Vendor
    """Whose conventions the server follows. For a gateway, the vendor that defined its API."""
    base_url: str
    model: str
    key_source: str | None
    """The variable or file that holds the key, for messages."""
    key: str | None = field(repr=False)
    effort: Effort | None = None
    prices: Mapping[str, Price] = field(default_factory=dict)
    context_window: int | None = None
    thinks: bool = True
    region: str | None = None
    project: str | None = None

    @property
    def is_claude(self) -> bool:
        return "claude" in self.model.lower()

    @property
    def has_claude_token(self) -> bool:
        """Whether the key is a Claude subscription's token."""
        return self.key_source == CLAUDE_TOKEN_ENV or (self.key or "").startswith("sk-ant-oat")

    @property
    def broker_url(self) -> str:
        """The address that replaces `base_url` inside a sandbox."""
        return f"http://127.0.0.1:{BROKER_PORT}" + ("/v1" if self.vendor.api.startswith("openai") else "")

    @property
    def env(self) -> dict[str, str]:
        """The variables by which the API's usual clients find the broker."""
        key = _VENDOR_BY_API[self.vendor.api].key_env
        url = "GOOGLE_GEMINI_BASE_URL" if self.vendor is GOOGLE else key.replace("API_KEY", "BASE_URL")
        key = CLAUDE_TOKEN_ENV if self.has_claude_token else key
        return {url: self.broker_url, key: DUMMY_KEY, "ZERO_MODEL": self.model}


def endpoint_for(
    runtime: Runtime, config: Config, environ: Mapping[str, str], level: Level, apis: Apis = BUILTIN_APIS
) -> Endpoint:
    """Raises `ConfigError` when the runtime has no usable connection or key."""
    connection = _connection(runtime, config, environ, apis)
    vendor = _vendor_of(connection)
    base_url = (connection.base_url or vendor.base_url).rstrip("/")
    if connection.key_file:
        source, text = str(connection.key_file), read_key(connection.key_file)
    else:
        source = connection.key_env or _default_key_env(vendor, base_url, environ)
        text = environ.get(source, "")
    endpoint = Endpoint(
        vendor=vendor,
        base_url=base_url,
        model=_model(runtime, level, vendor),
        key_source=source or None,
        key=_validated_key(text, source) if source else None,
        effort=runtime.effort,
        prices=connection.prices,
        context_window=runtime.context_window,
        thinks=runtime.think,
    )
    if endpoint.has_claude_token and runtime.harness != "claude":
        raise ConfigError(
            f"{source} holds a Claude subscription's token, which is only for Claude Code. "
            "Give the runtime `harness: claude`, or use an API key."
        )
    return _in_cloud(endpoint, connection, environ) if vendor.is_cloud else endpoint


def _default_key_env(vendor: Vendor, base_url: str, environ: Mapping[str, str]) -> str:
    """The variable that holds the key of a connection that names none, or "" to send no key."""
    if vendor.is_cloud:  # It has many addresses. Without a key, its SDK finds credentials.
        return vendor.key_env if environ.get(vendor.key_env, "").strip() else ""
    # A vendor's key goes to another address only when the operator says so.
    return vendor.key_env if base_url == vendor.base_url else ""


def model_name(runtime: Runtime, config: Config, environ: Mapping[str, str], level: Level, apis: Apis) -> str:
    """The model that the runtime would ask for, even if its key is missing."""
    try:
        return _model(runtime, level, _vendor_of(_connection(runtime, config, environ, apis)))
    except ConfigError:
        vendors = [vendor for vendor in VENDORS if vendor.api in apis]
        if len(vendors) == 1 or runtime.model or runtime.models:
            return _model(runtime, level, vendors[0])
        return "depends on which key is set"


def _model(runtime: Runtime, level: Level, vendor: Vendor) -> str:
    """The runtime's model for this level, or else for the nearest level, or else the vendor's."""
    named = (runtime.models.get(choice) for choice in (level, *_FALLBACK_LEVELS[level]))
    return runtime.model or next(filter(None, named), vendor.models[LEVELS.index(level)])


def _vendor_of(connection: Connection) -> Vendor:
    if connection.api == OPENROUTER.api and (connection.base_url or "").rstrip("/") == OPENROUTER.base_url:
        return OPENROUTER
    return _VENDOR_BY_API[connection.api]


def _in_cloud(endpoint: Endpoint, connection: Connection, environ: Mapping[str, str]) -> Endpoint:
    """Adds the region, project and address, from the connection or else the cloud's usual variables."""
    vendor = endpoint.vendor
    if vendor is BEDROCK or not endpoint.key:  # With a key, the other two need no further SDK.
        require_extra(*_EXTRAS[vendor], setting=f"api: {connection.api}")

    def setting(key: str, *variables: str) -> str:
        values = (getattr(connection, key), *(environ.get(name, "").strip() for name in variables))
        if value := next(filter(None, values), None):
            return str(value)
        raise ConfigError(f"`api: {connection.api}` needs the connection's `{key}`, or {variables[0]}.")

    if vendor is AZURE:
        return replace(endpoint, base_url=setting("base_url", "AZURE_OPENAI_ENDPOINT").rstrip("/"))
    if vendor is BEDROCK:
        region, project = setting("region", "AWS_REGION", "AWS_DEFAULT_REGION"), None
        host = f"bedrock-runtime.{region}.{_aws_domain(region)}"
    else:
        region = connection.region or environ.get("GOOGLE_CLOUD_LOCATION") or "global"
        needs_project = endpoint.is_claude or not endpoint.key
        project = setting("project", "GOOGLE_CLOUD_PROJECT") if needs_project else None
        hosts = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
        host = hosts.get(region, f"{region}-aiplatform") + ".googleapis.com"
    base_url = endpoint.base_url if connection.base_url else f"https://{host}"
    return replace(endpoint, base_url=base_url, region=region, project=project)


def _aws_domain(region: str) -> str:
    """Some groups of regions, such as the European Sovereign Cloud, have a domain of their own."""
    from botocore.loaders import create_loader  # type: ignore[import-untyped]

    partitions = create_loader().load_data("partitions")["partitions"]
    domains = (each["outputs"]["dnsSuffix"] for each in partitions if re.match(each["regionRegex"], region))
    return str(next(domains, "amazonaws.com"))


def read_key(file: Path) -> str:
    """The key in a file, or "" when the file cannot be read."""
    try:
        return file.expanduser().read_text("utf-8-sig", "replace").strip()
    except OSError:
        return ""


def connection_name(runtime: Runtime, config: Config, apis: Apis) -> str | None:
    """The connection that the runtime names, or else the only one that it could use."""
    usable = [name for name, connection in config.connections.items() if connection.api in apis]
    return runtime.connection or (usable[0] if len(usable) == 1 else None)


def _connection(runtime: Runtime, config: Config, environ: Mapping[str, str], apis: Apis) -> Connection:
    if name := connection_name(runtime, config, apis):
        if (connection := config.connections[name]).api not in apis:
            raise ConfigError(
                f"The harness `{runtime.harness}` does not support {connection.api}, the API of `{name}`. "
                f"Give it a connection with `api: {apis[0]}`."
            )
        return connection
    vendors = [vendor for vendor in VENDORS if vendor.api in apis]
    for vendor in vendors:
        if environ.get(vendor.key_env, "").strip():
            return Connection(api=vendor.api, base_url=vendor.base_url)
    names = [vendor.key_env for vendor in vendors]
    if runtime.harness == "claude":
        if environ.get(CLAUDE_TOKEN_ENV, "").strip():
            return Connection(api=ANTHROPIC.api, key_env=CLAUDE_TOKEN_ENV)
        names.append(CLAUDE_TOKEN_ENV)
    variables = ("one of " if names[1:] else "") + ", ".join(names)
    raise ConfigError(
        f"No model key is set. Set {variables}, "
        "or give the runtime a `connection` in config.yml (in ZERO_HOME, or at ZERO_CONFIG)."
    )


def _validated_key(key: str, source: str) -> str:
    key = key.strip()
    if not key:
        raise ConfigError(
            f"{source} is not set, or is empty. Set it to the model's key, "
            "or name another as the connection's `key_env` or `key_file` in config.yml."
        )
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"{source} holds a character that no key has. Copy the key again.")
    return key
