"""Jira Cloud and Data Center. Both render their rich text, ADF or wiki markup, to HTML on request."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs

from zerowright.sources.address import Address, configured, setting
from zerowright.sources.base import KEY, PAGE_SIZE, FetchedIssue, TrackerComment, bounded, from_html, task
from zerowright.sources.client import Credential, TrackerClient, basic

_ISSUE = re.compile(f"(.*?)/(?:browse|projects/[^/]+/issues)/({KEY})")
_BOARD = re.compile(r"(.*?)/(?:jira/(?:software|core|servicedesk)/.+|secure/RapidBoard\.jspa)")


@dataclass(frozen=True)
class JiraTracker:
    environ: Mapping[str, str]

    @property
    def home(self) -> Address | None:
        return configured(self.environ, "JIRA_BASE_URL")

    def read(self, link: Address) -> FetchedIssue | None:
        if not (located := _locate(link)):
            return None
        root, key = located
        variable = "JIRA_API_TOKEN (with JIRA_EMAIL on Jira Cloud)"
        client = TrackerClient(
            link, Credential(variable, self.home, "JIRA_BASE_URL", self._authorization), self.environ
        )
        path = f"{root}/rest/api/2/issue/{key}"
        issue = client.get(path, {"fields": "summary,description", "expand": "renderedFields"})
        comments = [
            TrackerComment(
                (comment.get("author") or {}).get("displayName"), from_html(comment["renderedBody"])
            )
            for comment in bounded(_pages(client, f"{path}/comment"))
            if not comment.get("visibility") and comment.get("jsdPublic", True)
        ]
        body = from_html(issue["renderedFields"].get("description"))
        return FetchedIssue(
            task(issue["fields"]["summary"], body, comments), f"{link.origin}{root}/browse/{key}"
        )

    def _authorization(self) -> str:
        email, token = setting(self.environ, "JIRA_EMAIL"), setting(self.environ, "JIRA_API_TOKEN")
        return token and (f"Basic {basic(email, token)}" if email else f"Bearer {token}")


def _locate(link: Address) -> tuple[str, str] | None:
    """The installation's path and the issue's key."""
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
