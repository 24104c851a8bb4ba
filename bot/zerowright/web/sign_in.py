"""`/login` and `/logout`: with GitHub, or with the operator's token."""

import re
import secrets
from http import HTTPStatus

from flask import Blueprint, redirect, render_template, request, session
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import Forbidden, NotFound

from zerowright.web import site
from zerowright.web.viewers import OPERATOR, Viewer, Viewers

_OWN_PAGE = re.compile(r"/runs(/\w+)?(\?[\w%=&+.~/-]*)?", re.ASCII)


def blueprint(viewers: Viewers, public_url: str) -> Blueprint:
    routes, people = Blueprint("sign_in", __name__), viewers.people
    routes.before_request(site.refuse_forged_forms)
    # Given none, GitHub takes the App's first.
    callback = f"{public_url}/login/callback" if public_url else None

    def form(problem: str = "") -> str:
        ways = {"with_github": people.can_sign_in, "with_token": bool(viewers.api_token)}
        return render_template(
            "login.html", **ways, public_url=public_url, next=_next_page(), problem=problem
        )

    @routes.get("/login")
    def choose() -> ResponseReturnValue:
        return form()

    @routes.post("/login")
    def with_token() -> ResponseReturnValue:
        if not site.is_secret(request.form.get("token", "").strip(), viewers.api_token):
            return form("That is not this server's ZERO_API_TOKEN."), HTTPStatus.FORBIDDEN
        viewers.admit(OPERATOR)
        return redirect(_next_page(), HTTPStatus.SEE_OTHER)

    @routes.get("/login/github")
    def with_github() -> ResponseReturnValue:
        if not people.can_sign_in:
            raise NotFound("Signing in with GitHub is off. Set ZERO_CLIENT_ID and ZERO_CLIENT_SECRET.")
        session.update(state=secrets.token_hex(16), next=_next_page())
        return redirect(people.sign_in_url(session["state"], callback))

    @routes.get("/login/callback")
    def back_from_github() -> ResponseReturnValue:
        if not site.is_secret(request.args.get("state"), session.pop("state", None)):
            raise Forbidden("This browser did not ask to sign in. Open the page that you wanted again.")
        if "code" not in request.args:
            return form("GitHub did not sign you in."), HTTPStatus.FORBIDDEN
        wanted, token = session["next"], people.token(request.args["code"], callback)
        viewers.admit(Viewer(people.login(token), token))
        return redirect(wanted)

    @routes.post("/logout")
    def leave() -> ResponseReturnValue:
        session.clear()
        return redirect("/login", HTTPStatus.SEE_OTHER)

    return routes


def _next_page() -> str:
    """Never another site's."""
    wanted = request.values.get("next", "")
    return wanted if _OWN_PAGE.fullmatch(wanted) else "/runs"
