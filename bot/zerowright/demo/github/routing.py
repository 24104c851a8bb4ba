"""What all REST routes share: authorization, renames, request bodies and paging."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar
from urllib.parse import urlencode

from flask import Blueprint, Response, g, jsonify, request
from flask.typing import ResponseReturnValue as Reply
from pydantic import ValidationError

from zerowright.demo.github import forms
from zerowright.demo.github.forms import Refusal, not_found
from zerowright.demo.github.users import FakeUser, Json
from zerowright.demo.github.world import World

T = TypeVar("T")
F = TypeVar("F", bound=forms.Form)
View = Callable[..., Reply]

api = Blueprint("rest", __name__, url_prefix="/api/v3")


def credential() -> str:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() not in ("bearer", "token"):
        raise Refusal(401, "Requires authentication")
    return value


def actor() -> FakeUser:
    """Whose token a `route` was called with."""
    user: FakeUser = g.actor
    return user


def route(method: str, rule: str, *any_of: str) -> Callable[[View], View]:
    """Register a view under a repository's name and under its id."""

    def register(view: View) -> View:
        def guarded(owner: str = "", name: str = "", repo_id: int = 0, **args: Any) -> Reply:
            world: World = g.world
            token = world.token(credential())
            asked = f"{owner}/{name}".lower()
            repo = one(r for r in world.repositories if r.id == repo_id or asked in r.known_as)
            if not token.covers(repo):
                raise not_found()
            if not repo_id and asked != repo.full_name.lower():
                rest = request.path.removeprefix(f"/api/v3/repos/{owner}/{name}")
                url = f"{world.api_url}/repositories/{repo.id}{rest}"
                status = 301 if method == "GET" else 307
                return {"message": "Moved Permanently", "url": url}, status, {"Location": url}
            token.require("read" if method == "GET" else "write", *any_of)
            g.actor = token.user
            return view(repo, **args)

        for prefix in ("/repos/<owner>/<name>", "/repositories/<int:repo_id>"):
            api.add_url_rule(prefix + rule, view.__name__, guarded, methods=[method])
        return view

    return register


def one(candidates: Iterable[T]) -> T:
    for candidate in candidates:
        return candidate
    raise not_found()


def parse(shape: type[F]) -> F:
    try:
        return shape.model_validate_json(request.get_data() or b"{}")
    except ValidationError as error:
        details = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()]
        raise Refusal(422, "Invalid request.\n\n" + "\n".join(details)) from error


def page_size() -> int:
    return max(1, min(request.args.get("per_page", 30, int), 100))


def paged(items: Sequence[Json], key: str | None = None, **beside: object) -> Response:
    size = page_size()
    page = max(1, request.args.get("page", 1, int))
    last = -(-len(items) // size)
    shown = items[(page - 1) * size : page * size]
    response = jsonify({"total_count": len(items), key: shown, **beside} if key else shown)
    targets = ({"prev": page - 1, "first": 1} if page > 1 else {}) | (
        {"next": page + 1, "last": last} if page < last else {}
    )
    if targets:
        response.headers["Link"] = ", ".join(
            f'<{request.base_url}?{urlencode({**request.args.to_dict(), "page": number})}>; rel="{relation}"'
            for relation, number in targets.items()
        )
    return response
