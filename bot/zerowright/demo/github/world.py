"""What all objects on one fake share: the App, the clock, the lock and the webhooks."""

import hmac
import json
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING
from uuid import uuid4

import requests

from zerowright.demo.github import auth
from zerowright.demo.github.forms import Refusal
from zerowright.demo.github.installations import FakeInstallation
from zerowright.demo.github.users import GHOST, MAINTAINER, OWNER, STRANGER, TRIAGER, FakeUser, Json, bot_user

if TYPE_CHECKING:
    from zerowright.demo.github.repository import FakeRepository


def stamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass
class FakeDelivery:
    guid: str
    event: str
    payload: Json
    status: int | None = None  # None until a receiver has answered.
    id: int = 0
    redelivery: bool = False
    delivered_at: str | None = None  # None until the attempt is over, whatever came of it.


class World:
    app_id = auth.APP_ID
    installation_id = auth.INSTALLATION_ID
    slug = "zerowright"
    bot = bot_user(slug)

    def __init__(self, root: Path, permissions: Mapping[str, str], events: Sequence[str]) -> None:
        self.root = root.resolve()
        self.permissions = dict(permissions)
        self.events = list(events)
        self.url = ""
        self.private_key = auth.private_key()
        self.webhook_secret = secrets.token_hex(20)
        self.webhook_url: str | None = None
        self.client_id, self.client_secret = f"Iv23{secrets.token_hex(8)}", secrets.token_hex(20)
        self.app_owner = OWNER
        self.manifest: Json = {}  # Empty unless the App was created from one.
        self.visitor = MAINTAINER  # Who is signed in, in every browser.
        self.codes: dict[str, FakeUser] = {}
        self.deliveries: list[FakeDelivery] = []
        self.tokens: list[auth.Token] = []
        self.token_lifetime: float = 3600
        self.repositories: list[FakeRepository] = []
        self.installations = [FakeInstallation(self, self.installation_id, OWNER)]
        self.users = {user.login: user for user in (OWNER, MAINTAINER, TRIAGER, STRANGER, self.bot)}
        self.ids = count(3_000_000_001)  # GitHub's ids have outgrown 32 bits.
        self._skew = timedelta()
        self._lock = RLock()
        self._unsent: list[FakeDelivery] = []
        self._depth = 0
        self._courier = ThreadPoolExecutor(1)

    @property
    def api_url(self) -> str:
        return f"{self.url}/api/v3"

    def now(self) -> datetime:
        return (datetime.now(UTC) + self._skew).replace(microsecond=0)

    def timestamp(self) -> str:
        return stamp(self.now())

    def advance(self, seconds: float) -> None:
        self._skew += timedelta(seconds=seconds)

    def token(self, value: str | None) -> auth.Token:
        for token in self.tokens:
            if token.value == value and token.expires_at > time.time():
                if token.installation:
                    token.installation.refuse_if_suspended()
                    if token.installation.state == "deleted":
                        break
                return token
        raise Refusal(401, "Bad credentials")

    def personal_token(self, user: FakeUser) -> str:
        token = auth.personal_token(user)
        self.users[user.login] = user
        self.tokens.append(token)
        return token.value

    def installation_on(self, account: FakeUser) -> FakeInstallation:
        """The account's installation, made if it has none."""
        if all(each.account != account for each in self.installations):
            self.installations.append(FakeInstallation(self, self.installations[-1].id + 1, account))
        return next(each for each in self.installations if each.account == account)

    def expire_tokens(self) -> None:
        for token in self.tokens:
            token.expires_at = 0

    def find_repository(self, full_name: str) -> "FakeRepository | None":
        """By its present name or an earlier one."""
        return next((repo for repo in self.repositories if full_name.lower() in repo.known_as), None)

    def author(self, user: FakeUser) -> Json:
        return {
            "user": None if user == GHOST else user.json(self.url),
            "author_association": user.association,
        }

    def app_json(self) -> Json:
        return {
            "id": self.app_id,
            "node_id": f"A_{self.app_id}",
            "slug": self.slug,
            "name": self.slug,
            "owner": self.app_owner.json(self.url),
            "description": None,
            "external_url": self.url,
            "html_url": f"{self.url}/apps/{self.slug}",
            "permissions": self.permissions,
            "events": self.events,
        } | dict.fromkeys(("created_at", "updated_at"), self.timestamp())

    @contextmanager
    def acting(self, *, background: bool = False) -> Iterator[None]:
        """Hold the state lock, and post the webhooks that were emitted once it is released.

        The App's own requests post in the background: its receiver may be waiting for the caller.
        """
        with self._lock:
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1
            if self._depth:
                return
            due, self._unsent = self._unsent, []
        for delivery in due:
            if background:
                self._courier.submit(self._post, delivery)
            else:
                self._post(delivery)

    def emit(self, event: str, payload: Json, by: FakeUser, to: FakeInstallation) -> None:
        """Queue a webhook if the App subscribes to it. Call while `acting`."""
        if event in self.events and to.state == "active":
            installation = {"id": to.id, "node_id": f"I_{to.id}"}
            self.send(event, payload | {"sender": by.json(self.url), "installation": installation})

    def send(self, event: str, payload: Json, guid: str | None = None) -> FakeDelivery:
        """Sign and post any payload as it is, subscribed or not."""
        with self.acting():
            again = guid is not None and any(earlier.guid == guid for earlier in self.deliveries)
            delivery = FakeDelivery(guid or str(uuid4()), event, payload, id=next(self.ids), redelivery=again)
            self.deliveries.append(delivery)
            if self.webhook_url is None:
                delivery.delivered_at = self.timestamp()
            else:
                self._unsent.append(delivery)
        return delivery

    def redeliver(self, delivery: FakeDelivery, guid: str | None = None) -> FakeDelivery:
        """Post a delivery again, under its own guid unless another is given."""
        return self.send(delivery.event, delivery.payload, guid or delivery.guid)

    def wait_for_deliveries(self) -> None:
        """Return once the webhooks for the App's own actions so far have been posted."""
        self._courier.submit(lambda: None).result()

    def _post(self, delivery: FakeDelivery) -> None:
        if url := self.webhook_url:
            self._attempt(delivery, url)
        delivery.delivered_at = self.timestamp()

    def _attempt(self, delivery: FakeDelivery, url: str) -> None:
        body = json.dumps(delivery.payload, ensure_ascii=False).encode()
        digest = hmac.new(self.webhook_secret.encode(), body, "sha256").hexdigest()
        headers = {
            "Content-Type": "application/json",
            "X-GitHub-Event": delivery.event,
            "X-GitHub-Delivery": delivery.guid,
            "X-Hub-Signature-256": f"sha256={digest}",
        }
        # Like GitHub, try once and wait ten seconds.
        with requests.Session() as session, suppress(requests.RequestException):
            session.trust_env = False
            delivery.status = session.post(url, body, headers=headers, timeout=10).status_code
