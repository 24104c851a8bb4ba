"""An agent's messages and tool calls, in the same form for every harness."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from zerowright.core.spend import Spend
from zerowright.core.text import clip

MAX_TEXT = 64_000
MAX_TOOL = 200

EventKind = Literal["text", "thinking", "tool_call", "tool_result", "usage", "result", "diagnostic"]
"""A `diagnostic` comes from the harness, not the agent: for example, about a line that it could not read."""

LogStream = Literal["log", "raw", "events", "prompt"]
"""What is stored of a node: the readable log, a CLI's own messages, each `AgentEvent`, and the prompts."""


@dataclass(frozen=True)
class AgentEvent:
    """One thing that an agent wrote or did, such as a message or a tool call."""

    kind: EventKind
    text: str = ""
    tool: str = ""
    failed: bool = False
    spend: Spend | None = None

    def bounded(self, redact: Callable[[str], str]) -> "AgentEvent":
        """A copy that is redacted, and then clipped to the size limits."""
        return replace(self, text=clip(redact(self.text), MAX_TEXT), tool=clip(redact(self.tool), MAX_TOOL))

    @property
    def as_data(self) -> dict[str, object]:
        """The event's line in the `events` stream, without its empty fields."""
        fields = {"kind": self.kind, "text": self.text, "tool": self.tool, "failed": self.failed}
        spend = self.spend.model_dump() if self.spend else {}
        return {name: value for name, value in fields.items() if value} | spend

    @property
    def readable(self) -> str:
        """The event's entry in the readable log. Empty for usage and the answer, which the status shows."""
        match self.kind:
            case "text":
                entry = self.text
            case "thinking":
                entry = f"(thinking)\n{self.text}"
            case "tool_call" | "tool_result":
                arrow = "→" if self.kind == "tool_call" else "←"
                entry = f"{arrow} {self.tool or 'result'}{' (failed)' * self.failed}\n{self.text}"
            case _ if self.kind == "diagnostic" or self.failed:
                entry = f"[{self.text}]"
            case _:
                return ""
        return entry.rstrip() + "\n\n"


def as_text(value: object) -> str:
    """A tool's arguments or output as text. JSON's escapes would hide secrets from the redactor."""
    match value:
        case None:
            return ""
        case {"type": "text", "text": str(text)}:
            return text
        case dict():
            return "\n".join(f"{name}: {as_text(each)}" for name, each in value.items())
        case list():
            return "\n".join(map(as_text, value))
        case _:
            return str(value)


def tool_call(tool: object, arguments: object) -> AgentEvent:
    return AgentEvent("tool_call", as_text(arguments), as_text(tool))


def tool_result(tool: object, output: object, failed: object = False) -> AgentEvent:
    return AgentEvent("tool_result", as_text(output), as_text(tool), bool(failed))


def result(text: object = "", *, failed: object = False) -> AgentEvent:
    return AgentEvent("result", as_text(text), failed=bool(failed))


def diagnostic(text: object) -> AgentEvent:
    return AgentEvent("diagnostic", as_text(text))
