"""Sends requests to GitHub through PyGithub, with its retries and sleeps turned off.

By default PyGithub resends a POST after a 5xx, sleeps through rate limits, and treats a redirected write
as a success. Here these raise `RetryLater`, and the caller decides.
"""

import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from http import HTTPStatus
from typing import Any, Self

from zerowright.core.errors import RetryLater, ZerowrightError
from zerowright.core.surrogates import well_formed_json

API_VERSION = "2022-11-28"
PAGE_SIZE = 100
MAX_PAGES = 100
NEW_TOKEN_WAITS = (0.5, 1, 2, 3)
"""The seconds between tries, while a new token may not have reached all of GitHub's servers."""

_REPOSITORY = re.compile("/repos/[^/]+/[^/]+")
_NO_ACCESS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)

_Query = Mapping[str, object] | None
_Headers = dict[str, Any]


class GitHubError(ZerowrightError):
    """GitHub refused a request, and retrying will not help."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class SsoRequired(GitHubError):
    """An organisation uses SAML single sign-on, and the token's owner has not authorised it for that."""

    def __init__(self, message: str, url: str) -> None:
        super().__init__(HTTPStatus.FORBIDDEN, message)
        self.url = url


@contextmanager
def ignoring(*statuses: HTTPStatus) -> Iterator[None]:
    """Like `contextlib.suppress`, for a `GitHubError` with one of these statuses."""
    try:
        yield
    except GitHubError as error:
        if error.status not in statuses:
            raise


class Api:
    def __init__(
        self,
        url: str,
        token: Callable[[bool], str],
        on_quota: Callable[[int], None] = lambda _: None,
        is_token_new: Callable[[], bool] = lambda: False,
    ) -> None:
        """`token(renew)` returns the credential. `renew` is true after GitHub rejected the previous one."""
        self._url = url.rstrip("/")
        self._token = token
        self._on_quota = on_quota
        self.is_token_new = is_token_new
        self._headers: dict[str, str] = {}
        self._timeout = 30

    def with_timeout(self, seconds: int) -> Self:
        """A client that gives up sooner, for a request that a person waits for."""
        client = copy(self)
        client._timeout = seconds
        return client

    def with_html(self) -> Self:
        """A client whose issues and comments also have `body_html`, as GitHub renders their text."""
        client = copy(self)
        client._headers = {"Accept": "application/vnd.github.full+json"}
        return client

    def get(self, path: str, **query: object) -> Any:
        return self._request("GET", path, query, None)[1]

    def find(self, path: str) -> Any:
        """Like `get`, but returns None if the resource does not exist."""
        found = self._find_once(path)
        if found is None and self.is_token_new() and (repository := _REPOSITORY.match(path)):
            # The 404 may be about the token. The repository exists, so asking for it waits that out.
            self.get(repository[0])
            return self._find_once(path)
        return found

    def send(self, method: str, path: str, **body: object) -> Any:
        return self._request(method, path, None, body)[1]

    def pages(self, path: str, key: str | None = None, **query: object) -> Iterator[Any]:
        """Yields every item of a paged list. Give `key` if each page is an object that holds the list."""
        from requests.utils import parse_header_links

        parameters: _Query = {"per_page": PAGE_SIZE, **query}
        for _ in range(MAX_PAGES):
            headers, reply = self._request("GET", path, parameters, None)
            yield from reply[key] if key else reply
            links = parse_header_links(headers.get("link", ""))
            next_urls = [link["url"] for link in links if link.get("rel") == "next"]
            if not next_urls:
                return
            path, parameters = next_urls[0], None

    def location(self, path: str) -> str:
        """The URL of the download to which this endpoint redirects."""
        status, headers, text = self._send_once(self._token(False), "GET", path, None, None)
        if status != HTTPStatus.FOUND:
            raise _error(f"GET {path}", status, headers, text)
        return str(headers["location"])

    def graphql(self, query: str, **variables: object) -> Any:
        url = self._url.removesuffix("/v3") + "/graphql"
        reply = self.send("POST", url, query=query, variables=variables)
        if errors := reply.get("errors"):
            message = f"GitHub refused a GraphQL request: {errors[0].get('message')}"
            is_rate_limit = errors[0].get("type") == "RATE_LIMITED"
            raise RetryLater(message, 60) if is_rate_limit else GitHubError(422, message)
        return reply["data"]

    def _find_once(self, path: str) -> Any:
        with ignoring(HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
            return self._request("GET", path, None, None, may_be_missing=True)[1]
        return None

    def _request(
        self, method: str, path: str, query: _Query, body: object, *, may_be_missing: bool = False
    ) -> tuple[_Headers, Any]:
        refusals = _NO_ACCESS if may_be_missing else (*_NO_ACCESS, HTTPStatus.NOT_FOUND)

        def send(token: str) -> tuple[int, _Headers, str]:
            reply = self._send_once(token, method, path, query, body)
            for seconds in NEW_TOKEN_WAITS:
                is_refused = reply[0] in refusals and isinstance(_error(path, *reply), GitHubError)
                if not (is_refused and self.is_token_new()):
                    break
                time.sleep(seconds)
                reply = self._send_once(token, method, path, query, body)
            return reply

        status, headers, text = send(self._token(False))
        if status == HTTPStatus.UNAUTHORIZED:
            status, headers, text = send(self._token(True))
        if "x-ratelimit-remaining" in headers and headers.get("x-ratelimit-resource", "core") == "core":
            self._on_quota(int(headers["x-ratelimit-remaining"]))
        if status >= HTTPStatus.MULTIPLE_CHOICES:
            raise _error(f"{method} {path}", status, headers, text)
        try:
            return headers, json.loads(well_formed_json(text)) if text or status == HTTPStatus.OK else None
        except ValueError:
            raise _not_json(f"{method} {path}", status) from None

    def _send_once(
        self, token: str, method: str, path: str, query: _Query, body: object
    ) -> tuple[int, _Headers, str]:
        # Slow to import, and a run at a terminal never calls GitHub.
        import requests
        from github import Auth, Github

        from zerowright.github.connections import pooled_connection

        client = Github(
            base_url=self._url,
            auth=Auth.AppAuthToken(token) if token else None,
            user_agent="zerowright",
            api_version=API_VERSION,
            seconds_between_requests=None,
            seconds_between_writes=None,
        )
        connection = pooled_connection(self._url, self._timeout)
        try:
            return client.requester.requestJson(
                method, path, dict(query or {}), dict(self._headers), body, connection
            )
        except requests.RequestException as error:
            raise RetryLater(f"GitHub did not answer {method} {path}: {error}") from None


def _error(request: str, status: int, headers: Mapping[str, Any], text: str) -> ZerowrightError:
    message = f"GitHub answered {status} to {request}: {_error_message(text)}"
    if status in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
        if str(headers.get("retry-after")).isdigit():
            return RetryLater(message, int(headers["retry-after"]))
        if headers.get("x-ratelimit-remaining") == "0":
            return RetryLater(message, max(1, int(headers.get("x-ratelimit-reset", 0)) - time.time()))
        if status == HTTPStatus.TOO_MANY_REQUESTS or "rate limit" in text.lower():
            return RetryLater(message, 60)
    # A redirect means a rename. The next attempt looks the repository up by its id.
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status < HTTPStatus.BAD_REQUEST:
        return RetryLater(message)
    if text.lstrip("\ufeff \t\r\n").startswith("<"):
        return _not_json(request, status)
    if url := str(headers.get("x-github-sso", "")).partition("required; url=")[2]:
        return SsoRequired(message, url)
    # An App's callers link to the page that grants the permission. A token's owner has only this to go by.
    if "personal access token" in text and (needed := headers.get("x-accepted-github-permissions")):
        message += f". It needs the permission `{needed}`"
    return GitHubError(status, message)


def _not_json(request: str, status: int) -> RetryLater:
    """GitHub's API always answers in JSON, so this reply says nothing about the request."""
    return RetryLater(
        f"The answer to {request} ({status}) is not JSON, so it is not from GitHub's API. "
        "If that lasts, check the proxy and ZERO_GITHUB_API_URL."
    )


def _error_message(text: str) -> str:
    try:
        reply = json.loads(well_formed_json(text))
        errors = reply.get("errors", [])
        details = [error.get("message", error) if isinstance(error, dict) else error for error in errors]
        return "; ".join(str(part) for part in [reply["message"], *details])
    except (ValueError, KeyError, AttributeError):
        return "no explanation"
