"""Who is looking at a page, and at which repositories they may look."""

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
from zerowright.web.site import is_secret

REMEMBER_SECONDS = 60
"""How long someone who has lost a repository may still see its runs."""


@dataclass(frozen=True)
class Viewer:
    login: str
    token: str | None = field(repr=False)
    """Theirs on GitHub. The operator needs none."""


OPERATOR = Viewer("the operator", None)


class Viewers:
    def __init__(self, people: OAuthClient, api_token: str, app_key: str) -> None:
        """Every receiver of one App knows the same sessions. A new App key or API token ends them all."""
        self.people = people
        self.api_token = api_token
        self.session_key = hmac.digest(app_key.encode(), f"session {api_token}".encode(), "sha256")
        # Flask's cookie is signed, but anyone who has it can read it.
        self._seal = Fernet(base64.urlsafe_b64encode(hmac.digest(self.session_key, b"seal", "sha256")))
        self._remembered = lru_cache(maxsize=10_000)(
            lambda viewer, home, _period: self.access_now(viewer, home)
        )

    def current(self) -> Viewer | None:
        if self.is_operator_request():
            return OPERATOR
        if "login" not in session:
            return None
        return Viewer(session["login"], session["token"] and self._seal.decrypt(session["token"]).decode())

    def is_operator_request(self) -> bool:
        return is_secret(request.headers.get("Authorization"), self.api_token and f"Bearer {self.api_token}")

    def admit(self, viewer: Viewer) -> None:
        session.clear()
        session["login"] = viewer.login
        session["token"] = viewer.token and self._seal.encrypt(viewer.token.encode()).decode()

    def access_now(self, viewer: Viewer, home: str) -> RepoAccess:
        if viewer == OPERATOR:
            return "write"
        # A run in a checkout on this machine is the operator's alone.
        if not viewer.token or not home.startswith("github:"):
            return "none"
        return self.people.access(viewer.token, Repository.id_in(home))

    def access(self, viewer: Viewer, home: str) -> RepoAccess:
        return self._remembered(viewer, home, time.time() // REMEMBER_SECONDS)

    def readable(self, viewer: Viewer, homes: Collection[str]) -> list[str]:
        with ThreadPoolExecutor(8) as pool:
            answers = pool.map(lambda home: self.access(viewer, home), homes)
            return [home for home, access in zip(homes, answers, strict=True) if access != "none"]
