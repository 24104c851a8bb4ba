"""GitHub and GitHub Enterprise."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from zerowright.core.errors import ConfigError
from zerowright.github.api import API_VERSION
from zerowright.sources.address import Address, configured
from zerowright.sources.base import NUMBER, FetchedIssue, TrackerComment, bounded, task
from zerowright.sources.client import Credential, TrackerClient

REPOSITORY = r"[A-Za-z0-9_-]+/(?!\.\.?(?![\w.-]))[A-Za-z0-9_.-]+"
_PUBLIC_API = Address("https", "api.github.com")
_ALIASES = {"www.github.com": "github.com", "ssh.github.com": "github.com"}


def repository(remote: Address | None, api: Address) -> str | None:
    if remote and _serves(api, remote) and re.fullmatch(f"/{REPOSITORY}", remote.path):
        return remote.path[1:]
    return None


@dataclass(frozen=True)
class GitHubTracker:
    environ: Mapping[str, str]
    token: Callable[[], str | None]
    remote: Address | None

    @property
    def site(self) -> Address:
        return _site(self._home)

    @property
    def _home(self) -> Address:
        return configured(self.environ, "ZERO_GITHUB_API_URL") or _PUBLIC_API

    def link(self, remote: Address, number: int) -> Address | None:
        api = self._api_of(remote)
        return api and _site(api).at(f"{remote.path}/issues/{number}")

    def read(self, link: Address) -> FetchedIssue | None:
        match = re.fullmatch(f"/({REPOSITORY})/issues/({NUMBER})", link.path)
        if not match or not (api := self._api_of(link)):
            return None
        name, number = match[1], int(match[2])
        credential = Credential("GH_TOKEN", self._home, "ZERO_GITHUB_API_URL", self._authorization)
        client = TrackerClient(api, credential, self.environ, {"X-GitHub-Api-Version": API_VERSION})
        path = f"{api.path}/repos/{name}/issues/{number}"
        issue = client.get(path)
        if issue.get("pull_request"):
            raise ConfigError(f"{name}#{number} is a pull request. Give an issue, or the task as text.")
        comments = [
            TrackerComment((comment.get("user") or {}).get("login"), comment.get("body"))
            for comment in bounded(client.pages(f"{path}/comments"))
        ]
        ours = repository(self.remote, self._home) if api == self._home else None
        return FetchedIssue(
            task(issue["title"], issue.get("body"), comments),
            _site(api).at(link.path).url,
            (ours, number) if ours and ours.lower() == name.lower() else None,
        )

    def _api_of(self, address: Address) -> Address | None:
        return next((api for api in (self._home, _PUBLIC_API) if _serves(api, address)), None)

    def _authorization(self) -> str | None:
        token = self.token()
        return token and f"Bearer {token.strip()}"


def _site(api: Address) -> Address:
    """The API is at HOST/api/v3 on a server, and at api.HOST in the cloud."""
    return api.at("") if api.path else replace(api, host=api.host.removeprefix("api."))


def _serves(api: Address, address: Address) -> bool:
    return _site(api).serves(replace(address, host=_ALIASES.get(address.host, address.host)))
