"""The fake GitHub as a whole: its server, its record of requests, and injected faults."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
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
    rest_pulls,
    rest_rules,
    routing,
    transport,
)
from zerowright.demo.github.forms import Refusal, not_found
from zerowright.demo.github.repository import FakeRepository
from zerowright.demo.github.storage import Files
from zerowright.demo.github.world import World
from zerowright.demo.server import serving

API_VERSION = "2022-11-28"
_ROUTES = (rest, rest_app, rest_ci, rest_pulls, rest_rules)  # Importing them fills `routing.api`.


@dataclass(frozen=True)
class Exchange:
    method: str
    path: str  # Without `/api/v3` and the query string. GraphQL's is `/graphql`.
    request: Any
    status: int
    reply: Any
    injected: bool = False  # The reply came from `fail_next`.

    @property
    def is_write(self) -> bool:
        if self.path == "/graphql":
            return str((self.request or {}).get("query")).lstrip().startswith("mutation")
        return self.method != "GET" and not self.path.startswith("/app/")


@dataclass
class _Fault:
    method: str
    path: re.Pattern[str]
    status: int
    headers: Mapping[str, str]
    after_effect: bool
    times: int


class FakeGitHub(World):
    """One App, installed on every repository that `create_repository` makes."""

    def __init__(self, root: Path, permissions: Mapping[str, str], events: Sequence[str]) -> None:
        super().__init__(root, permissions, events)
        self.exchanges: list[Exchange] = []
        self._pushed: list[str] = []
        self._faults: list[_Fault] = []
        self._races: list[tuple[str, re.Pattern[str], Callable[[], object]]] = []
        self._running = ExitStack()
        self._flask = _routes()

    def __enter__(self) -> Self:
        self._running.callback(self._courier.shutdown, cancel_futures=True)
        self.url = self._running.enter_context(serving(self._application))
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def create_repository(self, name: str, files: Files, default_branch: str = "main") -> FakeRepository:
        """The repository is there before the story starts, so this sends no webhook."""
        with self.acting():
            repo = FakeRepository(self, name, default_branch)
            repo.storage.commit(
                files, default_branch, None, "Start", "maintainer", int(self.now().timestamp())
            )
            repo.heads = repo.storage.heads()
        return repo

    def install(self) -> None:
        """Unlike on GitHub, installing again keeps the installation's id."""
        self.installations[0].become("active", "created")

    def uninstall(self) -> None:
        self.installations[0].become("deleted", "deleted")

    def suspend(self) -> None:
        self.installations[0].become("suspended", "suspend")

    def unsuspend(self) -> None:
        self.installations[0].become("active", "unsuspend")

    def add(self, repo: FakeRepository) -> None:
        self.installation_on(repo.owner).select(repo, "added")

    def remove(self, repo: FakeRepository) -> None:
        self.installation_on(repo.owner).select(repo, "removed")

    @property
    def writes(self) -> list[Exchange]:
        """The requests that count against GitHub's limit on creating content, refused ones included."""
        return [exchange for exchange in self.exchanges if exchange.is_write]

    def received_text(self) -> str:
        """Every string in the App's request bodies, and the branches, messages and patches that it pushed."""
        return "\n".join([*_strings([exchange.request for exchange in self.exchanges]), *self._pushed])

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
        """Fail requests, git's too, whose path contains a match. With `after_effect` they still happen."""
        self._faults.append(
            _Fault(method.upper(), re.compile(path_regex), status, headers or {}, after_effect, times)
        )

    def before(self, method: str, path_regex: str, action: Callable[[], object]) -> None:
        """Run `action` once, just before such a request. It holds the lock, so it cannot use HTTP."""
        self._races.append((method.upper(), re.compile(path_regex), action))

    def _application(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        with self._flask.request_context(environ):
            g.world, g.pushed = self, self._pushed
            request.get_data()  # A slow sender must not hold the lock.
            with self.acting(background=True):
                response = self._respond()
        return iter(response(environ, start_response))

    def _respond(self) -> Response:
        path = re.sub(r"^/api(/v3)?(?=/)", "", request.path)
        for race in list(self._races):
            method, pattern, action = race
            if method == request.method and pattern.search(path):
                self._races.remove(race)
                action()
        fault = next(
            (f for f in self._faults if f.times and f.method == request.method and f.path.search(path)), None
        )
        if fault is None or fault.after_effect:
            response = self._dispatch()
        if fault:
            fault.times -= 1
            limited = fault.status in (403, 429) and fault.headers
            message = "You have exceeded a secondary rate limit." if limited else "Injected failure"
            response = _refuse(Refusal(fault.status, message))
            response.headers.update(fault.headers)
        if path != request.path:
            sent = request.get_json(force=True, silent=True)
            self.exchanges.append(
                Exchange(request.method, path, sent, response.status_code, response.json, bool(fault))
            )
        return response

    def _dispatch(self) -> Response:
        try:
            if request.blueprint == "rest" and request.headers.get("X-GitHub-Api-Version") != API_VERSION:
                raise Refusal(400, f"Send the header X-GitHub-Api-Version: {API_VERSION}")
            return self._flask.make_response(self._flask.dispatch_request())
        except Refusal as refusal:
            return _refuse(refusal)
        except HTTPException as error:
            return _refuse(Refusal(400, "Problems parsing JSON") if error.code == 400 else not_found())


@cache
def _routes() -> Flask:
    """It holds no state and is slow to build, so every fake shares it."""
    app = Flask(__name__, static_folder=None)
    for blueprint in (routing.api, graphql.api, transport.api, rest_ci.downloads, browsing.pages):
        app.register_blueprint(blueprint)
    return app


def _refuse(refusal: Refusal) -> Response:
    response = jsonify(refusal.reply)
    response.status_code = refusal.status
    if refusal.status == 401 and request.blueprint == "git":
        response.headers["WWW-Authenticate"] = 'Basic realm="GitHub"'
    return response


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
