"""A Slack incoming webhook."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from zerowright.core.notification import Notification, NotificationType
from zerowright.core.text import one_line
from zerowright.sinks.chat import address, headline, inert
from zerowright.sinks.http import SecretUrl

_OUTCOMES: dict[NotificationType, str] = {
    "completion": "🏁 Finished",
    "awaiting_input": "✋ Needs input",
    "verify_failed": "⚠️ Verification failed",
    "error": "❌ Error",
    "merged": "🎉 Merged",
}
_MAX_HEADER = 150
_MAX_SECTION = 3_000
_MAX_ITEMS = 10


@dataclass(frozen=True)
class SlackSink:
    endpoint: SecretUrl

    def send(self, notification: Notification, key: str) -> None:
        message = inert(notification.message, _MAX_SECTION)
        summary = inert(notification.summary or "", _MAX_SECTION)
        links = [
            {"label": inert(one_line(link.label), 100), "url": url}
            for link in notification.links[:_MAX_ITEMS]
            if (url := address(link))
        ]
        payload = {
            "text": headline(notification),
            "type": notification.type,
            "message": message,
            "summary": summary,
            "links": links,
            "blocks": list(_blocks(notification, message, summary, links)),
        }
        self.endpoint.post(json.dumps({name: value for name, value in payload.items() if value}))


def _blocks(
    notification: Notification, message: str, summary: str, links: list[dict[str, str]]
) -> Iterator[dict[str, object]]:
    title = one_line(f"{_OUTCOMES[notification.type]} · {notification.subject}")
    yield {"type": "header", "text": _plain(inert(title, _MAX_HEADER))}
    if message:
        yield {"type": "section", "text": _marked(message)}
    if summary:
        yield {"type": "section", "text": _plain(summary)}
    if facts := list(notification.facts.items())[:_MAX_ITEMS]:
        fields = [_marked(f"*{inert(name, 50)}*\n{inert(value, 200)}") for name, value in facts]
        yield {"type": "section", "fields": fields}
    if links:
        yield {"type": "context", "elements": [_marked(f"<{each['url']}|{each['label']}>") for each in links]}


def _plain(text: str) -> dict[str, object]:
    return {"type": "plain_text", "text": text, "emoji": False}


def _marked(text: str) -> dict[str, object]:
    return {"type": "mrkdwn", "text": text, "verbatim": True}
