"""Follows one invocation of a CLI: reports its events, and keeps its last message and how it ended."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from zerowright.agents.lines import MAX_LINE_BYTES, Lines
from zerowright.agents.transcript import Transcript
from zerowright.core.agent_events import AgentEvent, diagnostic

Reader = Callable[[Any], Iterable[AgentEvent]]


class CliOutput:
    def __init__(self, log: Transcript, read: Reader, *, in_pieces: bool = False, echo: str = "") -> None:
        self.message = ""
        self.result: AgentEvent | None = None
        self._log, self._read, self._in_pieces, self._echo = log, read, in_pieces, echo
        self._lines = Lines()
        self._pieces: list[AgentEvent] = []

    def feed(self, chunk: bytes) -> None:
        self._log.write("")
        for line in self._lines.feed(chunk):
            if line is None:
                self.add(diagnostic(f"left out a line of over {MAX_LINE_BYTES // 1_000_000} MB"))
            elif text := line.decode("utf-8-sig", "replace").strip():
                try:
                    self.hear(json.loads(text))
                except (ValueError, RecursionError):
                    self._log.raw(text)
                    self.add(diagnostic(f"not an event: {text}"))

    def hear(self, message: object) -> None:
        if self._echo and isinstance(message, dict) and str(message.get("type")).endswith(self._echo):
            return
        self._log.raw(message)
        for event in self._read(message):
            self.add(event)

    def add(self, event: AgentEvent) -> None:
        if self._pieces and self._pieces[0].kind != event.kind:
            self._join_pieces()
        if event.kind == "result":
            # A CLI that retries ends more than once, and the last time counts.
            self.result = event
        elif self._in_pieces and event.kind in ("text", "thinking"):
            self._pieces.append(event)
        else:
            self._report(event)

    def close(self) -> None:
        self.feed(b"\n")
        self._join_pieces()
        if self.result:
            self._log.report(self.result)

    def _join_pieces(self) -> None:
        """Whole, since the redactor would not recognise half a secret."""
        pieces, self._pieces = self._pieces, []
        if pieces:
            self._report(replace(pieces[0], text="".join(piece.text for piece in pieces)))

    def _report(self, event: AgentEvent) -> None:
        if event.kind in ("text", "thinking") and not event.text.strip():
            return
        if event.kind in ("text", "tool_call"):
            self.message = event.text if event.kind == "text" else ""
        self._log.report(event)
