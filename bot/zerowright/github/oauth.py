"""Signs a person in with GitHub's OAuth flow, and looks up their access to a repository.

These errors are shown to anyone, so none quotes a request, which could name a private repository.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Literal
from urllib.parse import urlencode

import requests
import structlog

from zerowright.core.errors import ConfigError, RetryLater, ZerowrightError
from zerowright.core.text import count
from zerowright.github.api import Api, GitHubError, SsoRequired
from zerowright.github.hosts import site_url

TIMEOUT_SECONDS = 5

RepoAccess = Literal["none", "read", "write"]

log = structlog.get_logger()


class SignInExpired(ZerowrightError):
    """The person's token was revoked, or has expired."""


class AccessRefused(ZerowrightError):
    """GitHub will not say whether the person can read a repository. `sso_url` is set if SSO is the reason."""

    def __init__(self, authorizations_url: str, sso_url: str = "") -> None:
        super().__init__("GitHub refused to say whether you can read a repository.")
        self.authorizations_url = authorizations_url
        self.sso_url = sso_url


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
        with _explaining_outages():
            response = requests.post(
                f"{site_url(self.api_url)}/login/oauth/access_token",
                form | {"redirect_uri": callback},
                headers={"Accept": "application/json"},
                allow_redirects=False,
                timeout=TIMEOUT_SECONDS,
            )
            if response.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR:
                response.raise_for_status()
            reply = response.json()
        # GitHub answers 200 even when it refuses.
        if reply.get("error") == "bad_verification_code":
            raise ZerowrightError("That sign-in has expired, or was used already. Sign in again.")
        if "access_token" not in reply:
            raise ConfigError(
                f"GitHub refused the sign-in ({reply.get('error', response.status_code)}). If a second try "
                "fails too, the operator should check ZERO_CLIENT_ID and ZERO_CLIENT_SECRET."
            )
        return str(reply["access_token"])

    def login(self, token: str) -> str:
        try:
            with _explaining_outages():
                return str(self._api(token).get("/user")["login"])
        except GitHubError as error:
            log.warning("GitHub refused a sign-in", reason=str(error))
            raise ZerowrightError(
                "GitHub refused to say who you are. The server's log has its reason."
            ) from None

    def access(self, token: str, repository: int) -> RepoAccess:
        """Uses the person's own token, so that browsing spends none of the App's quota."""
        try:
            with _explaining_outages():
                found = self._api(token).get(f"/repositories/{repository}")
        except GitHubError as error:
            if error.status == HTTPStatus.UNAUTHORIZED:
                raise SignInExpired from None
            if error.status == HTTPStatus.FORBIDDEN:
                log.warning("GitHub refused a viewer", reason=str(error))
                authorizations = f"{site_url(self.api_url)}/settings/apps/authorizations"
                raise AccessRefused(
                    authorizations, error.url if isinstance(error, SsoRequired) else ""
                ) from None
            return "none"
        return "write" if found.get("permissions", {}).get("push") else "read"

    def _api(self, token: str) -> Api:
        return Api(self.api_url, lambda _renew: token).with_timeout(TIMEOUT_SECONDS)


@contextmanager
def _explaining_outages() -> Iterator[None]:
    try:
        yield
    except (RetryLater, requests.RequestException) as error:
        log.warning("GitHub did not answer for a viewer", reason=str(error))
        if isinstance(error, RetryLater) and error.seconds:
            wait = count(math.ceil(error.seconds / 60), "minute")
            raise RetryLater(f"GitHub is limiting your requests. Try again in {wait}.") from None
        raise RetryLater(
            "GitHub is not answering, so your access cannot be checked. Try again in a moment."
        ) from None
