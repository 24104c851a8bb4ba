"""Where the App is installed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from zerowright.demo.github.forms import Refusal
from zerowright.demo.github.users import MAINTAINER, FakeUser, Json, links

if TYPE_CHECKING:
    from zerowright.demo.github.repository import FakeRepository
    from zerowright.demo.github.world import World

InstallationState = Literal["active", "suspended", "deleted"]


@dataclass(eq=False)
class FakeInstallation:
    world: "World"
    id: int
    account: FakeUser
    state: InstallationState = "active"
    permissions: dict[str, str] | None = None  # What it has accepted, while the App asks for more.
    events: list[str] | None = None

    @property
    def repositories(self) -> list["FakeRepository"]:
        return [repo for repo in self.world.repositories if repo.installation is self]

    def refuse_if_suspended(self) -> None:
        if self.state == "suspended":
            raise Refusal(403, "This installation has been suspended")

    def become(self, state: InstallationState, action: str) -> None:
        with self.world.acting():
            self.state = state
            repositories = [_brief(repo) for repo in self.repositories]
            self._announce("installation", {"action": action, "repositories": repositories})

    def select(self, repo: "FakeRepository", action: Literal["added", "removed"]) -> None:
        with self.world.acting():
            repo.installation = self if action == "added" else None
            lists: Json = {"repositories_added": [], "repositories_removed": []} | {
                f"repositories_{action}": [_brief(repo)]
            }
            payload = {"action": action, "repository_selection": "selected", "requester": None, **lists}
            self._announce("installation_repositories", payload)

    def _announce(self, event: str, payload: Json) -> None:
        """These webhooks need no subscription."""
        sender = MAINTAINER.json(self.world.url)
        self.world.send(event, payload | {"installation": self.json(), "sender": sender})

    def json(self) -> Json:
        world, suspended = self.world, self.state == "suspended"
        return {
            **links(f"{world.api_url}/app/installations/{self.id}", "access_tokens html repositories"),
            **dict.fromkeys(("created_at", "updated_at"), world.timestamp()),
            "id": self.id,
            "account": self.account.json(world.url),
            "target_id": self.account.id,
            "target_type": self.account.type,
            "app_id": world.app_id,
            "app_slug": world.slug,
            "permissions": self.permissions or world.permissions,
            "events": self.events or world.events,
            "repository_selection": "selected",
            "single_file_name": None,
            "suspended_by": MAINTAINER.json(world.url) if suspended else None,
            "suspended_at": world.timestamp() if suspended else None,
        }


def _brief(repo: "FakeRepository") -> Json:
    whole = repo.json()
    return {key: whole[key] for key in ("id", "node_id", "name", "full_name", "private")}
