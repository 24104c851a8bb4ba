"""The one redactor. Whatever leaves the process is a `Redacted`, and only this module makes one."""

import base64
from collections.abc import Iterable
from typing import NewType
from urllib.parse import quote

import re2

Redacted = NewType("Redacted", str)

MASK = "[REDACTED]"
SHORTEST_SECRET = 8

_FORMATS = re2.compile(
    "|".join(
        [
            r"gh[pour]_[A-Za-z0-9]{36,}",
            r"ghs_[A-Za-z0-9._-]{36,}",
            r"github_pat_\w{60,}",
            r"\bsk-[A-Za-z0-9_-]{32,}",
            r"(?:xox[bpe]|xapp)-[A-Za-z0-9-]{10,}",
            r"hooks\.slack\.com/(?:services|workflows|triggers)/[A-Za-z0-9/]+",
            r"(?:AKIA|ASIA)[A-Z0-9]{16}",
            r"AIza[\w-]{35}",
            r"-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s]*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
        ]
    )
)


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._held: tuple[str, ...] = ()
        for secret in secrets:
            self.hold(secret)

    def hold(self, secret: str) -> None:
        """Redact this value from now on."""
        if len(secret) >= SHORTEST_SECRET:
            self._held += (secret, quote(secret, safe=""), base64.b64encode(secret.encode()).decode())

    def __call__(self, text: str) -> Redacted:
        for secret in self._held:
            text = text.replace(secret, MASK)
        return Redacted(_FORMATS.sub(MASK, text))

    def within(self, data: object) -> object:
        """JSON data with each string redacted, before any is escaped."""
        if isinstance(data, dict):
            return {self(key): self.within(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self.within(item) for item in data]
        return self(data) if isinstance(data, str) else data

    def finds_credential(self, text: str) -> bool:
        """Stricter than redaction: only a secret that we hold, or one in a vendor's own format."""
        return any(secret in text for secret in self._held) or bool(_FORMATS.search(text))

    def stream(self) -> "Stream":
        return Stream(self)


class Stream:
    """Redacts text that arrives in pieces, by holding back the line that is still open."""

    def __init__(self, redact: Redactor) -> None:
        self._redact = redact
        self._open = ""

    def feed(self, text: str) -> Redacted:
        whole, line_end, self._open = (self._open + text).rpartition("\n")
        return self._redact(whole + line_end)

    def close(self) -> Redacted:
        rest, self._open = self._open, ""
        return self._redact(rest)
