"""Checks the operator's tokens, and slows down whoever guesses at one."""

import ipaddress
import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Lock

from flask import request
from werkzeug.exceptions import TooManyRequests

from zerowright.web.site import matches_secret

WINDOW_SECONDS = 60
GUESSES_PER_CLIENT = 10
GUESSES_IN_ALL = 100
"""A guesser can change address. Past this, only addresses that once gave the right token may try."""
UNGUESSABLE_LENGTH = 32
"""A token this long is always accepted, since a limit would only let a stranger lock its owner out."""


class Token:
    """A secret that requests present. It is off while the secret is empty."""

    def __init__(self, secret: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._secret = secret
        self._clock = clock
        self._lock = Lock()
        self._window_ends = -math.inf
        self._wrong: dict[str, set[int]] = {}
        self._known_clients: deque[str] = deque(maxlen=1_000)

    @property
    def is_set(self) -> bool:
        return bool(self._secret)

    def is_in_header(self) -> bool:
        """Whether the request has `Authorization: Bearer` with this token."""
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        return scheme.lower() == "bearer" and self.matches(given)

    def matches(self, given: str) -> bool:
        """Raises `TooManyRequests` past a limit, also for a right token, or guessing could go on."""
        if not (self._secret and given):
            return False
        if len(self._secret) >= UNGUESSABLE_LENGTH and matches_secret(given, self._secret):
            return True
        client, now = _client_address(), self._clock()
        with self._lock:
            if now >= self._window_ends:
                self._wrong.clear()
            if self._has_guessed_too_often(client):
                wait = math.ceil(self._window_ends - now)
                raise TooManyRequests(f"Too many wrong tokens were tried. Wait {wait} s.", retry_after=wait)
            if matches_secret(given, self._secret):
                if client not in self._known_clients:
                    self._known_clients.append(client)
                return True
            if not self._wrong:
                self._window_ends = now + WINDOW_SECONDS
            # A script that repeats one outdated token makes one guess, and locks nobody out.
            self._wrong.setdefault(client, set()).add(hash(given))
            return False

    def _has_guessed_too_often(self, client: str) -> bool:
        if len(self._wrong.get(client, ())) >= GUESSES_PER_CLIENT:
            return True
        return sum(map(len, self._wrong.values())) >= GUESSES_IN_ALL and client not in self._known_clients


def _client_address() -> str:
    """The peer's address. A private one is taken to be a proxy, so the last of X-Forwarded-For is used."""
    peer = request.remote_addr or ""
    with suppress(ValueError):
        if ipaddress.ip_address(peer).is_private and request.access_route:
            return request.access_route[-1]
    return peer
