"""The broker's side toward the provider: the real key, the budget, retries, and what went wrong."""

import socket
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import count
from threading import Event
from typing import Any

from requests import Response
from urllib3.exceptions import HTTPError

from zerowright.agents.base import Assignment
from zerowright.agents.broker.protocols import ProviderRequest, ReplyParser, key_headers
from zerowright.agents.broker.transport import InterruptibleAdapter
from zerowright.agents.endpoints import Endpoint
from zerowright.agents.faults import FaultCause, cause_of, without_key
from zerowright.core.agent_events import diagnostic
from zerowright.core.errors import AgentFault
from zerowright.sandbox.relay import hang_up

ATTEMPTS = 6
LONGEST_WAIT = 120
CUTS_IN_A_ROW = 3
MAX_ERROR_BYTES = 64_000
SHORTEST_KEY = 16
"""A shorter one may be a placeholder such as `ollama`, a word that a model has a right to."""

_PASSED_ON = ("accept", "anthropic-beta", "anthropic-version", "openai-beta", "user-agent", "x-session-id")
_TRANSIENT = (FaultCause.RATE, FaultCause.OUTAGE, FaultCause.UNREACHABLE)


class ReplyInterrupted(Exception):
    """The reply broke off, so the agent's must too."""


@dataclass(frozen=True)
class ProviderReply:
    status: int
    content_type: str
    body: Iterator[bytes]


class Upstream:
    def __init__(self, endpoint: Endpoint, assignment: Assignment[Any]) -> None:
        self.endpoint = endpoint
        self.fatal: AgentFault | None = None
        """Once set, no further request leaves."""
        self.trouble: AgentFault | None = None
        """What ailed the latest request. An agent may get over it, as by shortening its conversation."""
        self.cuts = 0
        self._assignment = assignment
        self._closed = Event()
        self._sockets: set[socket.socket] = set()

    def interrupt(self) -> None:
        self._closed.set()
        for connection in list(self._sockets):
            hang_up(connection)

    @contextmanager
    def ask(self, call: ProviderRequest, headers: Mapping[str, str]) -> Iterator[ProviderReply]:
        """Raises `AgentFault` when it is no use for the agent to ask again."""
        with ExitStack() as stack:
            try:
                reply = self._persist(call, headers, stack)
            except AgentFault as fault:
                self.fatal = self.fatal if call.is_free else fault
                raise
            yield reply

    def _persist(self, call: ProviderRequest, headers: Mapping[str, str], stack: ExitStack) -> ProviderReply:
        for attempt in count(1):
            if self.fatal:
                raise self.fatal
            self._assignment.admit()
            wait = 2.0**attempt
            try:
                response = self._send(call, headers, stack)
                if 200 <= response.status_code < 300:
                    kind = response.headers.get("Content-Type", "application/json")
                    return ProviderReply(response.status_code, kind, self._follow(call, response, kind))
                start = response.raw.read(MAX_ERROR_BYTES, decode_content=True)
            except (OSError, HTTPError) as error:
                cause, detail = FaultCause.UNREACHABLE, _root_cause(error)
            else:
                status, body = response.status_code, start.decode(errors="replace")
                cause, detail = cause_of(status, body), f"HTTP {status}: {body}"
                if cause not in (*_TRANSIENT, FaultCause.KEY, FaultCause.QUOTA):
                    self.trouble = self.trouble if call.is_free else cause.fault(self.endpoint, detail)
                    return ProviderReply(
                        status, "application/json", iter([without_key(body, self.endpoint).encode()])
                    )
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    wait = float(asked)
            stack.close()
            if self._closed.is_set():
                break
            if cause not in _TRANSIENT or attempt == ATTEMPTS or wait > LONGEST_WAIT:
                raise cause.fault(self.endpoint, detail)
            note = f"asking the model again in {wait:g} s, after {without_key(detail, self.endpoint)}"
            self._assignment.log.report(diagnostic(note))
            if self._closed.wait(wait):
                break
        raise ReplyInterrupted

    def _send(self, call: ProviderRequest, headers: Mapping[str, str], stack: ExitStack) -> Response:
        passed = {name: value for name, value in headers.items() if name.lower() in _PASSED_ON}
        passed = {name: value for name, value in passed.items() if value.isascii() and value.isprintable()}
        passed |= {"Content-Type": "application/json", **key_headers(self.endpoint)}

        def on_connect(connection: socket.socket) -> None:
            duplicate = stack.enter_context(connection.dup())  # TLS takes the original over.
            self._sockets.add(duplicate)
            stack.callback(self._sockets.discard, duplicate)
            if self._closed.is_set():
                hang_up(duplicate)

        # One adapter for each request, so that no connection is reused without passing `on_connect`.
        adapter = stack.enter_context(closing(InterruptibleAdapter(on_connect)))
        return stack.enter_context(adapter.post(call.url, passed, call.body))

    def _follow(self, call: ProviderRequest, response: Response, content_type: str) -> Iterator[bytes]:
        reading, detail = ReplyParser("text/event-stream" in content_type), "the stream had no last event"
        # `iter_content` would hold back a stream that is not chunked.
        chunks = iter(lambda: response.raw.read1(1 << 16, decode_content=True), b"")
        try:
            for chunk in _concealing(self.endpoint.key, chunks):
                reading.feed(chunk)
                yield chunk
            reading.end()
        except (OSError, HTTPError) as error:
            detail = _root_cause(error)
        if not call.is_free:
            self._assignment.charge(reading.spend(call, self.endpoint))
            self._judge(reading, detail)
        if not reading.is_whole:
            raise ReplyInterrupted

    def _judge(self, reading: ReplyParser, detail: str) -> None:
        if reading.is_whole:
            refusal = FaultCause.REFUSAL.fault(self.endpoint, "the provider stopped the reply")
            self.cuts, self.trouble = 0, refusal if reading.is_refusal else None
            return
        self.cuts, self.trouble = self.cuts + 1, FaultCause.CUT.fault(self.endpoint, detail)
        if self.cuts >= CUTS_IN_A_ROW:
            self.fatal = self.trouble


def _root_cause(error: BaseException) -> str:
    """The first error's message. `requests` wraps it in talk of pools and retries."""
    return _root_cause(error.__context__) if error.__context__ else str(error)


def _concealing(key: str | None, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Gateways report errors inside a successful stream too, and may quote the key there."""
    if not key or len(key) < SHORTEST_KEY:
        yield from chunks
        return
    secret, held = key.encode(), b""
    for chunk in chunks:
        text = (held + chunk).replace(secret, b"[key]")
        starts = range(max(0, len(text) - len(secret)), len(text) + 1)
        safe = next(start for start in starts if secret.startswith(text[start:]))
        held = text[safe:]
        yield text[:safe]
    yield held
