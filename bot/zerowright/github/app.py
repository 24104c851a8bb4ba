"""The App's identity, and the tokens that it mints, each good for one repository."""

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

RENEW_BEFORE_EXPIRY = 300


@dataclass(frozen=True)
class AppObserver:
    """Hears of what an App does."""

    minted: Callable[[str], None]
    about_to_act: Callable[[], None]
    quota_left: Callable[[int, int], None]
    """Takes an installation, and the requests that it has left this hour."""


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
        return Api(
            self._api_url,
            partial(self.token, repository),
            partial(self._observer.quota_left, repository.installation),
        )

    def token(self, repository: Repository, renew: bool = False) -> str:
        key = (repository.installation, repository.id)
        token, expiry = self._tokens.get(key, ("", 0))
        if renew or expiry - time.time() < RENEW_BEFORE_EXPIRY:
            path = f"/app/installations/{repository.installation}/access_tokens"
            minted = self.api.send("POST", path, repository_ids=[repository.id])
            token = minted["token"]
            self._observer.minted(token)
            self._tokens[key] = token, datetime.fromisoformat(minted["expires_at"]).timestamp()
        self._observer.about_to_act()
        return token

    def locate(self, name: str) -> Repository:
        if (installation := self.api.find(f"/repos/{name}/installation")) is None:
            raise ConfigError(f"The App is not installed on {name}. Install it there first.")
        path, short_name = f"/app/installations/{installation['id']}/access_tokens", name.partition("/")[2]
        token = self.api.send("POST", path, repositories=[short_name], permissions={"metadata": "read"})[
            "token"
        ]
        self._observer.minted(token)
        found = Api(self._api_url, lambda _renew: token).get(f"/repos/{name}")
        return Repository(id=found["id"], name=found["full_name"], installation=installation["id"])

    @cached_property
    def login(self) -> str:
        return f"{self.api.get('/app')['slug']}[bot]"

    def user(self, api: Api) -> User:
        """The bot's account, whose id is not the App's. Only an installation may look it up."""
        self._user = self._user or User.model_validate(api.get(f"/users/{quote(self.login)}"))
        return self._user
