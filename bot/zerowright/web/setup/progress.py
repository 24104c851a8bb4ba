"""`/setup` once there is an App: the checklist, and the page that changes the public address."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from http import HTTPStatus

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import Forbidden, NotFound

from zerowright.engine.services import Services
from zerowright.github import registration
from zerowright.github.api import Api
from zerowright.web import gate
from zerowright.web.sessions import OPERATOR
from zerowright.web.setup import addresses
from zerowright.web.setup.checklist import REPOSITORIES, Checklist, Runner
from zerowright.web.setup.form import SetupForm
from zerowright.web.viewers import Viewers


@dataclass(frozen=True)
class ExistingApp:
    """What the pages need from the command that serves them."""

    id: str
    api: Api
    github: str
    """The address of GitHub's website."""
    store_public_url: Callable[[str], None] | None
    """None if only the environment can set it."""
    runner: Runner


def blueprint(services: Services, viewers: Viewers, app: ExistingApp) -> Blueprint:
    routes, guarded = Blueprint("setup", __name__), Blueprint("pages", __name__)
    pages = _Progress(services, app)
    gate.guard(guarded, viewers)
    guarded.get("/setup")(pages.checklist)
    guarded.get("/setup/address")(pages.show_address)
    guarded.post("/setup/address/change")(pages.change_address)
    routes.register_blueprint(guarded)

    @routes.get(addresses.IDENTITY_PATH)
    def identity() -> ResponseReturnValue:
        return addresses.identity(app.id)

    @routes.post("/setup")
    @routes.get("/setup/confirm")
    def left_open() -> ResponseReturnValue:
        """A page from before the App was created, in another tab or in the browser's history."""
        return redirect("/setup", HTTPStatus.SEE_OTHER)

    @routes.get("/setup/created")
    def created_another() -> ResponseReturnValue:
        raise NotFound(
            "This server has its App already. If GitHub has just created a second one for you, nothing "
            "uses it: delete it in your settings on GitHub."
        )

    return routes


class _Progress:
    def __init__(self, services: Services, app: ExistingApp) -> None:
        self._public_url, self._app = services.public_url, app
        self._checklist = Checklist(services, app.api, app.runner)

    def checklist(self) -> ResponseReturnValue:
        items = self._checklist.items()
        is_installed = any((item.title, item.state) == (REPOSITORIES, "done") for item in items)
        return render_template(
            "checklist.html",
            items=items,
            is_operator=g.viewer == OPERATOR,
            # GitHub adds this when a member could only ask the owners to install the App.
            is_requested=request.args.get("setup_action") == "request" and not is_installed,
        )

    def show_address(self) -> ResponseReturnValue:
        _require_operator()
        if "changed" in request.args:
            app = registration.app_record(self._app.api)
            return render_template("address_changed.html", public_url=self._public_url(), app=app)
        form = SetupForm.from_signed(request.args.get("form", "")) or self._current()
        fixed = {} if self._app.store_public_url else {"public_url": "ZERO_PUBLIC_URL"}
        page = render_template("address.html", form=form, fixed=fixed)
        return page, HTTPStatus.BAD_REQUEST if form.problems else HTTPStatus.OK

    def change_address(self) -> ResponseReturnValue:
        _require_operator()
        form, store = self._current(), self._app.store_public_url
        if store:
            form = replace(form, public_url=SetupForm.parse(request.form).public_url)
        form = form.checked(self._app.id, request.form.get("anyway"))
        if form.problems:
            return redirect(url_for(".show_address", form=form.signed()), HTTPStatus.SEE_OTHER)
        registration.move_webhook(self._app.api, f"{form.public_url}/webhook")
        if store:
            store(form.public_url)
        return redirect(url_for(".show_address", changed=1), HTTPStatus.SEE_OTHER)

    def _current(self) -> SetupForm:
        return SetupForm.parse({"public_url": self._public_url(), "github": self._app.github})


def _require_operator() -> None:
    if g.viewer != OPERATOR:
        raise Forbidden(
            "Only the operator can change the address. Sign out, and sign in with the server's "
            "`ZERO_API_TOKEN`. If it has none, set one and restart it."
        )
