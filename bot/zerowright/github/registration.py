"""What GitHub has on record about the App, its installations and its webhook, and where to change them."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from http import HTTPStatus
from urllib.parse import urljoin

from pydantic import AliasChoices, Field

from zerowright.core.errors import ZerowrightError
from zerowright.core.records import Record
from zerowright.core.text import quoted_names
from zerowright.github.api import Api

DELIVERIES = "/app/hook/deliveries"
TEAM_REVIEWS = ("members: read",)
MERGE_QUEUES = ("merge_queues: read", "merge_group")
WORKFLOWS = ("workflows: write",)

_LEVELS = ("read", "write", "admin")


class OwnerRecord(Record):
    login: str = Field("", validation_alias=AliasChoices("login", "slug"))
    """An enterprise has only a slug."""
    type: str = ""


class AccessRecord(Record):
    permissions: dict[str, str]
    events: list[str]

    def lacks(self, needs: Sequence[str]) -> list[str]:
        """The `needs` that it does not meet. Each is an event, or a permission such as `checks: write`."""
        return [need for need in needs if not self._has(need)]

    def _has(self, need: str) -> bool:
        name, _, level = need.partition(": ")
        return self.permissions.get(name) in _LEVELS[_LEVELS.index(level) :] if level else name in self.events


class AppRecord(AccessRecord):
    slug: str
    owner: OwnerRecord
    html_url: str

    @property
    def settings_url(self) -> str:
        kinds = {"User": "", "Organization": f"/organizations/{self.owner.login}"}
        owner = kinds.get(self.owner.type, f"/enterprises/{self.owner.login}")
        return urljoin(self.html_url, f"{owner}/settings/apps/{self.slug}")


class InstallationRecord(AccessRecord):
    id: int
    account: OwnerRecord | None
    html_url: str
    suspended_at: str | None = None

    @property
    def login(self) -> str:
        return self.account.login if self.account else str(self.id)

    def lacks(self, needs: Sequence[str]) -> list[str]:
        # A person's account has no teams, so it cannot grant access to them.
        is_person = self.account is not None and self.account.type == "User"
        return [need for need in super().lacks(needs) if not (is_person and need in TEAM_REVIEWS)]


class DeliveryAttempt(Record):
    """One of GitHub's attempts to deliver a webhook."""

    id: int
    guid: str
    event: str
    action: str | None = None
    repository_id: int | None = None
    status: str
    status_code: int
    delivered_at: datetime

    @property
    def was_accepted(self) -> bool:
        """Whether the answer was ours. A wrong host may well answer 200."""
        return self.status_code == HTTPStatus.ACCEPTED


def app_record(api: Api) -> AppRecord:
    return AppRecord.model_validate(api.get("/app"))


def installations(api: Api) -> list[InstallationRecord]:
    return [InstallationRecord.model_validate(each) for each in api.pages("/app/installations")]


def last_attempt(api: Api) -> DeliveryAttempt | None:
    return next(map(DeliveryAttempt.model_validate, api.get(DELIVERIES, per_page=1)), None)


def move_webhook(api: Api, url: str) -> None:
    """Has the App's webhooks sent to `url`. If the last one failed, it is sent again as a test."""
    api.send("PATCH", "/app/hook/config", url=url)
    with suppress(ZerowrightError):
        if (attempt := last_attempt(api)) and not attempt.was_accepted:
            api.send("POST", f"{DELIVERIES}/{attempt.id}/attempts")


def how_to_grant(app: AppRecord, installation: InstallationRecord, needs: Sequence[str]) -> str:
    """Says what of `needs` the installation lacks, and on which page to grant it. Empty if it has all."""
    if not (missing := installation.lacks(needs)):
        return ""
    accept = f"An owner of `{installation.login}` must accept that at {installation.html_url}."
    if app.lacks(missing):
        return f"The App lacks {quoted_names(missing)}. Add that at {app.settings_url}/permissions. {accept}"
    return f"The App has asked for {quoted_names(missing)}. {accept}"
