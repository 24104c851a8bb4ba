"""The App's key, its JWTs, and the tokens of installations and of people. Expiry follows the real clock."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from zerowright.demo.github.forms import Refusal
from zerowright.demo.github.installations import FakeInstallation
from zerowright.demo.github.users import FakeUser

if TYPE_CHECKING:
    from zerowright.demo.github.repository import FakeRepository

APP_ID = 4242
INSTALLATION_ID = 77


@cache
def _key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def private_key() -> str:
    return _key().private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()


def verify_jwt(encoded: str) -> None:
    try:
        claims = jwt.decode(encoded, _key().public_key(), ["RS256"], {"require": ["iat", "exp", "iss"]})
    except jwt.InvalidTokenError as error:
        raise Refusal(401, f"A JSON web token could not be decoded: {error}") from error
    if str(claims["iss"]) != str(APP_ID):
        raise Refusal(401, "'Issuer' claim ('iss') names no App")
    if claims["exp"] > time.time() + 600:
        raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")


def grants(permissions: Mapping[str, str], name: str, level: str) -> bool:
    return permissions.get(name) in ("write", level) or (name, level) == ("metadata", "read")


def new_secret() -> str:
    """Long, with dots and hyphens, like GitHub's current installation tokens."""
    return f"ghs_{APP_ID}_" + ".".join(secrets.token_urlsafe(size) for size in (27, 285, 64))


@dataclass
class Token:
    value: str
    expires_at: float
    permissions: Mapping[str, str]
    repository_ids: list[int]  # Empty when the token was not narrowed.
    user: FakeUser
    installation: FakeInstallation | None  # None for a person's token.

    def covers(self, repo: "FakeRepository") -> bool:
        if self.installation is None:
            return self.user.role != "none" and self.user not in repo.hidden_from
        return repo.installation is self.installation and repo.id in (self.repository_ids or [repo.id])

    def require(self, level: str, *any_of: str) -> None:
        if not any(grants(self.permissions, name, level) for name in any_of):
            holder = "integration" if self.installation else "personal access token"
            raise Refusal(403, f"Resource not accessible by {holder}")


def personal_token(user: FakeUser) -> Token:
    """Only Apps may write check runs."""
    code = dict.fromkeys(
        ("actions", "contents", "statuses", "workflows"), "write" if user.may_push else "read"
    )
    permissions = code | dict.fromkeys(("issues", "pull_requests"), "write") | {"checks": "read"}
    return Token("ghp_" + secrets.token_hex(18), float("inf"), permissions, [], user, None)
