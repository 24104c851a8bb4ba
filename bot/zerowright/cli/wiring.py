"""Where settings become the objects that the engine works with."""

from collections.abc import Callable, Mapping
from importlib.metadata import entry_points

from zerowright.agents import runtimes
from zerowright.cli.settings import Settings
from zerowright.core.errors import ConfigError
from zerowright.core.redaction import Redactor
from zerowright.core.routing import Router
from zerowright.engine.jobs import Queue
from zerowright.engine.services import Services
from zerowright.github.app import App
from zerowright.ledger.database import Ledger
from zerowright.sandbox.bubblewrap import Bubblewrap
from zerowright.sinks.slack import Slack


def wire(settings: Settings, environ: Mapping[str, str], queue: Callable[[Ledger], Queue]) -> Services:
    config = settings.read_config()
    key = settings.read_private_key()
    needed = {
        "ZERO_APP_ID": settings.app_id,
        "ZERO_PRIVATE_KEY_PATH (or ZERO_PRIVATE_KEY)": key,
        "ZERO_WEBHOOK_SECRET": settings.webhook_secret,
    }
    if missing := [name for name, value in needed.items() if not value]:
        raise ConfigError(f"Set {', '.join(missing)}, from the GitHub App's settings. See docs/setup.md.")
    secrets = [key, settings.webhook_secret, settings.slack_webhook_url, *runtimes.secrets(config, environ)]
    redact = Redactor(secrets)
    app = App(settings.github_api_url, settings.app_id, key, on_mint=redact.hold)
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


def installed_handlers() -> Router:
    router = Router()
    for entry in entry_points(group="zerowright.handlers"):
        entry.load()(router)
    return router
