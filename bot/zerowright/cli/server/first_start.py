"""The first start of a server, which has no GitHub App yet."""

import secrets
import sys
from functools import partial

from flask import Flask

from zerowright.cli.settings import Settings
from zerowright.core.errors import ConfigError
from zerowright.core.redaction.redactor import Redactor
from zerowright.github import hosts
from zerowright.github.manifest import CreatedApp
from zerowright.web.setup import Setup, SetupForm, create_app


def setup_app(settings: Settings, redact: Redactor, local_url: str, caveat: str) -> Flask:
    """Prints a secret link to `/setup`, and returns the Flask app that serves it."""
    if settings.app_path.exists():
        raise ConfigError(f"{settings.app_path} holds no App. Restore it, or delete it to create a new one.")
    token = secrets.token_urlsafe(32)
    base = settings.public_url or local_url.replace("0.0.0.0", "127.0.0.1").replace("[::]", "[::1]")
    # The one secret that is printed on purpose, and so not through the log.
    link = f"{base}/setup?token={token}"
    print(f"\nThere is no GitHub App yet. To create it, open this link:\n\n  {link}\n", file=sys.stderr)
    suggested = SetupForm(settings.public_url, hosts.site_url(settings.github_api_url))
    setup = Setup(token, suggested, caveat, partial(_store, settings), settings.app_path.exists)
    return create_app(redact, setup)


def _store(settings: Settings, app: CreatedApp, form: SetupForm) -> None:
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
