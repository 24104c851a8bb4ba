"""Who is signed in, and which repositories' runs they may see or control."""

import base64
import hmac
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache

from cryptography.fernet import Fernet
from flask import request, session

from zerowright.core.order import Repository
from zerowright.github.oauth import OAuthClient, RepoAccess
from zerowright.web.site import matches_secret

CACHE_SECONDS = 60
"""How long someone who has lost access to a repository may still see its runs."""


@dataclass(frozen=True)
class Viewer:
    login: str
    token: str | None = field(repr=False)
    """Their GitHub token. The operator needs none."""


OPERATOR = Viewer("the operator", None)


class Viewers:
    """Keeps the viewer in the session cookie, and asks GitHub what they may do."""

    def __init__(self, oauth: OAuthClient, api_token: str, app_key: str) -> None:
        """The session key is derived, so all receivers share sessions. A new key or token ends them all."""
        self.oauth = oauth
        self.api_token = api_token
        self.session_key = hmac.digest(app_key.encode(), f"session {api_token}".encode(), "sha256")
        # Flask's cookie is signed, but anyone who has it can read it.
        self._cipher = Fernet(base64.urlsafe_b64encode(hmac.digest(self.session_key, b"seal", "sha256")))
        self._cached = lru_cache(10_000)(lambda viewer, home, _period: self.access_now(viewer, home))

    def current(self) -> Viewer | None:
        if self.is_operator_request():
            return OPERATOR
        if "login" not in session:
            return None
        return Viewer(session["login"], session["token"] and self._cipher.decrypt(session["token"]).decode())

    def is_operator_request(self) -> bool:
        expected = self.api_token and f"Bearer {self.api_token}"
        return matches_secret(request.headers.get("Authorization"), expected)

    def sign_in(self, viewer: Viewer) -> None:
        session.clear()
        session["login"] = viewer.login
        session["token"] = viewer.token and self._cipher.encrypt(viewer.token.encode()).decode()

    def access_now(self, viewer: Viewer, home: str) -> RepoAccess:
        """Asks GitHub. `access` is the same, but cached for up to `CACHE_SECONDS`."""
        if viewer == OPERATOR:
            return "write"
        # Only the operator sees the runs of a local checkout.
        if not viewer.token or not home.startswith("github:"):
            return "none"
        return self.oauth.access(viewer.token, Repository.id_in(home))

    def access(self, viewer: Viewer, home: str) -> RepoAccess:
        return self._cached(viewer, home, time.time() // CACHE_SECONDS)

    def readable(self, viewer: Viewer, homes: Collection[str]) -> list[str]:
        with ThreadPoolExecutor(8) as pool:
            answers = pool.map(lambda home: self.access(viewer, home), homes)
            return [home for home, access in zip(homes, answers, strict=True) if access != "none"]
