"""Where a harness reports: a node's readable log, and the streams that are kept beside it."""

import codecs
from collections.abc import Callable
from dataclasses import dataclass

from zerowright.core.agent_events import AgentEvent, LogStream
from zerowright.core.redaction.redactor import Redacted, Redactor


@dataclass(frozen=True)
class Transcript:
    redact: Redactor
    write: Callable[[str], None]
    """Takes the readable log in pieces of any size, and redacts it. An empty piece is a sign of life."""
    keep: Callable[[LogStream, Redacted], None]

    def report(self, event: AgentEvent) -> None:
        self.write(self.record(event).readable)

    def record(self, event: AgentEvent) -> AgentEvent:
        """For an event whose text the readable log has had already."""
        event = event.bounded(lambda text: self.redact(_encodable(text)))
        self.keep("events", self.redact.json_line(event.as_data))
        return event

    def raw(self, message: object) -> None:
        """One decoded message of a CLI's output, or a line that was not JSON."""
        self.keep("raw", self.redact.json_line(message))

    def prompt(self, text: str) -> None:
        self.keep("prompt", self.redact(_encodable(text)))


def decoding(write: Callable[[str], None]) -> Callable[[bytes], None]:
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    return lambda chunk: write(decoder.decode(chunk))


def _encodable(text: str) -> str:
    """JSON can spell half a surrogate pair, which no database stores."""
    return text.encode(errors="replace").decode()
