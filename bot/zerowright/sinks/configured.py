"""Builds the sinks from the operator's file and the environment."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, TextIO
from urllib.parse import urlsplit

from zerowright.core.errors import ConfigError
from zerowright.core.notification import Notification, SinkConfig
from zerowright.sinks.http import SecretUrl
from zerowright.sinks.slack import SlackSink
from zerowright.sinks.terminal import TerminalSink
from zerowright.sinks.webhook import WebhookSink

_BASE64_PREFIX = "whsec_"


class Sink(Protocol):
    def send(self, notification: Notification, key: str) -> None:
        """`key` is the same on every attempt. Raises `RetryLater` if another attempt may work."""


@dataclass(frozen=True)
class ConfiguredSink:
    sink: Sink
    config: SinkConfig


def configured_sinks(
    configs: Mapping[str, SinkConfig], environ: Mapping[str, str]
) -> dict[str, ConfiguredSink]:
    """The declared sinks whose URL variable is set, by name."""
    return {
        name: ConfiguredSink(sink_for(config, environ), config)
        for name, config in declared_sinks(configs).items()
        if is_on(config, environ)
    }


def declared_sinks(configs: Mapping[str, SinkConfig]) -> dict[str, SinkConfig]:
    """The sinks in the operator's file, and the default Slack sink, which needs only its variable."""
    return {"slack": _default_config(), **configs}


def is_on(config: SinkConfig, environ: Mapping[str, str]) -> bool:
    return bool(_value(environ, config.url_env))


def secrets(configs: Mapping[str, SinkConfig], environ: Mapping[str, str]) -> list[str]:
    """The sinks' URLs and signing secrets, for the redactor."""
    every = [_default_config(), *configs.values()]
    names = [name for config in every for name in (config.url_env, config.secret_env)]
    values = (_value(environ, name).removeprefix(_BASE64_PREFIX) for name in names if name)
    return list(dict.fromkeys(filter(None, values)))


def terminal_sink(stream: TextIO) -> ConfiguredSink:
    return ConfiguredSink(TerminalSink(stream), _default_config())


def _default_config() -> SinkConfig:
    """The default Slack sink's settings. They filter nothing out, so the terminal sink uses them too."""
    return SinkConfig(kind="slack", url_env="ZERO_SLACK_WEBHOOK_URL")


def sink_for(config: SinkConfig, environ: Mapping[str, str]) -> Sink:
    """Builds a sink. Raises `ConfigError` if its URL or signing secret is not valid."""
    url = _value(environ, config.url_env)
    if not _is_http_url(url):
        raise ConfigError(f"{config.url_env} must be an address that starts with https:// or http://.")
    endpoint = SecretUrl(url, config.url_env, environ)
    if config.kind == "slack":
        return SlackSink(endpoint)
    return WebhookSink(endpoint, _signing_key(environ, config.secret_env) if config.secret_env else None)


def _is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and has_host and url.isprintable() and " " not in url


def _signing_key(environ: Mapping[str, str], name: str) -> bytes:
    secret = _value(environ, name)
    if not secret.removeprefix(_BASE64_PREFIX).strip("="):
        raise ConfigError(f"{name} is empty. Set it, or remove `secret_env` to send without a signature.")
    if not secret.startswith(_BASE64_PREFIX):
        return secret.encode(errors="surrogateescape")
    encoded = secret.removeprefix(_BASE64_PREFIX).rstrip("=")
    try:
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        raise ConfigError(f"{name} starts with {_BASE64_PREFIX}, so the rest of it must be base64.") from None


def _value(environ: Mapping[str, str], name: str) -> str:
    return environ.get(name, "").strip()
