"""A fake model that plays a script, over HTTP, in the providers' own formats."""

import json
import re
import socket
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from threading import Event, Lock
from typing import Any, Literal, Self

from werkzeug import Request, Response

from zerowright.demo.model_clis import as_shell_call, texts_in
from zerowright.demo.model_formats import (
    BY_PATH_ENDING,
    Json,
    ModelReply,
    ModelRequest,
    OpenAIChat,
    WireFormat,
)
from zerowright.demo.server import serving

_SPEAKER = re.compile(r"Role: (\S+)\. Node: (.+)\.$", re.MULTILINE)


@dataclass(frozen=True)
class ModelTurn:
    """One whole conversation: write `files`, run `commands`, make `calls`, and then answer."""

    answer: Json | str | Sequence[Json | str] = ""
    """A string is prose. A sequence gives successive attempts, of which the last repeats."""
    files: Mapping[str, str] = field(default_factory=dict)
    commands: Sequence[str] = ()
    calls: Sequence[tuple[str, Json]] = ()
    status: int | None = None
    """An HTTP error that takes the answer's place, however often the client asks."""
    gate: Event | None = None
    """Holds the answer back until it is set."""
    tokens: tuple[int, int] = (1000, 100)
    """What each reply reports as read and as written."""
    error: str = "The script says that this request fails."
    """The message that comes with `status`."""
    refused: bool = False
    """Marks the answer as stopped by the provider's content filter."""
    cut: Literal["dropped", "ended"] | None = None
    """A streamed answer stops after its first event: the connection drops, or the body ends in good order."""
    reached: Event = field(default_factory=Event, init=False, repr=False, compare=False)
    """Set when a conversation has come as far as the answer."""


@dataclass
class Conversation:
    role: str
    node: str
    model: str
    prompt: str
    request: Json
    """The first one, whole."""
    tool_results: list[str] = field(default_factory=list)


def change(
    files: Mapping[str, str],
    summary: str = "Made the change.",
    title: str | None = None,
    commands: Sequence[str] = (),
) -> ModelTurn:
    return ModelTurn({"status": "done", "summary": summary, "title": title}, files=files, commands=commands)


def classified(complexity: str, kind: str = "TASK") -> ModelTurn:
    return ModelTurn({"complexity": complexity, "type": kind})


def planned(plan: str, *criteria: Json) -> ModelTurn:
    return ModelTurn({"plan": plan, "criteria": list(criteria)})


def blocked(question: str) -> ModelTurn:
    return ModelTurn({"status": "blocked", "summary": question})


def verdict(*findings: Json) -> ModelTurn:
    blocks = any(finding["severity"] == "blocker" for finding in findings)
    summary = "The change needs another look." if blocks else "The change does what the task asks."
    return ModelTurn({"summary": summary, "findings": list(findings)})


def blocker(message: str, **fields: Any) -> ModelTurn:
    return verdict({"severity": "blocker", "message": message, **fields})


def minor(message: str, **fields: Any) -> ModelTurn:
    return verdict({"severity": "minor", "message": message, **fields})


approve = verdict()


class _Performance:
    """A turn as one conversation plays it, so that the turn itself can be used again."""

    def __init__(self, turn: ModelTurn, conversation: Conversation, is_cli: bool) -> None:
        self.turn = turn
        self.conversation = conversation
        writes = [("write_file", {"path": path, "content": text}) for path, text in turn.files.items()]
        commands = [("shell", {"command": command}) for command in turn.commands]
        self.calls = deque[tuple[str, Json]]([*writes, *commands, *turn.calls])
        self._is_cli = is_cli
        self._attempts = deque([turn.answer] if isinstance(turn.answer, dict | str) else turn.answer)

    def next_reply(self) -> ModelReply:
        model, (read, written) = self.conversation.model, self.turn.tokens
        if self.calls:
            call = self.calls.popleft()
            call = as_shell_call(*call, self.conversation.request) if self._is_cli else call
            return ModelReply(model, read, written, calls=[call])
        attempt = self._attempts.popleft() if len(self._attempts) > 1 else self._attempts[0]
        if self._is_cli and isinstance(attempt, dict):
            attempt = f"Here is my answer.\n```json\n{json.dumps(attempt, indent=1)}\n```"
        if isinstance(attempt, str):
            return ModelReply(model, read, written, text=attempt, refused=self.turn.refused)
        return ModelReply(model, read, written, calls=[("answer", attempt)], refused=self.turn.refused)


class ScriptedModel:
    url: str

    def __init__(self) -> None:
        self.key = "-".join(["scripted", "model", "key", "0" * 12])
        self.conversations: list[Conversation] = []
        self.unscripted: list[Conversation] = []
        self._turns: defaultdict[str, deque[ModelTurn]] = defaultdict(deque)
        self._performances: dict[str, _Performance] = {}
        self._lock = Lock()
        self._closing = Event()
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        self.url = self._exits.enter_context(serving(Request.application(self._respond)))
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        self._exits.close()

    def base_url(self, api: str) -> str:
        return f"{self.url}/v1" if api.startswith("openai") else self.url

    def script(self, **turns: Sequence[ModelTurn]) -> None:
        """Add turns under a node's name or a role. A node plays its own before its role's."""
        with self._lock:
            for name, more in turns.items():
                self._turns[name].extend(more)

    @property
    def unused(self) -> list[ModelTurn]:
        with self._lock:
            return [turn for turns in self._turns.values() for turn in turns]

    def prompts(self, role_or_node: str) -> list[str]:
        with self._lock:
            return [each.prompt for each in self.conversations if role_or_node in (each.role, each.node)]

    def _respond(self, request: Request) -> Response:
        wire = next((wire for end, wire in BY_PATH_ENDING.items() if request.path.endswith(end)), None)
        if wire is None:
            return Response(f"No API is served at {request.path}.", 404)
        if wire.key(request) != self.key:
            return _failure(wire, 401, f"Incorrect API key provided: {wire.key(request)}")
        asked, body = wire.read(request), request.get_json()
        if not _SPEAKER.match(asked.instructions):
            # A CLI has instructions of its own, and puts the prompt among messages of its own.
            asked = replace(asked, prompt=next(filter(_SPEAKER.search, texts_in(body)), asked.prompt))
        performance = self._performance(request.headers.get("X-Session-Id", asked.prompt), asked, body)
        if performance is None:
            return _failure(wire, 400, "The script has no turn left for this agent.")
        performance.conversation.tool_results = asked.tool_results
        cut = None if performance.calls else performance.turn.cut
        if not performance.calls:
            self._wait_for_gate(performance.turn)
            if performance.turn.status:
                return _failure(wire, performance.turn.status, performance.turn.error)
        reply = performance.next_reply()
        if body.get("stream") or ":stream" in request.path:
            return Response(_stream(wire, reply, cut, request), mimetype="text/event-stream")
        return Response(json.dumps(wire.reply(reply)), mimetype="application/json")

    def _performance(self, session: str, asked: ModelRequest, body: Json) -> _Performance | None:
        with self._lock:
            if session not in self._performances:
                builtin = _SPEAKER.match(asked.instructions)
                speaker = builtin or _SPEAKER.search(asked.prompt)
                role, node = speaker.groups() if speaker else ("", "")
                conversation = Conversation(role, node, asked.model, asked.prompt, body)
                turns = self._turns[node] or self._turns[role]
                if not turns:
                    self.unscripted.append(conversation)
                    return None
                self.conversations.append(conversation)
                self._performances[session] = _Performance(turns.popleft(), conversation, is_cli=not builtin)
            return self._performances[session]

    def _wait_for_gate(self, turn: ModelTurn) -> None:
        turn.reached.set()
        while turn.gate and not turn.gate.wait(0.05) and not self._closing.is_set():
            pass


def _stream(wire: WireFormat, reply: ModelReply, cut: str | None, request: Request) -> Iterator[str]:
    for event in wire.events(reply):
        yield (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        if cut == "dropped":
            request.environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
        if cut:
            return
    if isinstance(wire, OpenAIChat):
        yield "data: [DONE]\n\n"


def _failure(wire: WireFormat, status: int, message: str) -> Response:
    body = json.dumps(wire.error(status, message))
    return Response(body, status, {"Retry-After": "0"}, mimetype="application/json")
