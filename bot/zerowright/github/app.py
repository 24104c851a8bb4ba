"""The `Account` of the GitHub App. It creates and caches installation tokens, each for one repository."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from urllib.parse import quote

from zerowright.core.errors import ConfigError
from zerowright.core.events import User
from zerowright.core.order import Repository
from zerowright.github.api import Api
from zerowright.github.registration import InstallationRecord, app_record, how_to_grant

RENEW_SECONDS_BEFORE_EXPIRY = 300
NEW_TOKEN_SECONDS = 10
"""For this long, GitHub may refuse a token that it has just made."""


@dataclass(frozen=True)
class AppObserver:
    """Callbacks through which the rest of the program follows what an `App` does."""

    on_token: Callable[[str], None]
    before_token_use: Callable[[], None]
    """May raise to prevent the request, as when this worker has lost its lease."""
    on_quota: Callable[[int, int], None]
    """Called with an installation's id and the number of requests that it has left this hour."""


@dataclass(frozen=True)
class _Token:
    value: str = field(repr=False)
    permissions: dict[str, str]
    created: float
    expires: float


class App:
    def __init__(self, api_url: str, app_id: str, private_key: str, observer: AppObserver) -> None:
        from zerowright.github.signing import JwtSigner  # Slow to import, and a terminal has no App.

        signer = JwtSigner(app_id, private_key)
        self.api = Api(api_url, lambda _renew: signer.jwt())
        self._api_url = api_url
        self._observer = observer
        self._tokens: dict[tuple[int, int], _Token] = {}
        self._user: User | None = None

    def api_for(self, repository: Repository) -> Api:
        """A client that acts as the App's installation, on this repository alone."""
        on_quota = partial(self._observer.on_quota, repository.installation)
        is_new = partial(self._is_token_new, repository)
        return Api(self._api_url, partial(self.token, repository), on_quota, is_new)

    def token(self, repository: Repository, renew: bool = False) -> str:
        token = self._tokens.get(_key(repository))
        if renew or not token or token.expires - time.time() < RENEW_SECONDS_BEFORE_EXPIRY:
            path = f"/app/installations/{repository.installation}/access_tokens"
            reply = self.api.send("POST", path, repository_ids=[repository.id])
            self._observer.on_token(reply["token"])
            expires = datetime.fromisoformat(reply["expires_at"]).timestamp()
            token = _Token(reply["token"], reply.get("permissions", {}), time.time(), expires)
            self._tokens[_key(repository)] = token
        self._observer.before_token_use()
        return token.value

    def how_to_grant(self, repository: Repository, needs: Sequence[str]) -> str:
        record = self.api.get(f"/app/installations/{repository.installation}")
        installation, token = InstallationRecord.model_validate(record), self._tokens.get(_key(repository))
        # A token keeps the permissions that it was made with.
        if token and token.permissions != installation.permissions:
            self._tokens.pop(_key(repository), None)
        return how_to_grant(app_record(self.api), installation, needs)

    def locate(self, name: str) -> Repository:
        if (installation := self.api.find(f"/repos/{name}/installation")) is None:
            raise ConfigError(f"The App is not installed on {name}. Install it there first.")
        path, short_name = f"/app/installations/{installation['id']}/access_tokens", name.partition("/")[2]
        created = self.api.send("POST", path, repositories=[short_name], permissions={"metadata": "read"})
        self._observer.on_token(created["token"])
        api = Api(self._api_url, lambda _renew: created["token"], is_token_new=lambda: True)
        found = api.get(f"/repos/{name}")
        return Repository(id=found["id"], name=found["full_name"], installation=installation["id"])

    @cached_property
    def login(self) -> str:
        return f"{self.api.get('/app')['slug']}[bot]"

    def user(self, api: Api) -> User:
        """The bot's user account, whose id differs from the App's. Looking it up needs an installation."""
        self._user = self._user or User.model_validate(api.get(f"/users/{quote(self.login)}"))
        return self._user

    def _is_token_new(self, repository: Repository) -> bool:
        token = self._tokens.get(_key(repository))
        return token is not None and time.time() - token.created < NEW_TOKEN_SECONDS


def _key(repository: Repository) -> tuple[int, int]:
    return repository.installation, repository.id
