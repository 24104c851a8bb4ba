"""Fetches issues from Jira Cloud and Data Center. Both can render their rich text as HTML, which we use."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs

from zerowright.sources.address import Address, setting, site_from_env
from zerowright.sources.base import KEY, FetchedIssue, TrackerComment, from_html, make_task
from zerowright.sources.client import PAGE_SIZE, Credential, TrackerClient, basic, first_pages

_ISSUE = re.compile(f"(.*?)/(?:browse|projects/[^/]+/issues)/({KEY})")
_BOARD = re.compile(r"(.*?)/(?:jira/(?:software|core|servicedesk)/.+|secure/RapidBoard\.jspa)")


@dataclass(frozen=True)
class JiraTracker:
    environ: Mapping[str, str]

    @property
    def site(self) -> Address | None:
        return site_from_env(self.environ, "JIRA_BASE_URL")

    def fetch(self, link: Address) -> FetchedIssue | None:
        if not (located := _locate(link)):
            return None
        root, key = located
        variable = "JIRA_API_TOKEN (with JIRA_EMAIL on Jira Cloud)"
        credential = Credential(variable, self.site, "JIRA_BASE_URL", self._authorization)
        client = TrackerClient(link, credential, self.environ)
        path = f"{root}/rest/api/2/issue/{key}"
        issue = client.get(path, {"fields": "summary,description", "expand": "renderedFields"})
        comments = [
            TrackerComment((item.get("author") or {}).get("displayName"), from_html(item["renderedBody"]))
            for item in first_pages(_pages(client, f"{path}/comment"))
            if not item.get("visibility") and item.get("jsdPublic", True)
        ]
        body = from_html(issue["renderedFields"].get("description"))
        task = make_task(issue["fields"]["summary"], body, comments)
        return FetchedIssue(task, f"{link.origin}{root}/browse/{key}")

    def _authorization(self) -> str:
        email, token = setting(self.environ, "JIRA_EMAIL"), setting(self.environ, "JIRA_API_TOKEN")
        return token and (f"Basic {basic(email, token)}" if email else f"Bearer {token}")


def _locate(link: Address) -> tuple[str, str] | None:
    """The path under which Jira is served, and the issue's key. None if the link is not to a Jira issue."""
    board, issue = _BOARD.fullmatch(link.path), _ISSUE.fullmatch(link.path)
    selected = parse_qs(link.query).get("selectedIssue", [""])[0]
    if board and re.fullmatch(KEY, selected):
        return board[1], selected.upper()
    return ((board or issue)[1], issue[2].upper()) if issue else None


def _pages(client: TrackerClient, path: str) -> Iterator[list[Any]]:
    start = 0
    while True:
        page = client.get(
            path, {"startAt": start, "maxResults": PAGE_SIZE, "orderBy": "created", "expand": "renderedBody"}
        )
        yield page["comments"]
        start += len(page["comments"])
        if not page["comments"] or start >= page["total"]:
            return
