"""A fake for one Slack incoming webhook."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, Self

from werkzeug import Request, Response

from zerowright.demo.server import proxy_page, serving

_PATH = "/services/fake"


class FakeSlack:
    """Served on loopback for the length of a `with` block. It enforces Slack's limits on a message."""

    def __init__(self) -> None:
        self.url = ""
        self.messages: list[dict[str, Any]] = []  # The accepted ones.
        self.answers_html = False  # While set, a proxy answers in Slack's place.
        self._faults: list[Response] = []
        self._running = ExitStack()

    def __enter__(self) -> Self:
        self.url = self._running.enter_context(serving(Request.application(self._receive))) + _PATH
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def fail_next(
        self, status: int, body: str = "", headers: Mapping[str, str] | None = None, times: int = 1
    ) -> None:
        self._faults += [Response(body, status, headers) for _ in range(times)]

    def _receive(self, request: Request) -> Response:
        message: Any = request.get_json(force=True, silent=True)
        if self.answers_html:
            return proxy_page()
        if self._faults:
            return self._faults.pop(0)
        if (request.method, request.path) != ("POST", _PATH):
            return Response("no_service", 404)
        if code := _error_code(message):
            return Response(code, 400)
        self.messages.append(message)
        return Response("ok")


def _error_code(message: object) -> str | None:
    if not isinstance(message, dict):
        return "invalid_payload"
    text, blocks = message.get("text"), message.get("blocks", [])
    if not text or not isinstance(text, str):
        return "no_text"
    if len(text) > 40_000:  # Slack would cut it short, which a test should notice.
        return "msg_too_long"
    if not isinstance(blocks, list) or len(blocks) > 50 or not all(map(_valid_block, blocks)):
        return "invalid_blocks"
    return None


def _valid_block(block: object) -> bool:
    """Knows only the kinds of block that the Slack sink sends."""
    match block:
        case {"type": "section", "fields": list(fields)}:
            return 0 < len(fields) <= 10 and all(_fits(field, 2000) for field in fields)
        case {"type": "section", "text": text}:
            return _fits(text, 3000)
        case {"type": "context", "elements": list(elements)}:
            return 0 < len(elements) <= 10 and all(_fits(each, 3000) for each in elements)
    return False


def _fits(text_object: object, limit: int) -> bool:
    match text_object:
        case {"type": "plain_text" | "mrkdwn", "text": str(text)}:
            return 0 < len(text) <= limit
    return False
