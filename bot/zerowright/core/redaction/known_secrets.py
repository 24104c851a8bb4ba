"""Finds the secrets that this process knows, in each encoding that they commonly leak in."""

import base64
import html
import json
import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit

import re2

from zerowright.core.redaction.formats import Span, searchable, within_lines

SHORTEST_SECRET = 8
TRANSIENT_SECRETS = 512

_PERCENT_ESCAPE = re.compile(r"%[0-9A-F]{2}")
_AS_IN_JINJA = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&#34;", "'": "&#39;"})
_AS_IN_GO = str.maketrans({"&": r"\u0026", "<": r"\u003c", ">": r"\u003e"})
_NAME_IN_URL = re.compile(r"[a-z_./-]*+\d{0,4}")


class KnownSecrets:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._permanent: set[str] = set()
        self._transient: dict[str, None] = {}
        self._spellings: dict[str, set[str]] = {}
        self._index: _Index | None = None

    def add(self, secret: str, transient: bool) -> None:
        with self._lock:
            if transient:
                self._transient.pop(secret, None)
                self._transient[secret] = None
                if len(self._transient) > TRANSIENT_SECRETS:
                    del self._transient[next(iter(self._transient))]
            else:
                self._permanent.add(secret)
            if secret not in self._spellings:
                self._index = None

    def find(self, text: str) -> Iterator[Span]:
        with self._lock:
            if self._index is None:
                self._spellings = {
                    secret: self._spellings.get(secret) or _spellings(secret)
                    for secret in (*self._permanent, *self._transient)
                }
                self._index = _Index(set().union(*self._spellings.values()))
            index = self._index
        return index.find(text)


class _Index:
    """Searches for the last few characters of every spelling at once: tokens often share a prefix."""

    def __init__(self, spellings: set[str]) -> None:
        self._by_ending: dict[bytes, list[str]] = defaultdict(list)
        for spelling in spellings:
            self._by_ending[searchable(spelling[-SHORTEST_SECRET:])].append(spelling)
        options = within_lines()
        options.max_mem = 64 << 20
        self._endings = re2.compile(b"|".join(map(re2.escape, sorted(self._by_ending))), options)
        re2.purge()  # Its cache would keep every index that this one replaces.

    def find(self, text: str) -> Iterator[Span]:
        data, at = searchable(text), 0
        while self._by_ending and (match := self._endings.search(data, at)):
            at, end = match.start() + 1, match.end()
            for spelling in self._by_ending[data[match.start() : end]]:
                if text.endswith(spelling, 0, end):
                    yield end - len(spelling), end


def _spellings(secret: str) -> set[str]:
    lines = [line.strip() for line in secret.split("\n") if not line.lstrip().startswith("-----")]
    parts = {secret, secret.strip(), *lines, *_url_secrets(secret.strip())}
    return {
        spelling
        for part in parts
        if len(part.strip()) >= SHORTEST_SECRET
        for spelling in _encodings(part)
        if len(spelling) >= SHORTEST_SECRET and "\n" not in spelling
    }


def _url_secrets(secret: str) -> Iterator[str]:
    """A client's error often quotes just one part of a URL."""
    with suppress(ValueError):
        url = urlsplit(secret)
        # A password that is also an everyday name would be masked wherever that name is written.
        if url.password and url.password not in (url.username, url.hostname, "password", "zerowright"):
            yield from (url.password, unquote(url.password))
        if url.scheme in ("http", "https"):
            parts = [url.path, url.path.rstrip("/").rpartition("/")[2], *dict(parse_qsl(url.query)).values()]
            yield from (part for part in parts if not _NAME_IN_URL.fullmatch(part) or len(part) >= 24)


def _encodings(secret: str) -> Iterator[str]:
    raw = secret.encode(errors="replace")
    yield from (secret, repr(secret)[1:-1], repr(raw)[2:-1], raw.hex(), raw.hex().upper())
    yield from (html.escape(secret), html.escape(secret, quote=False), secret.translate(_AS_IN_JINJA))
    yield from (secret.replace("'", "'\"'\"'"), secret.replace("'", "'\\''"))  # Within a shell's quotes.
    for quoted in (quote(raw, safe=""), quote(raw), quote_plus(raw), quote(raw, safe="!*'()")):
        yield from (quoted, _PERCENT_ESCAPE.sub(lambda escape: escape[0].lower(), quoted))
    for escaped in (json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]):
        yield from (
            escaped,
            escaped.replace("/", "\\/"),
            json.dumps(escaped)[1:-1],
            escaped.translate(_AS_IN_GO),
        )
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(raw).decode()
        for shift in range(3):
            # Only the characters that the secret's neighbours have no bits in.
            yield encode(bytes(shift) + raw).decode()[(0, 2, 3)[shift] : (shift + len(raw)) * 4 // 3]
    # The `base64` command wraps its output.
    yield from base64.encodebytes(raw).decode()[: len(raw) * 4 // 3 + len(raw) // 57].split()
