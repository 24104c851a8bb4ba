"""Sends the broker's requests to the provider: adds the real key, checks the budget, retries and charges."""

import json
import socket
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import chain, count
from threading import Event
from typing import Any

from requests import ReadTimeout, Response
from urllib3.exceptions import HTTPError, ProtocolError

from zerowright.agents.base import Assignment
from zerowright.agents.broker.protocols import ProviderRequest, ReplyParser, key_headers
from zerowright.agents.broker.transport import InterruptibleAdapter
from zerowright.agents.endpoints import Endpoint
from zerowright.agents.faults import WEB_PAGE_ERROR, Failure, FaultCause, cause_of, status_of, without_key
from zerowright.agents.retries import waits_before_retry
from zerowright.core.errors import AgentFault
from zerowright.core.web_pages import is_labelled_html, starts_as_page
from zerowright.sandbox.relay import hang_up

MAX_INTERRUPTIONS = 3
MAX_ERROR_BYTES = 64_000
MIN_KEY_LENGTH = 16
"""A shorter one is not masked: it may be a placeholder such as `ollama`, which a model can write."""

_FORWARDED_HEADERS = (
    "accept",
    "anthropic-beta",
    "anthropic-version",
    "openai-beta",
    "user-agent",
    "x-app",
    "x-session-id",
)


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
        self._has_answered = False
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
                if not call.is_free:
                    self.fatal_fault = fault
                raise
            yield reply

    def _send_with_retries(
        self, call: ProviderRequest, headers: Mapping[str, str], stack: ExitStack
    ) -> ProviderReply:
        for attempt in count(1):
            if self.fatal_fault:
                raise self.fatal_fault
            self._assignment.check_budget()
            try:
                outcome = self._attempt(call, headers, stack)
            except (OSError, HTTPError) as error:
                outcome = Failure(FaultCause.UNREACHABLE, _root_cause(error))
                if _was_sent(error):
                    self._charge(call, ReplyParser(is_stream=False))
            if isinstance(outcome, ProviderReply):
                return outcome
            stack.close()
            waits = waits_before_retry(
                outcome, attempt, self.endpoint, self._assignment, has_progress=self._has_answered
            )
            if self._closed.is_set() or any(map(self._closed.wait, waits)):
                break
        raise ReplyInterrupted

    def _attempt(
        self, call: ProviderRequest, headers: Mapping[str, str], stack: ExitStack
    ) -> ProviderReply | Failure:
        """Sends the request once. Returns the agent's reply, or a failure to retry or end the node with."""
        response = self._send(call, headers, stack)
        status, kind = response.status_code, response.headers.get("Content-Type", "application/json")
        if 200 <= status < 300:
            parser = ReplyParser("text/event-stream" in kind)
            chunks = self._read(response, parser)
            start = _until_begun(chunks, parser)
            is_page = is_labelled_html(kind) and starts_as_page(b"".join(start))
            if not is_page and (parser.has_begun or not parser.error):
                return ProviderReply(status, kind, self._stream(call, chain(start, chunks), parser))
            error = WEB_PAGE_ERROR if is_page else parser.error
            status, body = status_of(error), json.dumps({"type": "error", "error": error})
        else:
            body = response.raw.read(MAX_ERROR_BYTES, decode_content=True).decode(errors="replace")
        wait = response.headers.get("Retry-After", "")
        failure = Failure(
            cause_of(status, body), f"HTTP {status}: {body}", float(wait) if wait.isdecimal() else None
        )
        if failure.cause.is_transient or failure.cause in (FaultCause.KEY, FaultCause.QUOTA):
            return failure
        if not call.is_free:
            self.last_fault = failure.fault(self.endpoint)
        # A 5xx would have the agent retry what cannot succeed.
        masked = without_key(body, self.endpoint).encode()
        return ProviderReply(status if status < 500 else 400, "application/json", iter([masked]))

    def _send(self, call: ProviderRequest, headers: Mapping[str, str], stack: ExitStack) -> Response:
        passed = {
            name.lower(): value
            for name, value in headers.items()
            if name.lower() in _FORWARDED_HEADERS and value.isascii() and value.isprintable()
        }
        passed["Content-Type"] = "application/json"
        passed |= key_headers(self.endpoint, passed.get("anthropic-beta", ""))

        def on_connect(connection: socket.socket) -> None:
            duplicate = stack.enter_context(connection.dup())  # TLS takes the original over.
            self._sockets.add(duplicate)
            stack.callback(self._sockets.discard, duplicate)
            if self._closed.is_set():
                hang_up(duplicate)

        # One adapter for each request, so that no connection is reused without passing `on_connect`.
        adapter = stack.enter_context(closing(InterruptibleAdapter(on_connect)))
        return stack.enter_context(adapter.post(call.url, passed, call.body))

    def _read(self, response: Response, parser: ReplyParser) -> Iterator[bytes]:
        """Yields the body as it arrives, and tells the parser of it and of how it ends."""
        # `iter_content` would hold back a stream that is not chunked.
        chunks = iter(lambda: response.raw.read1(1 << 16, decode_content=True), b"")
        try:
            for chunk in _mask_key(self.endpoint.key, chunks):
                parser.feed(chunk)
                yield chunk
            parser.end()
        except (OSError, HTTPError) as error:
            parser.broken_by = _root_cause(error)

    def _stream(self, call: ProviderRequest, chunks: Iterator[bytes], parser: ReplyParser) -> Iterator[bytes]:
        """Yields the body, and then charges for it."""
        yield from chunks
        self._charge(call, parser)
        if not call.is_free:
            self._record_outcome(parser)
        if not (parser.is_complete or parser.error):
            raise ReplyInterrupted

    def _charge(self, call: ProviderRequest, parser: ReplyParser) -> None:
        if not call.is_free:
            self._assignment.charge(parser.spend(call, self.endpoint))

    def _record_outcome(self, parser: ReplyParser) -> None:
        if parser.error:
            detail = json.dumps(parser.error)
            cause = cause_of(status_of(parser.error), detail)
        elif parser.is_complete:
            refusal = FaultCause.REFUSAL.fault(self.endpoint, "the provider stopped the reply")
            self.interruptions, self.last_fault = 0, refusal if parser.is_refusal else None
            self._has_answered = True
            return
        else:
            cause, detail = FaultCause.INTERRUPTED, parser.broken_by or "the stream had no last event"
        self.interruptions += cause.is_transient
        self.last_fault = cause.fault(self.endpoint, detail)
        if self.interruptions >= MAX_INTERRUPTIONS:
            self.fatal_fault = self.last_fault


def _until_begun(chunks: Iterator[bytes], parser: ReplyParser) -> list[bytes]:
    """Reads a successful reply far enough to see whether it is really an error."""
    start, size = [], 0
    for chunk in chunks:
        start.append(chunk)
        if parser.has_begun or parser.error or (size := size + len(chunk)) > MAX_ERROR_BYTES:
            break
    return start


def _was_sent(error: Exception) -> bool:
    """Whether the provider may have worked on the request, and so will bill for it."""
    return isinstance(error, ReadTimeout) or any(isinstance(each, ProtocolError) for each in error.args)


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
