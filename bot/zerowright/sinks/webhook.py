"""Posts a notification as JSON, signed by the Standard Webhooks scheme if a secret is configured."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import quote

from zerowright.core.notification import Notification
from zerowright.core.text import clip
from zerowright.sinks.chat import headline
from zerowright.sinks.http import SecretUrl

MAX_TEXT = 20_000


@dataclass(frozen=True)
class WebhookSink:
    url: SecretUrl
    signing_key: bytes | None = field(default=None, repr=False)

    def send(self, notification: Notification, key: str) -> None:
        payload = {
            "text": headline(notification),
            "type": notification.type,
            "message": clip(notification.message, MAX_TEXT),
            "summary": clip(notification.summary or "", MAX_TEXT),
            "links": [link.model_dump() for link in notification.links],
        }
        body = json.dumps({name: value for name, value in payload.items() if value})
        # The scheme joins what it signs with dots, so an id may hold none.
        message_id, now = quote(key, safe="/@").replace(".", "%2E"), datetime.now(UTC)
        headers = {"webhook-id": message_id, "webhook-timestamp": str(int(now.timestamp()))}
        if self.signing_key:
            import standardwebhooks  # Imported here, so that commands start quickly.

            signer = standardwebhooks.Webhook(self.signing_key)
            headers["webhook-signature"] = signer.sign(message_id, now, body)
        self.url.post(body, headers)
