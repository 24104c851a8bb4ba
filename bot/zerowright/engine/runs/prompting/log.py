"""A node's log, on its way to the ledger: redacted, batched and bounded."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Lock, Thread

from zerowright.core.agent_events import LogStream
from zerowright.core.redaction.redactor import Redacted, joined
from zerowright.engine.runs.claim import RunClaim
from zerowright.ledger import logs, runs

FLUSH_SECONDS = 0.5
FLUSH_CHARACTERS = 256_000
MAX_CHARACTERS = 200_000_000


class NodeLog:
    def __init__(self, claim: RunClaim, address: str) -> None:
        self._turn = claim
        self._address = address
        self._stream = claim.services.redact.stream()
        self._lock = Lock()
        self._waiting: list[str] = []
        self._received = self._flushed = 0
        self._beside: defaultdict[LogStream, list[Redacted]] = defaultdict(list)
        self._kept: Counter[LogStream] = Counter()
        self.last_heard = time.monotonic()

    @contextmanager
    def open(self) -> Iterator["NodeLog"]:
        closed = Event()

        def keep_flushing() -> None:
            while not closed.wait(FLUSH_SECONDS):
                self._flush()

        flusher = Thread(target=keep_flushing, daemon=True)
        flusher.start()
        try:
            yield self
        finally:
            closed.set()
            flusher.join()
            self._flush()
            self._store(self._stream.close())

    def write(self, text: str) -> None:
        self.last_heard = time.monotonic()
        with self._lock:
            if self._received > MAX_CHARACTERS:
                return
            self._received += len(text)
            self._waiting.append(text if self._received <= MAX_CHARACTERS else "\n[The log is full.]\n")
        if self._received - self._flushed >= FLUSH_CHARACTERS:
            self._flush()

    def keep(self, stream: LogStream, text: Redacted) -> None:
        """Adds to a stream beside the readable log. A full one ends on a whole piece."""
        self.last_heard = time.monotonic()
        with self._lock:
            self._kept[stream] += len(text)
            if self._kept[stream] <= MAX_CHARACTERS:
                self._beside[stream].append(text)

    def _flush(self) -> None:
        with self._lock:
            text, self._waiting, self._flushed = "".join(self._waiting), [], self._received
            self._store(self._stream.feed(text))
            while self._beside:
                stream, pieces = self._beside.popitem()
                self._store(joined(pieces), f" {stream}")

    def _store(self, text: Redacted, suffix: str = "") -> None:
        if text:
            with self._turn.services.ledger.transaction() as tx:
                if runs.holds(tx, self._turn.run):
                    logs.append(tx, self._turn.run.id, self._address + suffix, text)
