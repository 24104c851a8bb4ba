"""What all objects of one fake GitHub share: the clock, the lock, the accounts, the App and its webhooks."""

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
from uuid import uuid4

import requests

from zerowright.demo.github import auth
from zerowright.demo.github.auth import FakeInstallation, FakeToken
from zerowright.demo.github.forms import ErrorReply
from zerowright.demo.github.users import GHOST, MAINTAINER, OWNER, STRANGER, TRIAGER, FakeUser, bot_user
from zerowright.demo.json_values import Json, url_fields


def format_time(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass
class FakeDelivery:
    """One attempt to post a webhook."""

    guid: str
    event: str
    payload: Json
    status: int | None = None  # None until a receiver has answered.
    id: int = 0
    redelivery: bool = False
    delivered_at: str | None = None  # None until the attempt has succeeded or failed.


class FakeSite:
    """The part of the fake GitHub that knows no repository, so that repositories can import it."""

    app_id = auth.APP_ID
    installation_id = 77  # The App's installation on `OWNER`.

    def __init__(self, root: Path, permissions: Mapping[str, str], events: Sequence[str]) -> None:
        self.root = root.resolve()
        self.permissions = dict(permissions)
        self.events = list(events)
        self.url = ""
        self.slug = "zerowright"
        self.taken_slugs: set[str] = set()  # Those of other Apps.
        self.private_key = auth.private_key()
        self.webhook_secret = secrets.token_hex(20)
        self.webhook_url: str | None = None
        self.client_id, self.client_secret = f"Iv23{secrets.token_hex(8)}", secrets.token_hex(20)
        self.app_owner = OWNER
        self.manifest: Json = {}  # Empty unless the App was created from one.
        self.browser_user = MAINTAINER  # Who is signed in, in every browser.
        self.asks_to_authorize = False  # If not, whoever signs in is taken to agree.
        self.sso_organizations: set[FakeUser] = set()  # Those that enforce SAML single sign-on.
        self.sso_sessions: set[FakeUser] = set()  # The people who have passed it.
        # Who has authorised the App, and whether they had passed single sign-on by then.
        self.authorizations: dict[FakeUser, bool] = {}
        self.one_time_codes: dict[str, FakeUser] = {}  # For OAuth, and for creating the App.
        self.deliveries: list[FakeDelivery] = []
        self.tokens: list[FakeToken] = []
        self.new_token_refusals: list[int] = []  # The statuses that a new token gets until it is replicated.
        self.installations = [FakeInstallation(self.installation_id, OWNER)]
        self.users = {user.login: user for user in (OWNER, MAINTAINER, TRIAGER, STRANGER, self.bot)}
        self.ids = count(3_000_000_001)  # GitHub's ids have outgrown 32 bits.
        self._clock_offset = timedelta()
        self._lock = RLock()
        self._lock_depth = 0
        self._unsent: list[FakeDelivery] = []
        self._sender = ThreadPoolExecutor(1)

    @property
    def api_url(self) -> str:
        return f"{self.url}/api/v3"

    @property
    def bot(self) -> FakeUser:
        return bot_user(self.slug)

    def now(self) -> datetime:
        return (datetime.now(UTC) + self._clock_offset).replace(microsecond=0)

    def timestamp(self) -> str:
        return format_time(self.now())

    def advance_clock(self, seconds: float) -> None:
        self._clock_offset += timedelta(seconds=seconds)

    def authenticate(self, value: str | None, service: str = "api") -> FakeToken:
        """Returns the token with this value. Refuses one that is unknown, expired or suspended."""
        token = next((each for each in self.tokens if each.value == value), None)
        installation = token.installation if token else None
        if not token or token.expires_at <= time.time() or (installation and installation.state == "deleted"):
            raise ErrorReply(401, "Bad credentials")
        if refusals := token.refusals.get(service):
            raise ErrorReply(refusals.pop(0), "The token has not reached this server yet")
        if installation:
            installation.refuse_if_suspended()
        return token

    def require_sso(self, token: FakeToken, owner: FakeUser) -> None:
        """Refuses a person who authorised the App before they passed the owner's single sign-on."""
        is_allowed = token.installation or self.authorizations.get(token.user)
        if owner in self.sso_organizations and not is_allowed:
            refusal = ErrorReply(403, "Resource protected by organization SAML enforcement.")
            refusal.headers["X-GitHub-SSO"] = f"required; url={self.url}/orgs/{owner.login}/sso"
            raise refusal

    def personal_token(self, user: FakeUser, **permissions: str) -> str:
        """Issues a token with its user's role in every repository. With `permissions`, it is fine-grained."""
        token = auth.fine_grained_token(user, permissions) if permissions else auth.personal_token(user)
        self.users[user.login] = user
        self.tokens.append(token)
        return token.value

    def expire_tokens(self) -> None:
        for token in self.tokens:
            token.expires_at = 0

    def installation_on(self, account: FakeUser) -> FakeInstallation:
        """Returns the App's installation on the account, and creates it if there is none."""
        if all(each.account != account for each in self.installations):
            self.installations.append(FakeInstallation(self.installations[-1].id + 1, account))
        return next(each for each in self.installations if each.account == account)

    def author_json(self, user: FakeUser) -> Json:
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

    def granted(self, installation: FakeInstallation) -> dict[str, str]:
        """The installation's permissions. `members` is an organization's, so a person cannot grant it."""
        accepted = installation.permissions or self.permissions
        is_person = installation.account.type == "User"
        return {name: level for name, level in accepted.items() if not (is_person and name == "members")}

    def installation_json(self, installation: FakeInstallation) -> Json:
        account, suspended = installation.account, installation.state == "suspended"
        url = f"{self.api_url}/app/installations/{installation.id}"
        return {
            **url_fields(url, "access_tokens html repositories"),
            **dict.fromkeys(("created_at", "updated_at"), self.timestamp()),
            "id": installation.id,
            "account": account.json(self.url),
            "target_id": account.id,
            "target_type": account.type,
            "app_id": self.app_id,
            "app_slug": self.slug,
            "permissions": self.granted(installation),
            "events": installation.events or self.events,
            "repository_selection": "selected",
            "single_file_name": None,
            "suspended_by": MAINTAINER.json(self.url) if suspended else None,
            "suspended_at": self.timestamp() if suspended else None,
        }

    @contextmanager
    def locked(self, *, background: bool = False) -> Iterator[None]:
        """Holds the lock on all state. Webhooks queued meanwhile are posted once it is released.

        The App's own requests post them in the `background`: its receiver may be waiting for the caller.
        """
        with self._lock:
            self._lock_depth += 1
            try:
                yield
            finally:
                self._lock_depth -= 1
            if self._lock_depth:
                return
            due, self._unsent = self._unsent, []
        for delivery in due:
            if background:
                self._sender.submit(self._post, delivery)
            else:
                self._post(delivery)

    def send(self, event: str, payload: Json, guid: str | None = None) -> FakeDelivery:
        """Signs and posts a webhook with exactly this payload, whether or not the App subscribes to it."""
        with self.locked():
            again = guid is not None and any(earlier.guid == guid for earlier in self.deliveries)
            delivery = FakeDelivery(guid or str(uuid4()), event, payload, id=next(self.ids), redelivery=again)
            self.deliveries.append(delivery)
            if self.webhook_url is None:
                delivery.delivered_at = self.timestamp()
            else:
                self._unsent.append(delivery)
        return delivery

    def redeliver(self, delivery: FakeDelivery, guid: str | None = None) -> FakeDelivery:
        """Posts a webhook again, under its own guid unless another is given."""
        return self.send(delivery.event, delivery.payload, guid or delivery.guid)

    def wait_for_deliveries(self) -> None:
        """Waits until the webhooks for the App's own actions so far have been posted."""
        self._sender.submit(lambda: None).result()

    def _post(self, delivery: FakeDelivery) -> None:
        body = json.dumps(delivery.payload, ensure_ascii=False).encode(errors="backslashreplace")
        digest = hmac.new(self.webhook_secret.encode(), body, "sha256").hexdigest()
        headers = {
            "Content-Type": "application/json",
            "X-GitHub-Event": delivery.event,
            "X-GitHub-Delivery": delivery.guid,
            "X-Hub-Signature-256": f"sha256={digest}",
        }
        if url := self.webhook_url:
            # Like GitHub, try once and wait ten seconds.
            with requests.Session() as session, suppress(requests.RequestException):
                session.trust_env = False
                delivery.status = session.post(url, body, headers=headers, timeout=10).status_code
        delivery.delivered_at = self.timestamp()
