"""The first start of a server, which has no GitHub App yet."""

import secrets
import sys
from contextlib import suppress
from functools import partial

from flask import Flask

from zerowright.cli.files import write_file
from zerowright.cli.settings import Settings
from zerowright.core.errors import ConfigError
from zerowright.engine.services import Services
from zerowright.github import hosts
from zerowright.github.manifest import CreatedApp
from zerowright.ledger.database import UNAVAILABLE, Ledger
from zerowright.web.sessions import OPERATOR, Sessions
from zerowright.web.setup.creation import Setup, create_app
from zerowright.web.setup.form import SetupForm

KEY_FILE = "setup.key"

_SETTING_OF_FIELD = {"public_url": "public_url", "github": "github_api_url"}


def setup_app(settings: Settings, services: Services, local_url: str, caveat: str) -> Flask:
    """Prints a secret link to `/setup`, and returns the Flask app that serves it."""
    if settings.app_path.exists():
        raise ConfigError(f"{settings.app_path} holds no App. Restore it, or delete it to create a new one.")
    token = secrets.token_urlsafe(32)
    base = settings.public_url or local_url.replace("0.0.0.0", "127.0.0.1").replace("[::]", "[::1]")
    # The one secret that is printed on purpose, and so not through the log.
    link = f"{base}/setup?token={token}"
    print(f"\nThere is no GitHub App yet. To create it, open this link:\n\n  {link}\n", file=sys.stderr)
    setup = Setup(
        token,
        _key(settings),
        suggested=SetupForm.parse(
            {"public_url": settings.public_url, "github": hosts.site_url(settings.github_api_url)}
        ),
        fixed={
            field: f"ZERO_{setting.upper()}"
            for field, setting in _SETTING_OF_FIELD.items()
            if settings.source_of(setting) == "environment"
        },
        caveat=caveat,
        store=partial(_store, settings, services.ledger),
        is_done=settings.app_path.exists,
    )
    return create_app(services.redact, setup)


def _key(settings: Settings) -> bytes:
    """Kept until the App is stored, since the server may restart while the browser is at GitHub."""
    path = settings.home / KEY_FILE
    with suppress(FileExistsError):
        write_file(path, secrets.token_hex(32).encode(), replace=False, mode=0o600)
    return path.read_bytes()


def _store(settings: Settings, ledger: Ledger, app: CreatedApp, form: SetupForm) -> None:
    """Saves the App, and signs in its creator as the operator, who may have no other way to be one."""
    values = {
        "app_id": str(app.id),
        "private_key": app.pem,
        "webhook_secret": app.webhook_secret,
        "client_id": app.client_id,
        "client_secret": app.client_secret,
        "owners": app.owner,
        "public_url": form.public_url,
        "github_api_url": hosts.api_url(form.github),
    }
    settings.store_app(values)
    (settings.home / KEY_FILE).unlink(missing_ok=True)
    stored = Settings.load()
    sessions = Sessions(ledger, stored.read_private_key(), stored.api_token, stored.current_public_url)
    with suppress(*UNAVAILABLE):
        sessions.start(OPERATOR)
