"""The fake GitHub's HTTP server, its record of requests, and injected faults."""

import math
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, Response, g, jsonify, request
from werkzeug.exceptions import HTTPException

from zerowright.demo.github import (
    browsing,
    graphql,
    rest,
    rest_app,
    rest_ci,
    rest_git,
    rest_pulls,
    rest_rules,
    routing,
    transport,
)
from zerowright.demo.github.forms import ErrorReply, not_found
from zerowright.demo.github.state import GitHubState
from zerowright.demo.json_values import strings_in
from zerowright.demo.server import proxy_page, serving

API_VERSION = "2022-11-28"
_ROUTES = (rest, rest_app, rest_ci, rest_git, rest_pulls, rest_rules)  # Importing them fills `routing.api`.


@dataclass(frozen=True)
class Exchange:
    """One API request and its reply, each as JSON."""

    method: str
    path: str  # Without `/api/v3` and the query string. GraphQL's is `/graphql`.
    request: Any
    status: int
    reply: Any
    injected: bool = False  # The reply came from a fault, and not from a route.

    @property
    def is_write(self) -> bool:
        if self.path == "/graphql":
            return str((self.request or {}).get("query")).lstrip().startswith("mutation")
        return self.method != "GET" and not self.path.startswith("/app/")


@dataclass
class InjectedFault:
    method: str
    path_regex: str
    status: int
    headers: Mapping[str, str]
    after_effect: bool
    times: int
    hits: int = 0

    def response(self) -> Response:
        if self.status == 200:
            return proxy_page()
        limited = self.status in (403, 429) and self.headers
        message = "You have exceeded a secondary rate limit." if limited else "Injected failure"
        response = _error_response(ErrorReply(self.status, message))
        response.headers.update(self.headers)
        return response


class FakeGitHub(GitHubState):
    """A GitHub with one App, served on loopback for the length of a `with` block."""

    def __init__(self, root: Path, permissions: Mapping[str, str], events: Sequence[str]) -> None:
        super().__init__(root, permissions, events)
        self.exchanges: list[Exchange] = []
        self._pushed: list[str] = []
        self.faults: list[InjectedFault] = []
        self.answers_html = False  # While set, a proxy answers every request in GitHub's place.
        self._write_limit: tuple[int, float] | None = None
        self._write_times: list[float] = []
        self._hooks: list[tuple[str, str, Callable[[], object]]] = []
        self._running = ExitStack()
        self._flask: Flask = _flask_app()

    def __enter__(self) -> Self:
        self._running.callback(self._sender.shutdown, cancel_futures=True)
        self.url = self._running.enter_context(serving(self._application))
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    @property
    def writes(self) -> list[Exchange]:
        """The requests that count against GitHub's limit on creating content, refused ones included."""
        return [exchange for exchange in self.exchanges if exchange.is_write]

    def received_text(self) -> str:
        """Every string in the App's request bodies, and the branches, messages and patches that it pushed."""
        return "\n".join([*strings_in([exchange.request for exchange in self.exchanges]), *self._pushed])

    def fail_next(
        self,
        method: str,
        path_regex: str,
        status: int,
        *,
        headers: Mapping[str, str] | None = None,
        after_effect: bool = False,
        times: int = 1,
    ) -> None:
        """Fails the next matching API or git request. With `after_effect`, it is carried out first.

        Status 200 gives a proxy's web page.
        """
        self.faults.append(InjectedFault(method, path_regex, status, headers or {}, after_effect, times))

    def limit_writes(self, most: int, seconds: float) -> None:
        """From now on, refuses each write beyond `most` in any `seconds`, with `Retry-After`."""
        self._write_limit, self._write_times = (most, seconds), []

    def before_next(self, method: str, path_regex: str, action: Callable[[], object]) -> None:
        """Runs `action` just before the next matching request. It holds the lock, so it cannot use HTTP."""
        self._hooks.append((method, path_regex, action))

    def _application(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        with self._flask.request_context(environ):
            g.github, g.pushed = self, self._pushed
            request.get_data()  # A slow sender must not hold the lock.
            with self.locked(background=True):
                response = self._respond()
        return iter(response(environ, start_response))

    def _respond(self) -> Response:
        path = re.sub(r"^/api(/v3)?(?=/)", "", request.path)
        is_api = path != request.path

        def matches(method: str, path_regex: str) -> bool:
            return method == request.method and bool(re.search(path_regex, path))

        for hook in list(self._hooks):
            method, path_regex, action = hook
            if matches(method, path_regex):
                self._hooks.remove(hook)
                action()
        left = (each for each in self.faults if each.hits < each.times)
        fault = next((each for each in left if matches(each.method, each.path_regex)), None)
        sent = request.get_json(force=True, silent=True) if is_api else None
        exchange = Exchange(request.method, path, sent, 0, None)
        if self.answers_html:
            fault = InjectedFault(request.method, path, 200, {}, after_effect=False, times=1)
        elif is_api and exchange.is_write and (wait := self._count_write()):
            fault = InjectedFault(request.method, path, 403, {"Retry-After": str(wait)}, False, times=1)
        if fault is None or fault.after_effect:
            response = self._dispatch()
        if fault:
            fault.hits += 1
            response = fault.response()
        if is_api:
            status, reply = response.status_code, response.json
            self.exchanges.append(replace(exchange, status=status, reply=reply, injected=bool(fault)))
        return response

    def _count_write(self) -> int:
        """Counts a write and returns 0, or returns the seconds until the limit allows one."""
        if self._write_limit is None:
            return 0
        (most, seconds), now = self._write_limit, time.time()
        self._write_times = [at for at in self._write_times if at > now - seconds]
        if len(self._write_times) >= most:
            return math.ceil(min(self._write_times, default=now) + seconds - now)
        self._write_times.append(now)
        return 0

    def _dispatch(self) -> Response:
        try:
            if request.blueprint == "rest" and request.headers.get("X-GitHub-Api-Version") != API_VERSION:
                raise ErrorReply(400, f"Send the header X-GitHub-Api-Version: {API_VERSION}")
            return self._flask.make_response(self._flask.dispatch_request())
        except ErrorReply as error:
            return _error_response(error)
        except HTTPException as error:
            return _error_response(
                ErrorReply(400, "Problems parsing JSON") if error.code == 400 else not_found()
            )


@cache
def _flask_app() -> Flask:
    """Builds the Flask app. It holds no state and is slow to build, so every fake shares it."""
    app = Flask(__name__, static_folder=None)
    for blueprint in (routing.api, graphql.api, transport.api, rest_ci.downloads, browsing.pages):
        app.register_blueprint(blueprint)
    return app


def _error_response(error: ErrorReply) -> Response:
    response = jsonify(error.reply)
    response.status_code = error.status
    response.headers.update(error.headers)
    if error.status == 401 and request.blueprint == "git":
        response.headers["WWW-Authenticate"] = 'Basic realm="GitHub"'
    return response
