"""Linear, over GraphQL."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from zerowright.core.errors import ConfigError, RetryLater
from zerowright.core.redaction.invisible import without_invisible
from zerowright.core.text import clip, one_line
from zerowright.sources.address import Address, configured, setting
from zerowright.sources.base import KEY, PAGE_SIZE, FetchedIssue, TrackerComment, bounded, task
from zerowright.sources.client import Credential, TrackerClient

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

    def read(self, link: Address) -> FetchedIssue | None:
        match = re.fullmatch(f"/([^/]+)/issue/({KEY})(?:/.*)?", link.path)
        if not match or link.host != "linear.app":
            return None
        found = self.read_key(match[2])
        # The API key decides the workspace, and another may well have an issue of the same name.
        if f"/{match[1]}/issue/".lower() not in found.url.lower():
            raise ConfigError(f"LINEAR_API_KEY is for another workspace. Set it to a key of {match[1]}.")
        return found

    def read_key(self, key: str) -> FetchedIssue:
        if not self.api_key:
            raise ConfigError("Linear shows nothing without a key. Set LINEAR_API_KEY.")
        pages = bounded(self._pages(key.upper()))
        nodes = [node for page in pages for node in page["comments"]["nodes"]]
        comments = [
            TrackerComment((node.get("user") or {}).get("displayName"), node["body"])
            for node in sorted(nodes, key=lambda node: node["createdAt"])
        ]
        issue = pages[0]
        return FetchedIssue(task(issue["title"], issue.get("description"), comments), issue["url"])

    def _pages(self, key: str) -> Iterator[list[Any]]:
        api = configured(self.environ, "LINEAR_API_URL") or _PUBLIC_API
        client = TrackerClient(
            api, Credential("LINEAR_API_KEY", api, "LINEAR_API_URL", lambda: self.api_key), self.environ
        )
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
