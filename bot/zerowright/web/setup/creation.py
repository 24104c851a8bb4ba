"""The only pages of a server that has no GitHub App. With the printed link, they create one.

Every form is answered with a redirect, and its answers travel in the URL. So nothing is lost by going back,
opening a second tab or restarting the server.
"""

import hashlib
import json
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from http import HTTPStatus
from urllib.parse import urlsplit

from flask import Flask, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import Forbidden, NotFound, ServiceUnavailable

from zerowright.core.errors import RetryLater
from zerowright.core.redaction.redactor import Redactor
from zerowright.github import hosts
from zerowright.github.api import GitHubError
from zerowright.github.manifest import CreatedApp, exchange_code, manifest
from zerowright.web import site
from zerowright.web.setup import addresses
from zerowright.web.setup.form import SetupForm

MAX_NAME = 34
"""GitHub's limit for an App's name."""


@dataclass(frozen=True)
class Setup:
    """What the pages need from the command that serves them."""

    token: str
    """The secret in the printed link."""
    key: bytes
    """Signs cookies and forms. Unlike `token`, it survives a restart."""
    suggested: SetupForm
    fixed: Mapping[str, str]
    """The fields that the environment decides, each with its variable."""
    caveat: str
    """Why runs would fail with the current settings. Empty if they would not."""
    store: Callable[[CreatedApp, SetupForm], None]
    is_done: Callable[[], bool]


def create_app(redact: Redactor, setup: Setup) -> Flask:
    app, pages = site.new_app(redact, setup.key), _Creation(setup)
    app.permanent_session_lifetime = timedelta(hours=8)
    app.before_request(pages.authorize)
    app.get("/setup")(pages.show_form)
    app.post("/setup")(pages.check)
    app.get("/setup/confirm")(pages.confirm)
    app.get("/setup/created")(pages.created)
    app.get(addresses.IDENTITY_PATH)(pages.identity)
    return app


class _Creation:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._name = hashlib.sha256(setup.key).hexdigest()[:16]

    def authorize(self) -> None:
        if request.endpoint in ("static", "healthz", "identity"):
            return
        if request.endpoint is None:
            raise ServiceUnavailable("This server has no GitHub App yet. Open the link that it printed.")
        if self._setup.is_done():
            raise NotFound("This server has its App, and is starting. Open its start page in a moment.")
        if site.matches_secret(request.args.get("token"), self._setup.token):
            session["has_link"] = True
        if "has_link" not in session and request.endpoint == "created":
            raise Forbidden(
                "GitHub has created the App, but this browser may not store it. In another tab, open the "
                "link that `zerowright serve` printed last. Then reload this page, within the hour."
            )
        if "has_link" not in session:
            raise Forbidden("Open the link that `zerowright serve` printed. Each start prints a new one.")
        site.check_csrf_token()

    def identity(self) -> ResponseReturnValue:
        return addresses.identity(self._name)

    def show_form(self) -> ResponseReturnValue:
        form = self._as_fixed(SetupForm.from_signed(request.args.get("form", "")) or self._setup.suggested)
        page = render_template("setup.html", form=form, fixed=self._setup.fixed, caveat=self._setup.caveat)
        return page, HTTPStatus.BAD_REQUEST if form.problems else HTTPStatus.OK

    def check(self) -> ResponseReturnValue:
        form = self._as_fixed(SetupForm.parse(request.form)).checked(self._name, request.form.get("anyway"))
        # The browser must come back to the address at which it holds our cookie.
        session["origin"] = request.origin or request.host_url.rstrip("/")
        page = url_for("show_form" if form.problems else "confirm", form=form.signed())
        return redirect(page, HTTPStatus.SEE_OTHER)

    def confirm(self) -> ResponseReturnValue:
        form = SetupForm.from_signed(request.args.get("form", ""))
        if form is None or form.problems or form != self._as_fixed(form) or "origin" not in session:
            return redirect(url_for("show_form", form=request.args.get("form")))
        requested = _manifest(form, back_to=session["origin"])
        page = render_template("create.html", form=form, manifest=requested, posted=json.dumps(requested))
        # GitHub may send the form on to a company's own sign-in, wherever that is.
        return page, site.content_policy(forms_go_to=f"{urlsplit(form.github).scheme}:")

    def created(self) -> ResponseReturnValue:
        if (form := SetupForm.from_signed(request.args.get("state", ""))) is None or form.problems:
            raise Forbidden(
                "This server did not ask for that App. If GitHub has just created one for you, delete it "
                "there, and start again from the server's link."
            )
        try:
            app = exchange_code(hosts.api_url(form.github), request.args.get("code", ""))
            self._setup.store(app, form)
        except RetryLater:
            raise ServiceUnavailable(
                "GitHub has created the App, but did not answer when asked for its key. "
                "Try again, within the hour."
            ) from None
        except (GitHubError, OSError) as error:
            reason = error.strerror if isinstance(error, OSError) else ""
            return render_template("lost.html", form=form, disk_error=reason), HTTPStatus.BAD_REQUEST
        return redirect(f"{app.html_url}/installations/new")

    def _as_fixed(self, form: SetupForm) -> SetupForm:
        return replace(form, **{name: getattr(self._setup.suggested, name) for name in self._setup.fixed})


def _manifest(form: SetupForm, back_to: str) -> dict[str, object]:
    given = manifest()
    return given.model_dump() | {
        # Names are unique on GitHub, which asks for another if this one is taken.
        "name": f"{given.name} {form.organization or secrets.token_hex(2)}"[:MAX_NAME],
        "url": form.public_url,
        "hook_attributes": {"url": f"{form.public_url}/webhook"},
        "redirect_url": f"{back_to}/setup/created",
        "callback_urls": [f"{form.public_url}/login/callback"],
        "setup_url": f"{form.public_url}/setup",
        "setup_on_update": True,
    }
