"""The accounts that act on the fake. Each has the same role in every repository."""

from dataclasses import dataclass
from typing import Any, Literal
from zlib import crc32

Json = dict[str, Any]

_LINKS = "avatar events followers following gists organizations received_events repos starred subscriptions"


def links(url: str, names: str) -> Json:
    """The `*_url` fields that GitHub's description requires and no client here follows."""
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}


@dataclass(frozen=True)
class FakeUser:
    login: str
    role: Literal["admin", "maintain", "write", "triage", "read", "none"] = "read"
    type: Literal["User", "Bot", "Organization"] = "User"
    private_member: bool = False

    @property
    def id(self) -> int:
        return crc32(self.login.encode()) >> 4

    @property
    def permission(self) -> str:
        return {"maintain": "write", "triage": "read"}.get(self.role, self.role)

    @property
    def may_push(self) -> bool:
        return self.permission in ("admin", "write")

    @property
    def association(self) -> str:
        if self.private_member:
            return "CONTRIBUTOR"
        return "NONE" if self.role in ("read", "none") else "COLLABORATOR"

    def json(self, site_url: str) -> Json:
        url = f"{site_url}/api/v3/users/{self.login}"
        return links(url, _LINKS) | {
            "login": self.login,
            "id": self.id,
            "node_id": f"U_{self.id}",
            "type": self.type,
            "url": url,
            "html_url": f"{site_url}/{self.login}",
            "gravatar_id": "",
            "site_admin": False,
        }


def team_json(site_url: str, slug: str) -> Json:
    url, number = f"{site_url}/api/v3/teams/{slug}", crc32(slug.encode())
    return {
        **links(url, "html members repositories"),
        **dict.fromkeys(("name", "slug"), slug),
        **dict.fromkeys(("description", "parent")),
        "id": number,
        "node_id": f"T_{number}",
        "url": url,
        "permission": "push",
        "type": "organization",
    }


def bot_user(slug: str) -> FakeUser:
    return FakeUser(f"{slug}[bot]", "none", "Bot")


OWNER = FakeUser("example", "none", "Organization")
MAINTAINER = FakeUser("maintainer", "write")
TRIAGER = FakeUser("triager", "triage")
STRANGER = FakeUser("stranger")
GHOST = FakeUser("ghost", "none")  # A deleted account: what it wrote has a null author.
