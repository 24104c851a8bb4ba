"""Enforces `limits.silence_minutes`: stops an agent that has hung."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event, Thread

from zerowright.core.agent_events import LogStream
from zerowright.core.errors import AgentFault, Cancelled
from zerowright.core.redaction.redactor import Redacted
from zerowright.engine.runs.prompting.log import NodeLog

POLL_SECONDS = 0.1


@dataclass
class SilenceTimer:
    """Counts the time since an agent's last output, except while the agent waits for a tool."""

    log: NodeLog
    minutes: float
    _in_tool_call: bool = False

    def keep(self, stream: LogStream, text: Redacted) -> None:
        """Passes the text on to the log, and notes the events that start and end a tool call."""
        self.log.keep(stream, text)
        if stream == "events" and (kind := json.loads(text).get("kind")) in ("tool_call", "tool_result"):
            self._in_tool_call = kind == "tool_call"

    @contextmanager
    def running(self, run_cancelled: Event) -> Iterator[Event]:
        """Yields an event that is set once the time is up or the run is cancelled."""
        cancel = Event()

        def watch() -> None:
            while not cancel.wait(POLL_SECONDS):
                silent = (
                    not self._in_tool_call and time.monotonic() - self.log.last_activity > self.minutes * 60
                )
                if silent or run_cancelled.is_set():
                    cancel.set()

        Thread(target=watch, daemon=True).start()
        try:
            yield cancel
        except Cancelled:
            if run_cancelled.is_set():
                raise
            why = f"The agent was silent for {self.minutes:g} minutes, the limit `limits.silence_minutes`."
            raise AgentFault("timeout", why) from None
        finally:
            cancel.set()
