"""The `Account` of the GitHub App. It creates and caches installation tokens, each for one repository."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from urllib.parse import quote

from zerowright.core.errors import ConfigError
from zerowright.core.events import User
from zerowright.core.order import Repository
from zerowright.github.api import Api

RENEW_SECONDS_BEFORE_EXPIRY = 300


@dataclass(frozen=True)
class AppObserver:
    """Callbacks through which the rest of the program follows what an `App` does."""

    on_token: Callable[[str], None]
    before_token_use: Callable[[], None]
    """May raise to prevent the request, as when this worker has lost its lease."""
    on_quota: Callable[[int, int], None]
    """Called with an installation's id and the number of requests that it has left this hour."""


class App:
    def __init__(self, api_url: str, app_id: str, private_key: str, observer: AppObserver) -> None:
        from zerowright.github.signing import JwtSigner  # Slow to import, and a terminal has no App.

        signer = JwtSigner(app_id, private_key)
        self.api = Api(api_url, lambda _renew: signer.jwt())
        self._api_url = api_url
        self._observer = observer
        self._tokens: dict[tuple[int, int], tuple[str, float]] = {}
        self._user: User | None = None

    def api_for(self, repository: Repository) -> Api:
        """A client that acts as the App's installation, on this repository alone."""
        on_quota = partial(self._observer.on_quota, repository.installation)
        return Api(self._api_url, partial(self.token, repository), on_quota)

    def token(self, repository: Repository, renew: bool = False) -> str:
        key = (repository.installation, repository.id)
        token, expiry = self._tokens.get(key, ("", 0))
        if renew or expiry - time.time() < RENEW_SECONDS_BEFORE_EXPIRY:
            path = f"/app/installations/{repository.installation}/access_tokens"
            created = self.api.send("POST", path, repository_ids=[repository.id])
            token = created["token"]
            self._observer.on_token(token)
            self._tokens[key] = token, datetime.fromisoformat(created["expires_at"]).timestamp()
        self._observer.before_token_use()
        return token

    def locate(self, name: str) -> Repository:
        if (installation := self.api.find(f"/repos/{name}/installation")) is None:
            raise ConfigError(f"The App is not installed on {name}. Install it there first.")
        path, short_name = f"/app/installations/{installation['id']}/access_tokens", name.partition("/")[2]
        created = self.api.send("POST", path, repositories=[short_name], permissions={"metadata": "read"})
        self._observer.on_token(created["token"])
        found = Api(self._api_url, lambda _renew: created["token"]).get(f"/repos/{name}")
        return Repository(id=found["id"], name=found["full_name"], installation=installation["id"])

    @cached_property
    def login(self) -> str:
        return f"{self.api.get('/app')['slug']}[bot]"

    def user(self, api: Api) -> User:
        """The bot's user account, whose id differs from the App's. Looking it up needs an installation."""
        self._user = self._user or User.model_validate(api.get(f"/users/{quote(self.login)}"))
        return self._user
