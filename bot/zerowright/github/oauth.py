"""Signs a person in with GitHub's OAuth flow, and looks up their access to a repository."""

from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Literal
from urllib.parse import urlencode

import requests

from zerowright.core.errors import ConfigError, RetryLater
from zerowright.github.api import Api, GitHubError
from zerowright.github.hosts import site_url

RepoAccess = Literal["none", "read", "write"]


@dataclass(frozen=True)
class OAuthClient:
    api_url: str
    client_id: str
    client_secret: str = field(repr=False)

    @property
    def can_sign_in(self) -> bool:
        return bool(self.client_id and self.client_secret)

    def sign_in_url(self, state: str, callback: str | None) -> str:
        query = {"client_id": self.client_id, "state": state}
        query |= {"redirect_uri": callback} if callback else {}
        return f"{site_url(self.api_url)}/login/oauth/authorize?{urlencode(query)}"

    def token(self, code: str, callback: str | None) -> str:
        """Exchanges the code from GitHub's redirect for the person's access token."""
        form = {"client_id": self.client_id, "client_secret": self.client_secret, "code": code}
        try:
            reply = requests.post(
                f"{site_url(self.api_url)}/login/oauth/access_token",
                form | {"redirect_uri": callback},
                headers={"Accept": "application/json"},
                allow_redirects=False,
                timeout=15,
            ).json()
        except requests.RequestException:
            raise RetryLater("GitHub did not answer. Sign in again in a moment.") from None
        # GitHub answers 200 even when it refuses.
        if "access_token" not in reply:
            raise ConfigError(
                f"GitHub refused the sign-in: {reply.get('error')}. If a second try fails too, "
                "the operator should check ZERO_CLIENT_ID and ZERO_CLIENT_SECRET."
            )
        return str(reply["access_token"])

    def login(self, token: str) -> str:
        return str(self._api(token).get("/user")["login"])

    def access(self, token: str, repository: int) -> RepoAccess:
        """Uses the person's own token, so that browsing spends none of the App's quota."""
        try:
            found = self._api(token).get(f"/repositories/{repository}")
        except GitHubError as error:
            if error.status == HTTPStatus.UNAUTHORIZED:
                raise
            return "none"
        return "write" if found.get("permissions", {}).get("push") else "read"

    def _api(self, token: str) -> Api:
        return Api(self.api_url, lambda _renew: token)
