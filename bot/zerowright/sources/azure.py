"""Work items of Azure DevOps Services and Server."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from zerowright.sources.address import Address, configured, setting
from zerowright.sources.base import NUMBER, PAGE_SIZE, FetchedIssue, TrackerComment, bounded, from_html, task
from zerowright.sources.client import Credential, TrackerClient, basic

_PUBLIC = Address("https", "dev.azure.com")
# A bug keeps its text in the steps, and has no description.
_SECTIONS = {
    "System.Description": "",
    "Microsoft.VSTS.TCM.ReproSteps": "## Steps to reproduce\n\n",
    "Microsoft.VSTS.Common.AcceptanceCriteria": "## Acceptance criteria\n\n",
}


@dataclass(frozen=True)
class AzureTracker:
    environ: Mapping[str, str]

    @property
    def _home(self) -> Address:
        return _modern(configured(self.environ, "AZURE_DEVOPS_URL") or _PUBLIC)

    def link(self, remote: Address, number: int) -> Address | None:
        remote = _modern(remote)
        project, marker, _ = remote.path.partition("/_git/")
        if not marker:
            return None
        site = self._home if self._home.serves(remote) else remote
        return site.at(f"{project}/_workitems/edit/{number}") if site.on_the_web else None

    def read(self, link: Address) -> FetchedIssue | None:
        link = _modern(link)
        if not (match := re.fullmatch(f"(.*)/_workitems/edit/({NUMBER})", link.path)):
            return None
        token = setting(self.environ, "AZURE_DEVOPS_EXT_PAT")
        credential = Credential(
            "AZURE_DEVOPS_EXT_PAT",
            self._home,
            "AZURE_DEVOPS_URL",
            lambda: token and f"Basic {basic('', token)}",
        )
        client = TrackerClient(link, credential, self.environ)
        item = client.get(f"{match[1]}/_apis/wit/workitems/{match[2]}", {"api-version": "7.1"})
        fields, formats = item["fields"], item.get("multilineFieldsFormat") or {}
        body = "\n\n".join(
            heading + text
            for name, heading in _SECTIONS.items()
            if (text := _markdown(fields.get(name), formats.get(name)))
        )
        # Comments are asked of the item's project, which its own path names and a link may not.
        comments = [
            TrackerComment(
                (note.get("createdBy") or {}).get("displayName"), _markdown(note["text"], note.get("format"))
            )
            for note in bounded(_pages(client, f"{urlsplit(item['url']).path}/comments"))
        ]
        return FetchedIssue(task(fields["System.Title"], body, comments), link.url)


def _modern(address: Address) -> Address:
    """The cloud's older and ssh addresses, as dev.azure.com spells them."""
    ssh = re.fullmatch("/v3(/[^/]+/[^/]+)/([^/]+)", address.path)
    if ssh and address.host in ("ssh.dev.azure.com", "vs-ssh.visualstudio.com"):
        return _PUBLIC.at(f"{ssh[1]}/_git/{ssh[2]}")
    if old := re.fullmatch(r"([^.]+)\.visualstudio\.com", address.host):
        return _PUBLIC.at(f"/{old[1]}{address.path.removeprefix('/DefaultCollection')}")
    return address


def _markdown(text: str | None, written_in: str | None) -> str | None:
    return text if (written_in or "").lower() == "markdown" else from_html(text)


def _pages(client: TrackerClient, path: str) -> Iterator[list[Any]]:
    query: dict[str, str | int] = {"api-version": "7.1-preview.4", "$top": PAGE_SIZE, "order": "asc"}
    while True:
        page = client.get(path, query)
        yield page["comments"]
        if not page.get("continuationToken"):
            return
        query["continuationToken"] = page["continuationToken"]
