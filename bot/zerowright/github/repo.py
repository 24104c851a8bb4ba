"""One repository on GitHub, as it is now."""

import base64
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol
from urllib.parse import quote

from zerowright.core.config.policy import POLICY_PATH, Policy
from zerowright.core.events import Comment, Issue, PullRequest, Review, ReviewComment, ReviewThread, User
from zerowright.core.order import Identity, Repository
from zerowright.core.records import Record
from zerowright.github.api import Api
from zerowright.github.threads import list_threads
from zerowright.workspace.git import Remote


class Account(Protocol):
    """Who we are to GitHub: the App, or at a terminal, the owner of a token."""

    @property
    def login(self) -> str: ...

    def user(self, api: Api) -> User: ...

    def api_for(self, repository: Repository) -> Api: ...

    def token(self, repository: Repository, renew: bool = False) -> str: ...

    def locate(self, name: str) -> Repository:
        """Raises `ConfigError` when `owner/name` is out of this account's reach."""


class RepoDetails(Record):
    full_name: str
    clone_url: str
    html_url: str
    default_branch: str
    allow_squash_merge: bool = True
    allow_merge_commit: bool = True
    allow_rebase_merge: bool = True


class Repo:
    """Make one for each job: it remembers what it was told, and that soon goes stale."""

    def __init__(self, app: Account, repository: Repository) -> None:
        self.api = app.api_for(repository)
        self._app = app
        self._repository = repository
        self._writers: dict[str, bool] = {}

    @cached_property
    def details(self) -> RepoDetails:
        return RepoDetails.model_validate(self.api.get(f"/repositories/{self._repository.id}"))

    @property
    def path(self) -> str:
        return f"/repos/{self.details.full_name}"

    @property
    def remote(self) -> Remote:
        return Remote(self.details.clone_url, lambda: self._app.token(self._repository, renew=True))

    @property
    def login(self) -> str:
        """Ours."""
        return self._app.login

    @property
    def author(self) -> Identity:
        return self._app.user(self.api).identity

    def can_write(self, login: str) -> bool:
        if login not in self._writers:
            self._writers[login] = self._permission(login) in ("admin", "write")
        return self._writers[login]

    def issue(self, number: int) -> Issue:
        return Issue.model_validate(self.api.get(f"{self.path}/issues/{number}"))

    def find_issue(self, number: int) -> Issue | None:
        reply = self.api.find(f"{self.path}/issues/{number}")
        return Issue.model_validate(reply) if reply else None

    def comments(self, number: int) -> Sequence[Comment]:
        return [
            Comment.model_validate(item) for item in self.api.pages(f"{self.path}/issues/{number}/comments")
        ]

    def pull(self, number: int) -> PullRequest:
        return PullRequest.model_validate(self.api.get(f"{self.path}/pulls/{number}"))

    def reviews(self, number: int) -> Sequence[Review]:
        return [Review.model_validate(item) for item in self.api.pages(f"{self.path}/pulls/{number}/reviews")]

    def review_comments(self, number: int) -> Sequence[ReviewComment]:
        return [
            ReviewComment.model_validate(item)
            for item in self.api.pages(f"{self.path}/pulls/{number}/comments")
        ]

    def threads(self, number: int) -> Sequence[ReviewThread]:
        return list(list_threads(self.api, self.pull(number).node_id, self.login))

    def file(self, path: str) -> bytes | None:
        """From the default branch."""
        file = self.api.find(f"{self.path}/contents/{quote(path)}")
        return base64.b64decode(file.get("content", "")) if isinstance(file, dict) else None

    def policy(self) -> Policy:
        return Policy.parse(self.file(POLICY_PATH))

    def _permission(self, login: str) -> str:
        reply = self.api.find(f"{self.path}/collaborators/{quote(login, safe='')}/permission")
        return str(reply["permission"]) if reply else "none"
