"""Where settings become the objects that the engine works with."""

import os
from collections.abc import Callable, Mapping
from importlib.metadata import entry_points

from zerowright.agents import runtimes
from zerowright.cli import logs
from zerowright.cli.settings import Settings
from zerowright.core.config import Config
from zerowright.core.redaction import Redactor
from zerowright.core.routing import Router
from zerowright.engine.inline import InlineQueue
from zerowright.engine.jobs import Queue
from zerowright.engine.services import Services
from zerowright.github.app import App
from zerowright.ledger.database import Ledger
from zerowright.sandbox.bubblewrap import Bubblewrap
from zerowright.sinks.slack import Slack


def wire(settings: Settings, environ: Mapping[str, str], queue: Callable[[Ledger], Queue]) -> Services:
    config = settings.read_config()
    key = settings.read_private_key()
    redact = _redactor(settings, config, environ)
    app = (
        App(settings.github_api_url, settings.app_id, key, on_mint=redact.hold)
        if key and settings.app_id
        else None
    )
    hidden = [path for path in (settings.home, settings.private_key_path, settings.config) if path]
    ledger = Ledger(settings.home)
    return Services(
        home=settings.home,
        config=config,
        environ=environ,
        redact=redact,
        ledger=ledger,
        queue=queue(ledger),
        router=installed_handlers(),
        sandbox=Bubblewrap(environ, mounts=config.sandbox.mounts, hidden=hidden),
        sinks={"slack": Slack(settings.slack_webhook_url)} if settings.slack_webhook_url else {},
        app=app,
    )


def wire_for_terminal() -> Services:
    services = wire(Settings.load(), os.environ, lambda _ledger: InlineQueue())
    logs.configure(services.redact, logs.as_progress)
    return services


def open_ledger() -> tuple[Ledger, Redactor]:
    """All that a command needs to look at runs."""
    settings = Settings.load()
    return Ledger(settings.home), _redactor(settings, settings.read_config(), os.environ)


def _redactor(settings: Settings, config: Config, environ: Mapping[str, str]) -> Redactor:
    own = [settings.read_private_key(), settings.webhook_secret, settings.slack_webhook_url]
    return Redactor([*own, *runtimes.secrets(config, environ)])


def installed_handlers() -> Router:
    router = Router()
    for entry in entry_points(group="zerowright.handlers"):
        entry.load()(router)
    return router
