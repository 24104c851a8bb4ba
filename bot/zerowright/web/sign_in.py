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
    routes, oauth = Blueprint("sign_in", __name__), viewers.oauth
    routes.before_request(site.check_csrf_token)
    # Without one, GitHub uses the App's first callback URL.
    callback = f"{public_url}/login/callback" if public_url else None

    def form(problem: str = "") -> str:
        methods = {"with_github": oauth.can_sign_in, "with_token": bool(viewers.api_token)}
        addresses = {"public_url": public_url, "next": _next_page()}
        return render_template("login.html", **methods, **addresses, problem=problem)

    @routes.get("/login")
    def login() -> ResponseReturnValue:
        return form()

    @routes.post("/login")
    def with_token() -> ResponseReturnValue:
        if not site.matches_secret(request.form.get("token", "").strip(), viewers.api_token):
            return form("That is not this server's ZERO_API_TOKEN."), HTTPStatus.FORBIDDEN
        viewers.sign_in(OPERATOR)
        return redirect(_next_page(), HTTPStatus.SEE_OTHER)

    @routes.get("/login/github")
    def with_github() -> ResponseReturnValue:
        if not oauth.can_sign_in:
            raise NotFound("Signing in with GitHub is off. Set ZERO_CLIENT_ID and ZERO_CLIENT_SECRET.")
        session.update(state=secrets.token_hex(16), next=_next_page())
        return redirect(oauth.sign_in_url(session["state"], callback))

    @routes.get("/login/callback")
    def back_from_github() -> ResponseReturnValue:
        if not site.matches_secret(request.args.get("state"), session.pop("state", None)):
            raise Forbidden("This browser did not ask to sign in. Open the page that you wanted again.")
        if "code" not in request.args:
            return form("GitHub did not sign you in."), HTTPStatus.FORBIDDEN
        wanted, token = session["next"], oauth.token(request.args["code"], callback)
        viewers.sign_in(Viewer(oauth.login(token), token))
        return redirect(wanted)

    @routes.post("/logout")
    def logout() -> ResponseReturnValue:
        session.clear()
        return redirect("/login", HTTPStatus.SEE_OTHER)

    return routes


def _next_page() -> str:
    """The page to open after signing in. Only our own are allowed, so this is no open redirect."""
    wanted = request.values.get("next", "")
    return wanted if _OWN_PAGE.fullmatch(wanted) else "/runs"
