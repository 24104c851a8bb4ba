"""`/setup`: the only pages of a server that has no GitHub App. With the printed link, they create one."""

import ipaddress
import json
import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from urllib.parse import urlsplit

from flask import Blueprint, Flask, redirect, render_template, request, session
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import Forbidden, NotFound, ServiceUnavailable

from zerowright.core.errors import ConfigError
from zerowright.core.redaction.redactor import Redactor
from zerowright.github import hosts
from zerowright.github.api import GitHubError
from zerowright.github.manifest import CreatedApp, exchange_code, manifest
from zerowright.web import site

CLOSED = "This server has its App, so setup is closed."

_UNREACHABLE = "GitHub cannot reach this address. Give a public one, such as a tunnel's."
_ORIGIN = re.compile(r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?")
_LOGIN = re.compile(r"[\w-]{0,39}", re.ASCII)


@dataclass(frozen=True)
class SetupForm:
    """The answers on the first page."""

    public_url: str
    github: str
    organization: str = ""

    @classmethod
    def parse(cls, typed: Mapping[str, str]) -> "SetupForm":
        organization = typed.get("organization", "").strip().removeprefix("@")
        return cls(_address(typed.get("public_url", "")), _address(typed.get("github", "")), organization)

    @property
    def problems(self) -> dict[str, str]:
        problems = {
            name: "Give an address with no path, as in https://zero.example.com."
            for name in ("public_url", "github")
            if not _ORIGIN.fullmatch(getattr(self, name))
        }
        if not problems and self.github == "https://github.com" and _is_private(self.public_url):
            problems["public_url"] = _UNREACHABLE
        if not _LOGIN.fullmatch(self.organization):
            problems["organization"] = "Give the name as it stands in the organisation's address on GitHub."
        return problems

    @property
    def settings_url(self) -> str:
        owner = f"/organizations/{self.organization}" if self.organization else ""
        return f"{self.github}{owner}/settings/apps/new"


@dataclass(frozen=True)
class Setup:
    """What the setup pages need from the command that serves them."""

    token: str
    suggested: SetupForm
    caveat: str
    """Why runs would fail with the current settings. Empty if they would not."""
    store: Callable[[CreatedApp, SetupForm], None]
    is_done: Callable[[], bool]


def create_app(redact: Redactor, setup: Setup) -> Flask:
    app = site.new_app(redact, setup.token.encode())
    app.register_blueprint(_blueprint(setup))

    @app.route("/", methods=["GET", "POST"])
    @app.route("/<path:_rest>", methods=["GET", "POST"])
    def anything_else(_rest: str = "") -> ResponseReturnValue:
        raise ServiceUnavailable("This server has no GitHub App yet. Open the link that it printed.")

    return app


def _blueprint(setup: Setup) -> Blueprint:
    routes = Blueprint("setup", __name__, url_prefix="/setup")

    @routes.before_request
    def authorize() -> None:
        if setup.is_done():
            raise NotFound(CLOSED)
        if site.matches_secret(request.args.get("token"), setup.token):
            session.setdefault("state", secrets.token_hex(16))
        if "state" not in session:
            raise Forbidden("Open the link that `zerowright serve` printed. Each start prints a new one.")
        site.check_csrf_token()

    @routes.get("")
    def show_form() -> ResponseReturnValue:
        form = SetupForm(**session["form"]) if "form" in session else setup.suggested
        return render_template("setup.html", form=form, problems={}, caveat=setup.caveat)

    @routes.post("")
    def confirm() -> ResponseReturnValue:
        form = SetupForm.parse(request.form)
        if form.problems:
            return render_template("setup.html", form=form, problems=form.problems, caveat=setup.caveat), 400
        session["form"] = asdict(form)
        # The browser must come back to the address at which it holds our cookie.
        requested = _manifest(form, back_to=request.origin or request.host_url.rstrip("/"))
        page = render_template("create.html", form=form, manifest=requested, posted=json.dumps(requested))
        # GitHub may send the form on to a company's own sign-in, wherever that is.
        return page, site.content_policy(forms_go_to=f"{urlsplit(form.github).scheme}:")

    @routes.get("/created")
    def created() -> ResponseReturnValue:
        if "form" not in session or not site.matches_secret(request.args.get("state"), session["state"]):
            raise Forbidden("This browser did not ask for that App. Start again from the server's link.")
        form = SetupForm(**session["form"])
        try:
            app = exchange_code(hosts.api_url(form.github), request.args.get("code", ""))
        except GitHubError as error:
            fix = "Delete the App on GitHub, and open the server's link again."
            raise ConfigError(f"{error}. {fix}") from None
        setup.store(app, form)
        session.clear()
        return redirect(f"{app.html_url}/installations/new")

    return routes


def _manifest(form: SetupForm, back_to: str) -> dict[str, object]:
    given = manifest()
    return given.model_dump() | {
        # GitHub requires a unique name of at most 34 characters.
        "name": f"{given.name} {form.organization or secrets.token_hex(2)}"[:34],
        "url": form.public_url,
        "hook_attributes": {"url": f"{form.public_url}/webhook"},
        "redirect_url": f"{back_to}/setup/created",
        "callback_urls": [f"{form.public_url}/login/callback"],
        "setup_url": f"{form.public_url}/runs",
    }


def _address(typed: str) -> str:
    address = typed.strip().lower().rstrip("/")
    return address if "://" in address or not address else f"https://{address}"


def _is_private(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or not ipaddress.ip_address(host).is_global
    except ValueError:
        return False
