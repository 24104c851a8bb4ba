"""A Slack incoming webhook."""

import re
from dataclasses import dataclass

import requests

from zerowright.core.errors import RetryLater, ZerowrightError
from zerowright.core.notification import Notification
from zerowright.core.text import clip


@dataclass(frozen=True)
class Slack:
    url: str

    def send(self, notification: Notification, key: str) -> None:
        links = " · ".join(f"<{link.url}|{_escape(link.label)}>" for link in notification.links)
        text = _escape(clip(f"{notification.subject}: {notification.message}", 500))
        blocks = [
            {"type": "section", "text": {"type": "mrkdwn", "text": f"{text}\n{links}", "verbatim": True}},
        ]
        fields = notification.model_dump(include={"type", "links"})
        payload = {"text": text, "message": text, **fields, "blocks": blocks}
        try:
            reply = requests.post(self.url, json=payload, timeout=10, allow_redirects=False)
        except requests.RequestException as error:
            raise RetryLater(f"Slack did not answer: {error}") from None
        if reply.status_code == 429 or reply.status_code >= 500:
            raise RetryLater(f"Slack answered {reply.status_code}.")
        if reply.status_code >= 300:
            raise ZerowrightError(f"Slack answered {reply.status_code}. Check ZERO_SLACK_WEBHOOK_URL.")


def _escape(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"@(?=\w)", "@\u2060", text)
