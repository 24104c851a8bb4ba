"""Requests to GitHub through PyGithub, with its surprises turned off.

Left alone, it resends a POST after a 5xx, sleeps through rate limits, and takes a redirected write
for a success. Here each request is made once, and the caller hears how it went.
"""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from http import HTTPStatus
from typing import Any

from zerowright.core.errors import RetryLater, ZerowrightError

API_VERSION = "2022-11-28"
PAGE_SIZE = 100
MAX_PAGES = 100


class GitHubError(ZerowrightError):
    """GitHub refused, and would refuse again."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Api:
    def __init__(
        self, url: str, token: Callable[[bool], str], quota_left: Callable[[int], None] = lambda _: None
    ) -> None:
        """`token(renew)` gives the credential; `renew` is true after GitHub rejected the last one."""
        self._url = url.rstrip("/")
        self._token = token
        self._quota_left = quota_left

    def get(self, path: str, **query: object) -> Any:
        return self._request("GET", path, query, None)[1]

    def find(self, path: str) -> Any:
        """None where there is no such thing."""
        try:
            return self.get(path)
        except GitHubError as error:
            if error.status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
                return None
            raise

    def send(self, method: str, path: str, **body: object) -> Any:
        return self._request(method, path, None, body)[1]

    def pages(self, path: str, inside: str | None = None, **query: object) -> Iterator[Any]:
        """Every item of a paged list, which some replies hold `inside` an object."""
        from requests.utils import parse_header_links

        parameters: Mapping[str, object] | None = {"per_page": PAGE_SIZE, **query}
        for _ in range(MAX_PAGES):
            headers, reply = self._request("GET", path, parameters, None)
            yield from reply[inside] if inside else reply
            links = parse_header_links(headers.get("link", ""))
            following = [link["url"] for link in links if link.get("rel") == "next"]
            if not following:
                return
            path, parameters = following[0], None

    def location(self, path: str) -> str:
        """Where a download is, for an endpoint that redirects to it."""
        status, headers, text = self._exchange(self._token(False), "GET", path, None, None)
        if status != HTTPStatus.FOUND:
            raise _error(f"GET {path}", status, headers, text)
        return str(headers["location"])

    def graphql(self, query: str, **variables: object) -> Any:
        url = self._url.removesuffix("/v3") + "/graphql"
        reply = self.send("POST", url, query=query, variables=variables)
        if errors := reply.get("errors"):
            message = f"GitHub refused a GraphQL request: {errors[0].get('message')}"
            raise (
                RetryLater(message, 60)
                if errors[0].get("type") == "RATE_LIMITED"
                else GitHubError(422, message)
            )
        return reply["data"]

    def _request(
        self, method: str, path: str, query: Mapping[str, object] | None, body: object
    ) -> tuple[dict[str, Any], Any]:
        status, headers, text = self._exchange(self._token(False), method, path, query, body)
        if status == HTTPStatus.UNAUTHORIZED:
            status, headers, text = self._exchange(self._token(True), method, path, query, body)
        if "x-ratelimit-remaining" in headers and headers.get("x-ratelimit-resource", "core") == "core":
            self._quota_left(int(headers["x-ratelimit-remaining"]))
        if status >= HTTPStatus.MULTIPLE_CHOICES:
            raise _error(f"{method} {path}", status, headers, text)
        return headers, json.loads(text) if text else None

    def _exchange(
        self, token: str, method: str, path: str, query: Mapping[str, object] | None, body: object
    ) -> tuple[int, dict[str, Any], str]:
        # Slow to import, and a run at a terminal never asks GitHub.
        import requests
        from github import Auth, Github

        # A client each time, since threads that share one can send each other's requests.
        client = Github(
            base_url=self._url,
            auth=Auth.AppAuthToken(token) if token else None,
            user_agent="zerowright",
            api_version=API_VERSION,
            timeout=30,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        )
        try:
            with client:
                return client.requester.requestJson(method, path, dict(query or {}), input=body)
        except requests.RequestException as error:
            raise RetryLater(f"GitHub did not answer {method} {path}: {error}") from None


def _error(request: str, status: int, headers: Mapping[str, Any], text: str) -> ZerowrightError:
    message = f"GitHub answered {status} to {request}: {_complaint(text)}"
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
    return GitHubError(status, message)


def _complaint(text: str) -> str:
    try:
        reply = json.loads(text)
        details = [
            item.get("message", item) if isinstance(item, dict) else item for item in reply.get("errors", [])
        ]
        return "; ".join(str(part) for part in [reply["message"], *details])
    except (ValueError, KeyError, AttributeError):
        return "no explanation"
