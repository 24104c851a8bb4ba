"""Where settings become the objects that the engine works with."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from importlib.metadata import entry_points

from zerowright.agents import runtimes
from zerowright.cli import logs
from zerowright.cli.settings import Settings
from zerowright.core.config import Config
from zerowright.core.redaction import Redactor
from zerowright.core.routing import Router
from zerowright.engine.announce import TERMINAL
from zerowright.engine.inline import InlineQueue
from zerowright.engine.jobs import Queue
from zerowright.engine.lease import Lease
from zerowright.engine.services import Services
from zerowright.github.app import App, Witness
from zerowright.ledger.database import Ledger
from zerowright.ledger.memos import QuotaNotes
from zerowright.sandbox.configured import passed_credentials, sandbox_for
from zerowright.sinks import configured


def wire(settings: Settings, environ: Mapping[str, str], queue: Callable[[Ledger], Queue]) -> Services:
    config = settings.read_config()
    key = settings.read_private_key()
    redact = _redactor(settings, config, environ)
    ledger, lease = Ledger(settings.home, settings.database_url), Lease()
    witness = Witness(partial(redact.hold, transient=True), lease.check, QuotaNotes(ledger))
    app = App(settings.github_api_url, settings.app_id, key, witness) if key and settings.app_id else None
    hidden = [path for path in (settings.home, settings.private_key_path, settings.config) if path]
    hidden += runtimes.key_files(config)
    return Services(
        home=settings.home,
        config=config,
        environ=environ,
        redact=redact,
        ledger=ledger,
        queue=queue(ledger),
        router=installed_handlers(),
        sandbox=sandbox_for(config.sandbox, environ, hidden),
        hidden=hidden,
        sinks=configured.outlets(config.sinks, environ),
        app=app,
        lease=lease,
    )


def wire_for_terminal() -> Services:
    services = wire(Settings.load(), os.environ, lambda _ledger: InlineQueue())
    logs.configure(services.redact, logs.as_progress)
    if sys.stderr.isatty():
        return replace(services, sinks={**services.sinks, TERMINAL: configured.terminal(sys.stderr)})
    return services


def open_ledger() -> tuple[Ledger, Redactor]:
    """All that a command needs to look at runs."""
    settings = Settings.load()
    return Ledger(settings.home, settings.database_url), redactor()


def redactor() -> Redactor:
    settings = Settings.load()
    return _redactor(settings, settings.read_config(), os.environ)


def _redactor(settings: Settings, config: Config, environ: Mapping[str, str]) -> Redactor:
    own = [
        settings.read_private_key(),
        settings.webhook_secret,
        settings.database_url,
        *configured.secrets(config.sinks, environ),
    ]
    own += passed_credentials(config.sandbox, environ).values()
    return Redactor([*own, *runtimes.secrets(config, environ)], config.redact)


def installed_handlers() -> Router:
    router = Router()
    for entry in entry_points(group="zerowright.handlers"):
        entry.load()(router)
    return router
