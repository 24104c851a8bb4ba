"""Requests to one origin. A reply never chooses the next host, so a credential cannot be led away."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

from zerowright.core.errors import ConfigError, RetryLater, ZerowrightError
from zerowright.sinks.transport import send
from zerowright.sources.address import Address
from zerowright.sources.base import PAGE_SIZE

_SECONDS = 30
_MOST_MEGABYTES = 32


@dataclass(frozen=True)
class Credential:
    variable: str
    """What errors tell the user to set."""
    home: Address | None
    """The one origin that may see it."""
    home_variable: str
    authorization: Callable[[], str | None]


def basic(user: str, password: str) -> str:
    return b64encode(f"{user}:{password}".encode(errors="surrogateescape")).decode()


class TrackerClient:
    def __init__(
        self,
        site: Address,
        credential: Credential,
        environ: Mapping[str, str],
        headers: Mapping[str, str] = {},
    ) -> None:
        self._origin, self._environ = site.origin, environ
        self._headers = {"Accept": "application/json", "User-Agent": "zerowright", **headers}
        if not credential.home or credential.home.origin != site.origin:
            self.advice = (
                f"No credential was sent. If you trust {site.origin}, "
                f"point {credential.home_variable} at it and set {credential.variable}."
            )
        elif authorization := credential.authorization():
            self._headers["Authorization"] = authorization
            self.advice = f"Check that {credential.variable} is valid and may read the issue."
        else:
            self.advice = f"Set {credential.variable}."

    def get(self, path: str, query: Mapping[str, str | int] | None = None) -> Any:
        return self._send(path, query)[0]

    def post(self, path: str, body: Mapping[str, Any]) -> Any:
        return self._send(path, body=body)[0]

    def pages(self, path: str, **query: str) -> Iterator[list[Any]]:
        """The Link header says whether there is more. Where it points is ignored."""
        for page in count(1):
            items, more = self._send(path, {**query, "per_page": PAGE_SIZE, "page": page})
            yield items
            if not more:
                return

    def _send(
        self, path: str, query: Mapping[str, str | int] | None = None, body: Mapping[str, Any] | None = None
    ) -> tuple[Any, bool]:
        import requests  # Slow to import, and most tasks are plain text.

        url = f"{self._origin}/{path.lstrip('/')}"
        request = requests.Request("POST" if body else "GET", url, self._headers, params=query, json=body)
        try:
            with send(request, self._environ, _SECONDS) as reply:
                # GraphQL explains a 400 in its body.
                if not (body and reply.status_code == 400):
                    self._check(reply.status_code, reply.headers)
                return self._decode(reply.iter_content(2**16)), "next" in reply.links
        except (requests.exceptions.InvalidHeader, UnicodeError):  # Their messages quote the credential.
            raise ConfigError(f"The credential has a character that cannot be sent. {self.advice}") from None
        except OSError as error:
            raise RetryLater(
                f"Cannot reach {self._origin} ({type(error).__name__}). "
                "Check the address, the proxy variables and REQUESTS_CA_BUNDLE."
            ) from None

    def _check(self, status: int, headers: Mapping[str, str]) -> None:
        answered = f"{self._origin} answered {status}"
        limited = status == 403 and (headers.get("X-RateLimit-Remaining") == "0" or "Retry-After" in headers)
        if limited or status == 429:
            raise RetryLater(f"{answered}: its rate limit is used up. Try again later.")
        if status >= 500:
            raise RetryLater(f"{answered}. Try again later.")
        if status in (203, 401, 403):  # Azure DevOps sends its sign-in page as a 203.
            raise ConfigError(f"{answered}: access is refused. {self.advice}")
        if status in (404, 410):
            raise ConfigError(f"{answered}: the issue does not exist, or is private. {self.advice}")
        if 300 <= status < 400:
            raise ConfigError(
                f"{answered}, a redirect, which is never followed. If the issue or its repository has moved, "
                f"give its present URL. Otherwise it wants a sign-in. {self.advice}"
            )
        if status != 200:
            raise ZerowrightError(f"{answered}. Check the issue's URL, or give its text instead.")

    def _decode(self, chunks: Iterator[bytes]) -> Any:
        content = bytearray()
        for chunk in chunks:
            content += chunk
            if len(content) > _MOST_MEGABYTES * 2**20:
                raise ZerowrightError(
                    f"{self._origin} sent over {_MOST_MEGABYTES} MB. Give the text instead."
                )
        try:
            return json.loads(content)
        except (ValueError, RecursionError):
            raise ConfigError(f"{self._origin} sent no JSON, perhaps a sign-in page. {self.advice}") from None
