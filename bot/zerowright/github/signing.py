"""Signs the App's JWTs with its private key."""

import time
from functools import lru_cache

import jwt
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from zerowright.core.errors import ConfigError

CLOCK_DRIFT_SECONDS = 60
JWT_LIFETIME_SECONDS = 540


class JwtSigner:
    def __init__(self, app_id: str, pem: str) -> None:
        self._id = app_id
        self._key = _read_key(pem)

    def jwt(self) -> str:
        now = int(time.time())
        claims = {"iat": now - CLOCK_DRIFT_SECONDS, "exp": now + JWT_LIFETIME_SECONDS, "iss": self._id}
        return jwt.encode(claims, self._key, algorithm="RS256")


@lru_cache(maxsize=1)  # Validating an RSA key is slow.
def _read_key(pem: str) -> RSAPrivateKey:
    # Hosts that allow a variable only one line get the key with `\n` spelled out.
    content = pem.replace("\\n", "\n").encode()
    try:
        key = load_pem_private_key(content, password=None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise ConfigError(
            "The App's private key is not an RSA key in PEM form. Generate one in the App's settings on "
            "GitHub, and give the .pem file as ZERO_PRIVATE_KEY_PATH."
        )
    return key
