"""A sign-in: an encrypted cookie, which counts only while the ledger lists its session."""

import base64
import hmac
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field

from cryptography.fernet import Fernet, InvalidToken
from flask import Response, after_this_request, request
from pydantic import TypeAdapter

from zerowright.ledger import sessions
from zerowright.ledger.database import Ledger

COOKIE = "zerowright-session"
LIFETIME_SECONDS = 8 * 3600
"""The lifetime of a user's GitHub token."""


@dataclass(frozen=True)
class Viewer:
    login: str
    token: str | None = field(repr=False)
    """Their GitHub token. The operator needs none."""


OPERATOR = Viewer("the operator", None)

_CONTENT = TypeAdapter(tuple[str, Viewer])


class Sessions:
    """Signs viewers in and out.

    It has a cookie of its own. Flask's holds the CSRF token, which must last for the forms in other tabs.
    """

    def __init__(self, ledger: Ledger, app_key: str, api_token: str, public_url: Callable[[], str]) -> None:
        # Derived, so that all servers share sessions. A new App key or API token ends them all.
        self.key = hmac.digest(app_key.encode(), f"session {api_token}".encode(), "sha256")
        self._cipher = Fernet(base64.urlsafe_b64encode(hmac.digest(self.key, b"seal", "sha256")))
        self._ledger = ledger
        self._public_url = public_url

    @property
    def need_https(self) -> bool:
        return self._public_url().startswith("https:")

    def viewer(self) -> Viewer | None:
        if (content := self._read_cookie()) is None:
            return None
        session_id, viewer = content
        with self._ledger.transaction() as tx:
            return viewer if sessions.is_live(tx, session_id) else None

    def start(self, viewer: Viewer) -> None:
        """Signs the viewer in."""
        self.end()  # Otherwise the browser's earlier session would outlast signing out.
        session_id = secrets.token_hex(16)
        with self._ledger.transaction() as tx:
            sessions.add(tx, session_id, LIFETIME_SECONDS)
        sealed = self._cipher.encrypt(_CONTENT.dump_json((session_id, viewer))).decode()

        @after_this_request
        def set_cookie(response: Response) -> Response:
            response.set_cookie(COOKIE, sealed, secure=self.need_https, httponly=True, samesite="Lax")
            return response

    def end(self) -> None:
        if content := self._read_cookie():
            with self._ledger.transaction() as tx:
                sessions.remove(tx, content[0])

    def _read_cookie(self) -> tuple[str, Viewer] | None:
        try:
            return _CONTENT.validate_json(self._cipher.decrypt(request.cookies.get(COOKIE, "").encode()))
        except InvalidToken:
            return None
