"""Decides whether text refers to an issue, as a URL, `#7` or `SHOP-7` does, and fetches that issue."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from zerowright.core.errors import ConfigError, ZerowrightError
from zerowright.sources import github
from zerowright.sources.address import Address, parse, parse_remote
from zerowright.sources.azure import AzureTracker
from zerowright.sources.base import KEY, NUMBER, FetchedIssue, Forge, Tracker
from zerowright.sources.gitlab import GitLabTracker
from zerowright.sources.jira import JiraTracker
from zerowright.sources.linear import LinearTracker

_MAX_REFERENCE_LENGTH = 2_000
_GetToken = Callable[[], str | None]


def fetch_issue(
    text: str, remote: str | None, environ: Mapping[str, str], github_token: _GetToken
) -> FetchedIssue | None:
    """Fetches the issue that the whole of `text` refers to. None means that `text` is itself the task."""
    reference = text.strip().removeprefix("\ufeff")
    if len(reference) > _MAX_REFERENCE_LENGTH or len(reference.split()) != 1:
        return None
    try:
        found = _Trackers(parse_remote(remote), environ, github_token).find(reference)
    except (AttributeError, KeyError, TypeError) as error:
        raise ZerowrightError(
            "The tracker's answer is not an issue as its API describes one. Check the URL, or give the text."
        ) from error
    return found and replace(found, task=found.task.model_copy(update={"url": found.url}))


def github_repository(remote: str | None, api_url: str) -> str | None:
    """`owner/name`, when the remote is on the GitHub that `api_url` belongs to."""
    api = parse(api_url)
    return github.repository(parse_remote(remote), api) if api else None


class _Trackers:
    def __init__(self, remote: Address | None, environ: Mapping[str, str], github_token: _GetToken) -> None:
        self.remote = remote
        self.github = github.GitHubTracker(environ, github_token, remote)
        self.jira, self.linear = JiraTracker(environ), LinearTracker(environ)
        self.forges: list[Forge] = [AzureTracker(environ), self.github, GitLabTracker(environ)]

    def find(self, reference: str) -> FetchedIssue | None:
        if match := re.fullmatch(f"#?({NUMBER})", reference):
            return self._by_number(int(match[1]))
        if match := re.fullmatch(f"({github.REPOSITORY})#({NUMBER})", reference):
            return self.github.fetch(self.github.site.with_path(f"/{match[1]}/issues/{match[2]}"))
        if re.fullmatch(KEY, reference):
            return self._by_key(reference)
        link = parse(reference)
        if not link or not link.is_http:
            return None
        trackers: list[Tracker] = [*self.forges, self.linear, self.jira]
        return next((found for tracker in trackers if (found := tracker.fetch(link))), None)

    def _by_number(self, number: int) -> FetchedIssue:
        if not self.remote:
            raise ConfigError(f"No git remote says where issue {number} is. Give the issue's URL.")
        for forge in self.forges:
            if (link := forge.issue_link(self.remote, number)) and (found := forge.fetch(link)):
                return found
        raise ConfigError(
            f"The git remote is on {self.remote.host}, which is no known tracker. Give the issue's URL, "
            "or set ZERO_GITHUB_API_URL, GITLAB_HOST or AZURE_DEVOPS_URL."
        )

    def _by_key(self, key: str) -> FetchedIssue | None:
        jira = self.jira.site
        if jira and self.linear.api_key:
            raise ConfigError(f"{key} could be in Jira or in Linear, as both are configured. Give its URL.")
        if jira:
            return self.jira.fetch(jira.with_path(f"{jira.path}/browse/{key}"))
        return self.linear.fetch_by_key(key) if self.linear.api_key else None
