"""The few GraphQL operations that REST lacks, recognised by name.

The selection is not parsed: a reply holds every field known here. Ids must be passed as variables.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from flask import Blueprint, g, request

from zerowright.testing.github.auth import Token, grants
from zerowright.testing.github.pulls import Pull
from zerowright.testing.github.reviews import ReviewComment
from zerowright.testing.github.routing import credential
from zerowright.testing.github.users import GHOST, Json, User
from zerowright.testing.github.world import World

T = TypeVar("T")

api = Blueprint("graphql", __name__)
_DRAFT_AFTER = {"markPullRequestReadyForReview": False, "convertPullRequestToDraft": True}


class _Failure(Exception):
    """GraphQL reports errors with status 200."""


@api.post("/api/graphql")
def answer() -> Json:
    world: World = g.world
    token = world.token(credential())
    body = request.get_json(force=True)
    try:
        return {"data": _Call(world, token, body.get("query", ""), body.get("variables") or {}).run()}
    except _Failure as failure:
        return {"data": None, "errors": [dict(zip(("type", "message"), failure.args, strict=True))]}


@dataclass
class _Call:
    world: World
    token: Token
    query: str
    variables: Json

    def run(self) -> Json:
        for operation, draft in _DRAFT_AFTER.items():
            if operation in self.query:
                return {operation: self._set_draft(draft)}
        if re.search(r"\bresolveReviewThread\b", self.query):
            return {"resolveReviewThread": self._resolve()}
        if "reviewThreads" in self.query:
            return {"node": {"reviewThreads": self._page_of_threads()}}
        raise _Failure("UNSUPPORTED", "The stand-in does not know this operation")

    def _set_draft(self, draft: bool) -> Json:
        self._require("pull_requests", "write")
        pull = self._node(self._pulls(), "pullRequestId")
        if draft and not pull.repo.supports_drafts:
            raise _Failure("UNPROCESSABLE", "Draft pull requests are not supported in this repository.")
        pull.set_draft(draft, self.world.bot)
        return {"clientMutationId": None, "pullRequest": {"id": pull.node_id, "isDraft": draft}}

    def _resolve(self) -> Json:
        self._require("contents", "write")
        threads = {first.thread_id: first for pull in self._pulls().values() for first in _threads(pull)}
        thread = self._node(threads, "threadId")
        thread.resolve(self.world.bot)
        return {"clientMutationId": None, "thread": _thread(thread, 100)}

    def _page_of_threads(self) -> Json:
        self._require("pull_requests", "read")
        threads = _threads(self._node(self._pulls(), "id"))
        start = int(str(self._argument("after") or 0))
        end = start + self._page_size("reviewThreads")
        comments = self._page_size("comments") if "comments" in self.query else 0
        nodes = [_thread(first, comments) for first in threads[start:end]]
        info = {"hasNextPage": end < len(threads), "endCursor": str(end) if nodes else None}
        return {"pageInfo": info, "nodes": nodes}

    def _pulls(self) -> dict[str, Pull]:
        visible = [repo for repo in self.world.repositories if self.token.covers(repo.id)]
        return {pull.node_id: pull for repo in visible for pull in repo.pulls}

    def _node(self, nodes: Mapping[str, T], argument: str) -> T:
        key = str(self._argument(argument))
        if key not in nodes:
            raise _Failure("NOT_FOUND", f"Could not resolve to a node with the global id of '{key}'")
        return nodes[key]

    def _argument(self, name: str, after: str = "") -> object:
        if found := re.search(rf"{after}(?<![\w$]){name}\s*:\s*(?:\$(\w+)|(\d+))", self.query):
            return self.variables.get(found[1]) if found[1] else int(found[2])
        return self.variables.get("input", {}).get(name)

    def _page_size(self, connection: str) -> int:
        first = self._argument("first", rf"{connection}\s*\([^)]*")
        if not isinstance(first, int) or not 1 <= first <= 100:
            raise _Failure("EXCESSIVE_PAGINATION", f"`{connection}` needs a `first` from 1 to 100")
        return first

    def _require(self, permission: str, level: str) -> None:
        if not grants(self.token.permissions, permission, level):
            raise _Failure("FORBIDDEN", "Resource not accessible by integration")


def _threads(pull: Pull) -> list[ReviewComment]:
    return [comment for comment in pull.review_comments if comment.parent is None]


def _thread(first: ReviewComment, limit: int) -> Json:
    comments = [
        {"databaseId": comment.id, "body": comment.body, "author": _actor(comment.author)}
        for comment in [first, *first.replies][:limit]
    ]
    return {
        "id": first.thread_id,
        "isResolved": first.resolved,
        "resolvedBy": _actor(first.resolved_by),
        "path": first.path,
        "line": first.line,
        "comments": {"nodes": comments},
    }


def _actor(user: User | None) -> Json | None:
    if user is None or user == GHOST:
        return None
    return {"__typename": user.type, "login": user.login.removesuffix("[bot]")}
