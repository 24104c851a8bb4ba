"""Fetches issues from Linear's GraphQL API."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from zerowright.core.errors import ConfigError, RetryLater
from zerowright.core.redaction.invisible import without_invisible
from zerowright.core.text import clip, one_line
from zerowright.sources.address import Address, setting, site_from_env
from zerowright.sources.base import KEY, FetchedIssue, TrackerComment, make_task
from zerowright.sources.client import PAGE_SIZE, Credential, TrackerClient, first_pages

_PUBLIC_API = Address("https", "api.linear.app", path="/graphql")
_QUERY = """
query Issue($key: String!, $first: Int!, $after: String) {
  issue(id: $key) {
    title description url
    comments(first: $first, after: $after) {
      nodes { body createdAt user { displayName } }
      pageInfo { hasNextPage endCursor }
    }
  }
}
"""


@dataclass(frozen=True)
class LinearTracker:
    environ: Mapping[str, str]

    @property
    def api_key(self) -> str:
        return setting(self.environ, "LINEAR_API_KEY")

    def fetch(self, link: Address) -> FetchedIssue | None:
        match = re.fullmatch(f"/([^/]+)/issue/({KEY})(?:/.*)?", link.path)
        if not match or link.host != "linear.app":
            return None
        found = self.fetch_by_key(match[2])
        # The API key decides the workspace, and another workspace may have an issue with this key.
        if f"/{match[1]}/issue/".lower() not in found.url.lower():
            raise ConfigError(f"LINEAR_API_KEY is for another workspace. Set it to a key of {match[1]}.")
        return found

    def fetch_by_key(self, key: str) -> FetchedIssue:
        if not self.api_key:
            raise ConfigError("Linear shows nothing without a key. Set LINEAR_API_KEY.")
        pages = first_pages(self._pages(key.upper()))
        nodes = [node for page in pages for node in page["comments"]["nodes"]]
        comments = [
            TrackerComment((node.get("user") or {}).get("displayName"), node["body"])
            for node in sorted(nodes, key=lambda node: node["createdAt"])
        ]
        issue = pages[0]
        return FetchedIssue(make_task(issue["title"], issue.get("description"), comments), issue["url"])

    def _pages(self, key: str) -> Iterator[list[Any]]:
        api = site_from_env(self.environ, "LINEAR_API_URL") or _PUBLIC_API
        credential = Credential("LINEAR_API_KEY", api, "LINEAR_API_URL", lambda: self.api_key)
        client = TrackerClient(api, credential, self.environ)
        variables = {"key": key, "first": PAGE_SIZE, "after": None}
        while True:
            reply = client.post(api.path or _PUBLIC_API.path, {"query": _QUERY, "variables": variables})
            for error in reply.get("errors") or []:
                if (error.get("extensions") or {}).get("code") == "RATELIMITED":
                    raise RetryLater("Linear's rate limit is used up. Try again later.")
                reason = one_line(without_invisible(error["message"])).replace(self.api_key, "…")
                raise ConfigError(f"Linear did not give {key} ({clip(reason, 200)}). {client.advice}")
            issue = reply["data"]["issue"]
            yield [issue]
            if not issue["comments"]["pageInfo"]["hasNextPage"]:
                return
            variables["after"] = issue["comments"]["pageInfo"]["endCursor"]
