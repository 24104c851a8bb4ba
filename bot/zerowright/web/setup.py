"""`/setup`: all that a server without an App serves. Whoever holds its link can create one."""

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
from zerowright.github.manifest import CreatedApp, claim, manifest
from zerowright.web import site

CLOSED = "This server has its App, so setup is closed."

_ORIGIN = re.compile(r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?")
_LOGIN = re.compile(r"[\w-]{0,39}", re.ASCII)


@dataclass(frozen=True)
class SetupForm:
    """What the first page asks."""

    public_url: str
    github: str
    organization: str = ""

    @classmethod
    def typed(cls, form: Mapping[str, str]) -> "SetupForm":
        organization = form.get("organization", "").strip().removeprefix("@")
        return cls(_address(form.get("public_url", "")), _address(form.get("github", "")), organization)

    @property
    def problems(self) -> dict[str, str]:
        problems = {
            name: "Give an address with no path, as in https://zero.example.com."
            for name in ("public_url", "github")
            if not _ORIGIN.fullmatch(getattr(self, name))
        }
        if not problems and self.github == "https://github.com" and _is_private(self.public_url):
            problems["public_url"] = (
                "GitHub cannot reach this address. Give a public one, such as a tunnel's."
            )
        if not _LOGIN.fullmatch(self.organization):
            problems["organization"] = "Give the name as it stands in the organisation's address on GitHub."
        return problems

    @property
    def settings_url(self) -> str:
        owner = f"/organizations/{self.organization}" if self.organization else ""
        return f"{self.github}{owner}/settings/apps/new"


@dataclass(frozen=True)
class Setup:
    token: str
    suggested: SetupForm
    caveat: str
    """Why runs would fail as things stand."""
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
    def admit() -> None:
        if setup.is_done():
            raise NotFound(CLOSED)
        if site.is_secret(request.args.get("token"), setup.token):
            session.setdefault("state", secrets.token_hex(16))
        if "state" not in session:
            raise Forbidden("Open the link that `zerowright serve` printed. Each start prints a new one.")
        site.refuse_forged_forms()

    @routes.get("")
    def ask() -> ResponseReturnValue:
        wish = SetupForm(**session["wish"]) if "wish" in session else setup.suggested
        return render_template("setup.html", wish=wish, problems={}, caveat=setup.caveat)

    @routes.post("")
    def confirm() -> ResponseReturnValue:
        wish = SetupForm.typed(request.form)
        if wish.problems:
            return render_template("setup.html", wish=wish, problems=wish.problems, caveat=setup.caveat), 400
        session["wish"] = asdict(wish)
        # The browser must come back to the address at which it holds our cookie.
        asked = _manifest(wish, back_to=request.origin or request.host_url.rstrip("/"))
        page = render_template("create.html", wish=wish, manifest=asked, posted=json.dumps(asked))
        # GitHub may send the form on to a company's own sign-in, wherever that is.
        return page, site.content_policy(forms_go_to=f"{urlsplit(wish.github).scheme}:")

    @routes.get("/created")
    def created() -> ResponseReturnValue:
        if "wish" not in session or not site.is_secret(request.args.get("state"), session["state"]):
            raise Forbidden("This browser did not ask for that App. Start again from the server's link.")
        wish = SetupForm(**session["wish"])
        try:
            app = claim(hosts.api_url(wish.github), request.args.get("code", ""))
        except GitHubError as error:
            raise ConfigError(
                f"{error}. Delete the App on GitHub, and open the server's link again."
            ) from None
        setup.store(app, wish)
        session.clear()
        return redirect(f"{app.html_url}/installations/new")

    return routes


def _manifest(wish: SetupForm, back_to: str) -> dict[str, object]:
    given = manifest()
    return given.model_dump() | {
        # No two Apps on a GitHub may have one name, and none is longer than this.
        "name": f"{given.name} {wish.organization or secrets.token_hex(2)}"[:34],
        "url": wish.public_url,
        "hook_attributes": {"url": f"{wish.public_url}/webhook"},
        "redirect_url": f"{back_to}/setup/created",
        "callback_urls": [f"{wish.public_url}/login/callback"],
        "setup_url": f"{wish.public_url}/runs",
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
