"""Parses one invocation's output: logs its events, and keeps its last message and its result."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from zerowright.agents.lines import MAX_LINE_BYTES, Lines
from zerowright.agents.transcript import Transcript
from zerowright.core.agent_events import AgentEvent, diagnostic

Parser = Callable[[Any], Iterable[AgentEvent]]


class CliOutput:
    def __init__(self, log: Transcript, parse: Parser, fragmented: bool, skip_suffix: str = "") -> None:
        self.message = ""
        self.result: AgentEvent | None = None
        self._log, self._parse, self._fragmented, self._skip_suffix = log, parse, fragmented, skip_suffix
        self._lines = Lines()
        self._fragments: list[AgentEvent] = []

    def feed(self, chunk: bytes) -> None:
        self._log.write("")
        for line in self._lines.feed(chunk):
            if line is None:
                self.add(diagnostic(f"left out a line of over {MAX_LINE_BYTES // 1_000_000} MB"))
            elif text := line.decode("utf-8-sig", "replace").strip():
                try:
                    self.add_message(json.loads(text))
                except (ValueError, RecursionError):
                    self._log.raw(text)
                    self.add(diagnostic(f"not an event: {text}"))

    def add_message(self, message: object) -> None:
        kind = str(message.get("type")) if isinstance(message, dict) else ""
        if self._skip_suffix and kind.endswith(self._skip_suffix):
            return
        self._log.raw(message)
        for event in self._parse(message):
            self.add(event)

    def add(self, event: AgentEvent) -> None:
        if self._fragments and self._fragments[0].kind != event.kind:
            self._join_fragments()
        if event.kind == "result":
            # A CLI that retries ends more than once, and the last time counts.
            self.result = event
        elif self._fragmented and event.kind in ("text", "thinking"):
            self._fragments.append(event)
        else:
            self._report(event)

    def close(self) -> None:
        self.feed(b"\n")
        self._join_fragments()
        if self.result:
            self._log.report(self.result)

    def _join_fragments(self) -> None:
        """Logs the fragments as one event, since the redactor would not recognise half a secret."""
        fragments, self._fragments = self._fragments, []
        if fragments:
            self._report(replace(fragments[0], text="".join(each.text for each in fragments)))

    def _report(self, event: AgentEvent) -> None:
        if event.kind in ("text", "thinking") and not event.text.strip():
            return
        if event.kind in ("text", "tool_call"):
            self.message = event.text if event.kind == "text" else ""
        self._log.report(event)
