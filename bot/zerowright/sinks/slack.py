"""Posts a notification to a Slack incoming webhook."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from zerowright.core.notification import Notification, NotificationType
from zerowright.core.text import one_line
from zerowright.sinks.chat import escape_text, headline, link_url
from zerowright.sinks.http import SecretUrl

_TITLES: dict[NotificationType, str] = {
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
    url: SecretUrl

    def send(self, notification: Notification, key: str) -> None:
        message = escape_text(notification.message, _MAX_SECTION)
        summary = escape_text(notification.summary or "", _MAX_SECTION)
        links = [
            {"label": escape_text(one_line(link.label), 100), "url": url}
            for link in notification.links[:_MAX_ITEMS]
            if (url := link_url(link))
        ]
        payload = {
            "text": headline(notification),
            "type": notification.type,
            "message": message,
            "summary": summary,
            "links": links,
            "blocks": list(_blocks(notification, message, summary, links)),
        }
        self.url.post(json.dumps({name: value for name, value in payload.items() if value}))


def _blocks(
    notification: Notification, message: str, summary: str, links: list[dict[str, str]]
) -> Iterator[dict[str, object]]:
    title = one_line(f"{_TITLES[notification.type]} · {notification.subject}")
    yield {"type": "header", "text": _plain_text(escape_text(title, _MAX_HEADER))}
    if message:
        yield {"type": "section", "text": _mrkdwn(message)}
    if summary:
        yield {"type": "section", "text": _plain_text(summary)}
    if facts := list(notification.facts.items())[:_MAX_ITEMS]:
        fields = [_mrkdwn(f"*{escape_text(name, 50)}*\n{escape_text(value, 200)}") for name, value in facts]
        yield {"type": "section", "fields": fields}
    if links:
        yield {"type": "context", "elements": [_mrkdwn(f"<{each['url']}|{each['label']}>") for each in links]}


def _plain_text(text: str) -> dict[str, object]:
    return {"type": "plain_text", "text": text, "emoji": False}


def _mrkdwn(text: str) -> dict[str, object]:
    return {"type": "mrkdwn", "text": text, "verbatim": True}
