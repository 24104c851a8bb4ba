"""Makes text inert in Slack, and in Mattermost and Discord, which take Slack's payload."""

import re
from html import escape
from urllib.parse import quote

from zerowright.core.notification import Link, Notification
from zerowright.core.redaction.invisible import without_invisible
from zerowright.core.text import clip, one_line

MAX_ADDRESS = 500

# Mattermost and Discord ping on a bare @name, and read ](…) and ]: as a link or an image.
_ACTIVE = re.compile(r"@|\](?=[(:])")
_HALF_AN_ENTITY = re.compile(r"&[a-z]*…$")


def inert(words: str, limit: int) -> str:
    """At most `limit` UTF-16 units after escaping, which is the strictest way to count."""
    words = _ACTIVE.sub("\\g<0>\u2060", escape(without_invisible(words).strip(), quote=False))
    units = words.encode("utf-16-le", "replace")
    if len(units) <= 2 * limit:
        return words
    return _HALF_AN_ENTITY.sub("…", units[: 2 * (limit - 1)].decode("utf-16-le", "ignore") + "…")


def address(link: Link) -> str:
    """Empty for one that is too long, because half an address leads nowhere."""
    url = escape(quote(link.url, safe=":/?#&=%+,;"))
    return url if len(url) <= MAX_ADDRESS and url.startswith(("https://", "http://")) else ""


def headline(notification: Notification) -> str:
    """All that a client without blocks shows. It stays under Discord's 2,000 characters."""
    words = inert(one_line(f"{clip(notification.subject, 200)}: {notification.message}"), 1_400)
    return " ".join([words, *map(address, notification.links[:1])]).strip()
