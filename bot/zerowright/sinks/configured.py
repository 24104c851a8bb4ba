"""Where the operator's file and the environment become sinks."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TextIO
from urllib.parse import urlsplit

from zerowright.core.errors import ConfigError
from zerowright.core.notification import SinkConfig
from zerowright.sinks.base import Sink
from zerowright.sinks.http import SecretUrl
from zerowright.sinks.slack import SlackSink
from zerowright.sinks.terminal import TerminalSink
from zerowright.sinks.webhook import WebhookSink

_SLACK_URL = "ZERO_SLACK_WEBHOOK_URL"
_ENCODED = "whsec_"


@dataclass(frozen=True)
class ConfiguredSink:
    sink: Sink
    config: SinkConfig


def configured_sinks(
    configs: Mapping[str, SinkConfig], environ: Mapping[str, str]
) -> dict[str, ConfiguredSink]:
    """The sinks that are on, which are those with an address."""
    return {
        name: ConfiguredSink(sink_for(config, environ), config)
        for name, config in declared(configs).items()
        if is_on(config, environ)
    }


def declared(configs: Mapping[str, SinkConfig]) -> dict[str, SinkConfig]:
    """The operator's, and the Slack one that needs only its variable."""
    return {"slack": _unfiltered(), **configs}


def is_on(config: SinkConfig, environ: Mapping[str, str]) -> bool:
    return bool(_value(environ, config.url_env))


def secrets(configs: Mapping[str, SinkConfig], environ: Mapping[str, str]) -> list[str]:
    names = [name for each in (_unfiltered(), *configs.values()) for name in (each.url_env, each.secret_env)]
    values = (_value(environ, name).removeprefix(_ENCODED) for name in names if name)
    return list(dict.fromkeys(filter(None, values)))


def terminal(stream: TextIO) -> ConfiguredSink:
    return ConfiguredSink(TerminalSink(stream), _unfiltered())


def _unfiltered() -> SinkConfig:
    return SinkConfig(kind="slack", url_env=_SLACK_URL)


def sink_for(config: SinkConfig, environ: Mapping[str, str]) -> Sink:
    url = _value(environ, config.url_env)
    if not _is_web_address(url):
        raise ConfigError(f"{config.url_env} must be an address that starts with https:// or http://.")
    endpoint = SecretUrl(url, config.url_env, environ)
    if config.kind == "slack":
        return SlackSink(endpoint)
    return WebhookSink(endpoint, _signing_key(environ, config.secret_env) if config.secret_env else None)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and has_host and url.isprintable() and " " not in url


def _signing_key(environ: Mapping[str, str], name: str) -> bytes:
    secret = _value(environ, name)
    if not secret.removeprefix(_ENCODED).strip("="):
        raise ConfigError(f"{name} is empty. Set it, or remove `secret_env` to send without a signature.")
    if not secret.startswith(_ENCODED):
        return secret.encode(errors="surrogateescape")
    encoded = secret.removeprefix(_ENCODED).rstrip("=")
    try:
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        raise ConfigError(f"{name} starts with {_ENCODED}, so the rest of it must be base64.") from None


def _value(environ: Mapping[str, str], name: str) -> str:
    return environ.get(name, "").strip()
