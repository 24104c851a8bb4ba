"""The fake GitHub's accounts. Each has the same role in every repository."""

from dataclasses import dataclass
from typing import Literal
from zlib import crc32

from zerowright.demo.json_values import Json, url_fields

_URLS = "avatar events followers following gists organizations received_events repos starred subscriptions"


@dataclass(frozen=True)
class FakeUser:
    login: str
    role: Literal["admin", "maintain", "write", "triage", "read", "none"] = "read"
    type: Literal["User", "Bot", "Organization"] = "User"
    private_member: bool = False  # Webhooks then show the user as a mere contributor.

    @property
    def id(self) -> int:
        return crc32(self.login.encode()) >> 4

    @property
    def permission(self) -> str:
        """The role as the permission API reports it, which knows no `maintain` or `triage`."""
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
        return url_fields(url, _URLS) | {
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
        **url_fields(url, "html members repositories"),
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
