"""What a request passes before it reaches a page: sign-in, the CSRF check and a limit on threads."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http import HTTPStatus
from threading import BoundedSemaphore

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import ServiceUnavailable

from zerowright.github.oauth import AccessRefused, SignInExpired
from zerowright.web import site
from zerowright.web.server import THREADS
from zerowright.web.sessions import OPERATOR
from zerowright.web.viewers import Viewers

_github_threads = BoundedSemaphore(THREADS // 2)


def guard(routes: Blueprint, viewers: Viewers) -> None:
    """Lets only signed-in viewers reach `routes`, which find theirs in `g.viewer`."""

    @routes.before_request
    def begin() -> ResponseReturnValue | None:
        # The page to come back to. For a POST to /runs/ID/stop it is /runs/ID, so nothing is posted twice.
        g.page = (
            request.path.rpartition("/")[0] if request.method == "POST" else request.full_path.rstrip("?")
        )
        g.cleanup, g.viewer = ExitStack(), viewers.current()
        if g.viewer is None:
            return _to_sign_in()
        site.check_csrf_token()
        if g.viewer != OPERATOR:
            g.cleanup.enter_context(thread_for_github())
        return None

    @routes.teardown_request
    def end(_error: BaseException | None) -> None:
        g.pop("cleanup", ExitStack()).close()

    @routes.errorhandler(SignInExpired)
    def sign_in_again(_error: SignInExpired) -> ResponseReturnValue:
        viewers.sessions.end()
        return _to_sign_in()

    @routes.errorhandler(AccessRefused)
    def explain(refusal: AccessRefused) -> ResponseReturnValue:
        g.refusal = refusal
        return render_template("hidden.html"), HTTPStatus.FORBIDDEN


@contextmanager
def thread_for_github() -> Iterator[None]:
    """Limits requests that may wait for GitHub to half of the threads, so that webhooks always find one."""
    if not _github_threads.acquire(blocking=False):
        raise ServiceUnavailable(
            "Many pages are being loaded at once, or GitHub is slow. Try again in a moment."
        )
    try:
        yield
    finally:
        _github_threads.release()


def _to_sign_in() -> ResponseReturnValue:
    return redirect(url_for("sign_in.login", next=g.page), HTTPStatus.SEE_OTHER)
