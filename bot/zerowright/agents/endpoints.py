"""Works out where a runtime's requests go, with which key, and to which model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from zerowright.core.config.operator import APIS, LEVELS, Config, Connection, Effort, Level, ModelApi, Runtime
from zerowright.core.errors import ConfigError

BROKER_PORT = 61129
DUMMY_KEY = "dummy"
CONNECT_SECONDS = 10
REQUEST_SECONDS = 1200

_Apis = Sequence[ModelApi]


@dataclass(frozen=True)
class Vendor:
    """The defaults for one model provider."""

    api: ModelApi
    base_url: str
    key_env: str
    models: tuple[str, str, str]
    """Small, standard and senior."""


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

_VENDOR_BY_API = {vendor.api: vendor for vendor in (ANTHROPIC, OPENAI, OPENAI_CHAT, GOOGLE)}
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

    @property
    def broker_url(self) -> str:
        """The address that replaces `base_url` inside a sandbox."""
        return f"http://127.0.0.1:{BROKER_PORT}" + ("/v1" if self.vendor.api.startswith("openai") else "")

    @property
    def env(self) -> dict[str, str]:
        """The variables by which the API's usual clients find the broker."""
        key = _VENDOR_BY_API[self.vendor.api].key_env
        url = "GOOGLE_GEMINI_BASE_URL" if self.vendor is GOOGLE else key.replace("API_KEY", "BASE_URL")
        return {url: self.broker_url, key: DUMMY_KEY, "ZERO_MODEL": self.model}


def endpoint_for(
    runtime: Runtime, config: Config, environ: Mapping[str, str], level: Level, apis: _Apis = APIS
) -> Endpoint:
    connection = _connection(runtime, config, environ, apis)
    base_url = (connection.base_url or _VENDOR_BY_API[connection.api].base_url).rstrip("/")
    is_openrouter = (connection.api, base_url) == (OPENROUTER.api, OPENROUTER.base_url)
    vendor = OPENROUTER if is_openrouter else _VENDOR_BY_API[connection.api]
    # A vendor's key goes to another address only when the operator says so.
    key_env = connection.key_env or (vendor.key_env if base_url == vendor.base_url else None)
    model = named_model(runtime, level) or vendor.models[LEVELS.index(level)]
    source = str(connection.key_file) if connection.key_file else key_env
    text = read_key(connection.key_file) if connection.key_file else environ.get(key_env or "", "")
    key = _validated_key(text, source) if source else None
    return Endpoint(vendor, base_url, model, source, key, runtime.effort)


def named_model(runtime: Runtime, level: Level) -> str | None:
    """The runtime's model for this level, or else for the nearest level. None if it names no model."""
    named = (runtime.models.get(choice) for choice in (level, *_FALLBACK_LEVELS[level]))
    return runtime.model or next(filter(None, named), None)


def read_key(file: Path) -> str:
    """The key in a file, or "" when the file cannot be read."""
    try:
        return file.expanduser().read_text("utf-8-sig", "replace").strip()
    except OSError:
        return ""


def connection_name(runtime: Runtime, config: Config, apis: _Apis) -> str | None:
    """The connection that the runtime names, or else the only one that it could use."""
    usable = [name for name, connection in config.connections.items() if connection.api in apis]
    return runtime.connection or (usable[0] if len(usable) == 1 else None)


def _connection(runtime: Runtime, config: Config, environ: Mapping[str, str], apis: _Apis) -> Connection:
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
    variables = ("one of " if vendors[1:] else "") + ", ".join(vendor.key_env for vendor in vendors)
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
