"""`/login` and `/logout`: with GitHub, or with the operator's token.

A step may be repeated, or done first in another tab. After a failure, the page that was wanted still opens.
"""

import re
from collections.abc import Callable
from http import HTTPStatus

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from itsdangerous import URLSafeTimedSerializer
from werkzeug.exceptions import NotFound, TooManyRequests

from zerowright.core.errors import RetryLater, ZerowrightError
from zerowright.web import gate, site
from zerowright.web.sessions import OPERATOR, Viewer
from zerowright.web.viewers import Viewers

STATE_SECONDS = 3600

_OWN_PAGE = re.compile(r"(?!/log(in|out))(/[\w.%-]+)+(\?[\w%=&+.,:;~/?@!$'()*-]*)?(#[\w.-]*)?", re.ASCII)
_TOKEN_PROBLEMS: dict[int, str] = {
    HTTPStatus.BAD_REQUEST: "You are not signed in: your browser keeps this server's cookie only over HTTPS. "
    "Open the public address, or forward the server's port with SSH and open it at 127.0.0.1.",
    HTTPStatus.FORBIDDEN: "That is not this server's ZERO_API_TOKEN.",
    HTTPStatus.TOO_MANY_REQUESTS: "Too many wrong tokens were tried. Wait a minute.",
}


def blueprint(viewers: Viewers, public_url: Callable[[], str]) -> Blueprint:
    routes, pages = Blueprint("sign_in", __name__), _SignIn(viewers, public_url)
    routes.get("/login")(pages.login)
    routes.post("/login")(pages.with_token)
    routes.get("/login/github")(pages.with_github)
    routes.get("/login/callback")(pages.back_from_github)
    routes.post("/logout")(pages.logout)
    return routes


class _SignIn:
    def __init__(self, viewers: Viewers, public_url: Callable[[], str]) -> None:
        self._oauth, self._sessions, self._token = viewers.oauth, viewers.sessions, viewers.api_token
        self._public_url = public_url

    def login(self) -> ResponseReturnValue:
        wanted = _own_page(request.args.get("next"))
        status = request.args.get("status", 0, int)
        if problem := _TOKEN_PROBLEMS.get(status):
            return self._skip_if_signed_in(wanted) or (self._form(wanted, problem), status)
        return self._skip_if_signed_in(wanted) or self._form(wanted)

    def with_token(self) -> ResponseReturnValue:
        """Needs no CSRF token, since another site does not know the operator's."""
        site.check_same_origin()
        wanted = _own_page(request.form.get("next"))
        status = HTTPStatus.FORBIDDEN
        try:
            if self._token.matches(request.form.get("token", "").strip()):
                self._sessions.start(OPERATOR)
                if not (self._sessions.need_https and (request.origin or "").startswith("http:")):
                    return redirect(wanted, HTTPStatus.SEE_OTHER)
                # The browser may drop the cookie. If it does not, `login` sends it on.
                status = HTTPStatus.BAD_REQUEST
        except TooManyRequests:
            status = HTTPStatus.TOO_MANY_REQUESTS
        # A redirect, so that going back in the browser never sends the form again.
        return redirect(url_for(".login", next=wanted, status=status.value), HTTPStatus.SEE_OTHER)

    def with_github(self) -> ResponseReturnValue:
        if not self._oauth.can_sign_in:
            raise NotFound("Signing in with GitHub is off. Set ZERO_CLIENT_ID and ZERO_CLIENT_SECRET.")
        state = _state_signer().dumps(_own_page(request.args.get("next")))
        return redirect(self._oauth.sign_in_url(state, self._callback))

    def back_from_github(self) -> ResponseReturnValue:
        is_ours, payload = _state_signer().loads_unsafe(request.args.get("state", ""), STATE_SECONDS)
        wanted, status = _own_page(payload), HTTPStatus.FORBIDDEN
        if not is_ours:
            problem = "That sign-in has expired, or began in another browser. Sign in again."
        elif "code" not in request.args:
            problem = _why_no_code(request.args.get("error"))
        else:
            try:
                with gate.thread_for_github():
                    token = self._oauth.token(request.args["code"], self._callback)
                    self._sessions.start(Viewer(self._oauth.login(token), token))
                return redirect(wanted)
            except ZerowrightError as error:
                problem = str(error)
                status = HTTPStatus.SERVICE_UNAVAILABLE if isinstance(error, RetryLater) else status
        return self._skip_if_signed_in(wanted) or (self._form(wanted, problem), status)

    def logout(self) -> ResponseReturnValue:
        g.viewer = self._sessions.viewer()
        if g.viewer:
            site.check_csrf_token()
            self._sessions.end()
        return redirect("/login", HTTPStatus.SEE_OTHER)

    @property
    def _callback(self) -> str | None:
        """Without one, GitHub uses the App's first callback URL."""
        return f"{url}/login/callback" if (url := self._public_url()) else None

    def _skip_if_signed_in(self, wanted: str) -> ResponseReturnValue | None:
        """Skips the form for someone who has signed in meanwhile, as in another tab."""
        return redirect(wanted) if self._sessions.viewer() else None

    def _form(self, wanted: str, problem: str = "") -> str:
        methods = {"with_github": self._oauth.can_sign_in, "with_token": self._token.is_set}
        return render_template(
            "login.html", **methods, public_url=self._public_url(), next=wanted, problem=problem
        )


def _state_signer() -> URLSafeTimedSerializer:
    """OAuth's `state` is the wanted page, signed with a secret of this browser. So each tab has its own."""
    return URLSafeTimedSerializer(site.csrf_token())


def _own_page(wanted: object) -> str:
    """The page to open after signing in. Only our own are allowed, so this is no open redirect."""
    return wanted if isinstance(wanted, str) and _OWN_PAGE.fullmatch(wanted) else "/runs"


def _why_no_code(error: str | None) -> str:
    if error == "redirect_uri_mismatch":
        return "GitHub does not know this address. The operator must add it to the App's callback URLs."
    return "You cancelled the sign-in." if error == "access_denied" else "GitHub did not sign you in."
