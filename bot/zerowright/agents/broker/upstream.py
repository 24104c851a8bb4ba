"""Sends the broker's requests to the provider: adds the real key, checks the budget, retries and charges."""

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
MAX_WAIT_SECONDS = 120
MAX_INTERRUPTIONS = 3
MAX_ERROR_BYTES = 64_000
MIN_KEY_LENGTH = 16
"""A shorter one is not masked: it may be a placeholder such as `ollama`, which a model can write."""

_FORWARDED = ("accept", "anthropic-beta", "anthropic-version", "openai-beta", "user-agent", "x-session-id")
_TRANSIENT = (FaultCause.RATE, FaultCause.OUTAGE, FaultCause.UNREACHABLE)


class ReplyInterrupted(Exception):
    """The provider's reply broke off, so the connection to the agent is dropped too."""


@dataclass(frozen=True)
class ProviderReply:
    status: int
    content_type: str
    body: Iterator[bytes]


class Upstream:
    """One node's requests to its provider, and how they have failed."""

    def __init__(self, endpoint: Endpoint, assignment: Assignment[Any]) -> None:
        self.endpoint = endpoint
        self.fatal_fault: AgentFault | None = None
        """Once set, no further request is sent."""
        self.last_fault: AgentFault | None = None
        """Why the latest request failed. The agent may recover, as by shortening its conversation."""
        self.interruptions = 0
        """How many replies in a row have broken off."""
        self._assignment = assignment
        self._closed = Event()
        self._sockets: set[socket.socket] = set()

    def interrupt(self) -> None:
        self._closed.set()
        for connection in list(self._sockets):
            hang_up(connection)

    @contextmanager
    def forward(self, call: ProviderRequest, headers: Mapping[str, str]) -> Iterator[ProviderReply]:
        """Yields the provider's reply. Raises `AgentFault` when a retry by the agent would not help."""
        with ExitStack() as stack:
            try:
                reply = self._send_with_retries(call, headers, stack)
            except AgentFault as fault:
                self.fatal_fault = self.fatal_fault if call.is_free else fault
                raise
            yield reply

    def _send_with_retries(
        self, call: ProviderRequest, headers: Mapping[str, str], stack: ExitStack
    ) -> ProviderReply:
        for attempt in count(1):
            if self.fatal_fault:
                raise self.fatal_fault
            self._assignment.check_budget()
            wait = 2.0**attempt
            try:
                response = self._send(call, headers, stack)
                if 200 <= response.status_code < 300:
                    kind = response.headers.get("Content-Type", "application/json")
                    return ProviderReply(response.status_code, kind, self._stream(call, response, kind))
                start = response.raw.read(MAX_ERROR_BYTES, decode_content=True)
            except (OSError, HTTPError) as error:
                cause, detail = FaultCause.UNREACHABLE, _root_cause(error)
            else:
                status, body = response.status_code, start.decode(errors="replace")
                cause, detail = cause_of(status, body), f"HTTP {status}: {body}"
                if cause not in (*_TRANSIENT, FaultCause.KEY, FaultCause.QUOTA):
                    self.last_fault = self.last_fault if call.is_free else cause.fault(self.endpoint, detail)
                    masked = without_key(body, self.endpoint).encode()
                    return ProviderReply(status, "application/json", iter([masked]))
                if (retry_after := response.headers.get("Retry-After", "")).isdecimal():
                    wait = float(retry_after)
            stack.close()
            if self._closed.is_set():
                break
            if cause not in _TRANSIENT or attempt == ATTEMPTS or wait > MAX_WAIT_SECONDS:
                raise cause.fault(self.endpoint, detail)
            note = f"asking the model again in {wait:g} s, after {without_key(detail, self.endpoint)}"
            self._assignment.log.report(diagnostic(note))
            if self._closed.wait(wait):
                break
        raise ReplyInterrupted

    def _send(self, call: ProviderRequest, headers: Mapping[str, str], stack: ExitStack) -> Response:
        passed = {name: value for name, value in headers.items() if name.lower() in _FORWARDED}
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

    def _stream(self, call: ProviderRequest, response: Response, content_type: str) -> Iterator[bytes]:
        """Yields the body as it arrives, and then charges for it."""
        parser, detail = ReplyParser("text/event-stream" in content_type), "the stream had no last event"
        # `iter_content` would hold back a stream that is not chunked.
        chunks = iter(lambda: response.raw.read1(1 << 16, decode_content=True), b"")
        try:
            for chunk in _mask_key(self.endpoint.key, chunks):
                parser.feed(chunk)
                yield chunk
            parser.end()
        except (OSError, HTTPError) as error:
            detail = _root_cause(error)
        if not call.is_free:
            self._assignment.charge(parser.spend(call, self.endpoint))
            self._record_outcome(parser, detail)
        if not parser.is_complete:
            raise ReplyInterrupted

    def _record_outcome(self, parser: ReplyParser, detail: str) -> None:
        if parser.is_complete:
            refusal = FaultCause.REFUSAL.fault(self.endpoint, "the provider stopped the reply")
            self.interruptions, self.last_fault = 0, refusal if parser.is_refusal else None
            return
        self.interruptions += 1
        self.last_fault = FaultCause.INTERRUPTED.fault(self.endpoint, detail)
        if self.interruptions >= MAX_INTERRUPTIONS:
            self.fatal_fault = self.last_fault


def _root_cause(error: BaseException) -> str:
    """The first error's message. `requests` wraps it in details of pools and retries."""
    return _root_cause(error.__context__) if error.__context__ else str(error)


def _mask_key(key: str | None, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Masks the key across chunks. A gateway may quote it in an error inside a successful stream."""
    if not key or len(key) < MIN_KEY_LENGTH:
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
