"""Writes a node's log to the ledger: redacted, in batches, and up to a limit."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Lock

from zerowright.core.agent_events import LogStream
from zerowright.core.redaction.redactor import Redacted, joined
from zerowright.engine.queue.periodic import run_periodically
from zerowright.engine.runs.claim import RunClaim
from zerowright.ledger import logs, runs

FLUSH_SECONDS = 0.5
FLUSH_CHARACTERS = 256_000
MAX_CHARACTERS = 200_000_000


class NodeLog:
    """Buffers the streams of one node. While it is open, a thread flushes them to the ledger."""

    def __init__(self, claim: RunClaim, address: str) -> None:
        self._ledger, self._run, self._address = claim.services.ledger, claim.run, address
        self._redactor = claim.services.redact.stream()
        self._lock = Lock()
        self._buffer: list[str] = []
        self._received = self._flushed = 0
        self._other_buffers: defaultdict[LogStream, list[Redacted]] = defaultdict(list)
        self._other_sizes: Counter[LogStream] = Counter()
        self.last_activity = time.monotonic()

    @contextmanager
    def open(self) -> Iterator["NodeLog"]:
        closed = Event()
        flusher = run_periodically(self._flush, FLUSH_SECONDS, closed)
        try:
            yield self
        finally:
            closed.set()
            flusher.join()
            self._flush()
            self._store("log", self._redactor.close())

    def write(self, text: str) -> None:
        """Adds text, not yet redacted, to the readable log."""
        self.last_activity = time.monotonic()
        with self._lock:
            if self._received > MAX_CHARACTERS:
                return
            self._received += len(text)
            self._buffer.append(text if self._received <= MAX_CHARACTERS else "\n[The log is full.]\n")
        if self._received - self._flushed >= FLUSH_CHARACTERS:
            self._flush()

    def keep(self, stream: LogStream, text: Redacted) -> None:
        """Adds to one of the other streams. Text that passes the limit is dropped whole, never cut."""
        self.last_activity = time.monotonic()
        with self._lock:
            self._other_sizes[stream] += len(text)
            if self._other_sizes[stream] <= MAX_CHARACTERS:
                self._other_buffers[stream].append(text)

    def _flush(self) -> None:
        with self._lock:
            text, self._buffer, self._flushed = "".join(self._buffer), [], self._received
            self._store("log", self._redactor.feed(text))
            while self._other_buffers:
                stream, texts = self._other_buffers.popitem()
                self._store(stream, joined(texts))

    def _store(self, stream: LogStream, text: Redacted) -> None:
        if text:
            with self._ledger.transaction() as tx:
                if runs.is_claim_current(tx, self._run):
                    logs.append(tx, self._run.id, self._address, stream, text)
