"""Fetches issues from GitLab, hosted or self-managed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote

from zerowright.core.errors import ConfigError
from zerowright.sources.address import Address, setting, site_from_env
from zerowright.sources.base import NUMBER, FetchedIssue, TrackerComment, make_task
from zerowright.sources.client import Credential, TrackerClient, first_pages

_PUBLIC = Address("https", "gitlab.com")


@dataclass(frozen=True)
class GitLabTracker:
    environ: Mapping[str, str]

    @property
    def _site(self) -> Address:
        return site_from_env(self.environ, "GITLAB_HOST") or _PUBLIC

    def issue_link(self, remote: Address, number: int) -> Address | None:
        for site in (self._site, _PUBLIC):
            if site.same_site(remote):
                # If GitLab is served under a path, HTTP remotes include that path and ssh remotes do not.
                root = "" if remote.is_http else site.path
                return site.with_path(f"{root}{remote.path}/-/issues/{number}")
        return None

    def fetch(self, link: Address) -> FetchedIssue | None:
        if not (match := re.fullmatch(f"(/.+)/-/(?:issues|work_items)/({NUMBER})", link.path)):
            return None
        root = self._site.path if self._site.same_site(link) else ""
        project = match[1].removeprefix(f"{root}/").lstrip("/")
        if project.startswith("groups/"):
            raise ConfigError(
                "That work item belongs to a group. Give a project's issue, or the task as text."
            )
        token = setting(self.environ, "GITLAB_TOKEN")
        header = token and f"Bearer {token}"
        credential = Credential("GITLAB_TOKEN", self._site, "GITLAB_HOST", lambda: header)
        client = TrackerClient(link, credential, self.environ)
        path = f"{root}/api/v4/projects/{quote(project, safe='')}/issues/{match[2]}"
        issue = client.get(path)
        # Notes may need a token even where the issue does not.
        pages = client.pages(f"{path}/notes", sort="asc", order_by="created_at")
        comments = [
            TrackerComment((note.get("author") or {}).get("username"), note.get("body"))
            for note in ([] if issue.get("user_notes_count") == 0 else first_pages(pages))
            if not (note.get("system") or note.get("internal") or note.get("confidential"))
        ]
        return FetchedIssue(make_task(issue["title"], issue.get("description"), comments), link.url)
