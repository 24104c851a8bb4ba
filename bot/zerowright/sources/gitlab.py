"""GitLab, hosted or self-managed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote

from zerowright.core.errors import ConfigError
from zerowright.sources.address import Address, configured, setting
from zerowright.sources.base import NUMBER, FetchedIssue, TrackerComment, bounded, task
from zerowright.sources.client import Credential, TrackerClient

_PUBLIC = Address("https", "gitlab.com")


@dataclass(frozen=True)
class GitLabTracker:
    environ: Mapping[str, str]

    @property
    def _home(self) -> Address:
        return configured(self.environ, "GITLAB_HOST") or _PUBLIC

    def link(self, remote: Address, number: int) -> Address | None:
        for site in (self._home, _PUBLIC):
            if site.serves(remote):
                # An installation's own path is in its web remotes, but not in its ssh ones.
                root = "" if remote.on_the_web else site.path
                return site.at(f"{root}{remote.path}/-/issues/{number}")
        return None

    def read(self, link: Address) -> FetchedIssue | None:
        if not (match := re.fullmatch(f"(/.+)/-/(?:issues|work_items)/({NUMBER})", link.path)):
            return None
        root = self._home.path if self._home.serves(link) else ""
        project = match[1].removeprefix(f"{root}/").lstrip("/")
        if project.startswith("groups/"):
            raise ConfigError(
                "That work item belongs to a group. Give a project's issue, or the task as text."
            )
        token = setting(self.environ, "GITLAB_TOKEN")
        credential = Credential(
            "GITLAB_TOKEN", self._home, "GITLAB_HOST", lambda: token and f"Bearer {token}"
        )
        client = TrackerClient(link, credential, self.environ)
        path = f"{root}/api/v4/projects/{quote(project, safe='')}/issues/{match[2]}"
        issue = client.get(path)
        # Notes may need a token even where the issue does not.
        pages = client.pages(f"{path}/notes", sort="asc", order_by="created_at")
        comments = [
            TrackerComment((note.get("author") or {}).get("username"), note.get("body"))
            for note in ([] if issue.get("user_notes_count") == 0 else bounded(pages))
            if not (note.get("system") or note.get("internal") or note.get("confidential"))
        ]
        return FetchedIssue(task(issue["title"], issue.get("description"), comments), link.url)
