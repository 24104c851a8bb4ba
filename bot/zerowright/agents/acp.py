"""The `acp` harness: any agent that speaks the Agent Client Protocol on its standard streams."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any, cast

import acp
from acp import schema
from acp.connection import StreamDirection, StreamEvent

from zerowright.agents.answering import IN_FINAL_MESSAGE, last_object, until_valid
from zerowright.agents.base import A, Assignment, Deadline
from zerowright.agents.broker.server import brokered
from zerowright.agents.clis.catalogue import CLIS
from zerowright.agents.clis.output import CliOutput
from zerowright.agents.endpoints import BROKER_PORT, Endpoint
from zerowright.agents.lines import MAX_LINE_BYTES
from zerowright.agents.program import afresh, crash, start
from zerowright.core.agent_events import AgentEvent, result, tool_call, tool_result
from zerowright.core.errors import AgentFault, Cancelled, FaultKind
from zerowright.sandbox.base import WORKTREE

_PORT = BROKER_PORT + 1
# A sandbox takes all of its input at the start, so the dialogue crosses a socket instead.
_BRIDGE = f'exec 3<>/dev/tcp/127.0.0.1/{_PORT}; exec "$@" < <(cat <&3) > >(cat >&3) 3>&-'
_TICK = 0.05

# The agent could be any of the known CLIs, and some read more of a repository under this protocol.
_FOLDERS = sorted({".kiro", *(folder for cli in CLIS.values() for folder in cli.folders)})
_MASKED = sorted(
    {".kiro", ".mcp.json", ".github/hooks", ".github/copilot-instructions.md", "GEMINI.md"}
    | {path for cli in CLIS.values() for path in cli.masked}
)
_ENDINGS: dict[str, FaultKind] = {"refusal": "refusal", "max_tokens": "limit", "max_turn_requests": "limit"}


@dataclass(frozen=True)
class AcpHarness:
    argv: Sequence[str]
    endpoint: Endpoint | None

    def run(self, assignment: Assignment[A]) -> A:
        deadline = Deadline(assignment.seconds)
        with ExitStack() as stack:
            if self.endpoint:
                assignment, _ = stack.enter_context(brokered(assignment, self.endpoint))

            def attempt(prompt: str) -> str:
                listener = CliOutput(assignment.log, read, in_pieces=True)
                with afresh(assignment, _FOLDERS, {}, _MASKED) as fresh, TemporaryDirectory() as folder:
                    try:
                        asyncio.run(
                            self._attend(fresh, Path(folder) / "acp.sock", prompt, listener, deadline)
                        )
                    finally:
                        listener.close()
                return last_object(listener.message)

            return until_valid(assignment, self.argv[0], IN_FINAL_MESSAGE, attempt)

    async def _attend(
        self, assignment: Assignment[A], socket: Path, prompt: str, listener: CliOutput, deadline: Deadline
    ) -> None:
        """Runs the agent until its turn ends, it dies, or the node is cancelled."""
        stop, spec = Event(), assignment.spec
        inside = replace(
            assignment, spec=replace(spec, cancel=stop, services={**spec.services, _PORT: socket})
        )
        argv, env = ["bash", "-c", _BRIDGE, "bash", *self.argv], self.endpoint.env if self.endpoint else {}
        callers: asyncio.Queue[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = asyncio.Queue()
        server = await asyncio.start_unix_server(
            lambda reader, writer: callers.put_nowait((reader, writer)), socket, limit=MAX_LINE_BYTES
        )
        running = asyncio.create_task(asyncio.to_thread(start, inside, argv, deadline, env=env))
        talking = asyncio.create_task(_talk(callers, prompt, listener))
        try:
            while not (running.done() or (talking.done() and listener.result)):
                if spec.cancel.is_set():
                    raise Cancelled
                await asyncio.sleep(_TICK)
        finally:
            stop.set()
            server.close()
            talking.cancel()
            await asyncio.gather(running, talking, return_exceptions=True)
        if not listener.result:
            raise crash(self.argv[0], running.result(), " before it had finished")
        if listener.result.failed:
            reason = listener.result.text
            message = f"`{self.argv[0]}` ended its turn with: {reason}. See `zerowright logs`."
            raise AgentFault(_ENDINGS.get(reason, "crash"), message)


async def _talk(
    callers: asyncio.Queue[tuple[asyncio.StreamReader, asyncio.StreamWriter]],
    prompt: str,
    listener: CliOutput,
) -> None:
    def observe(event: StreamEvent) -> None:
        if event.direction is StreamDirection.INCOMING:
            listener.hear(event.message)

    reader, writer = await callers.get()
    agent = acp.connect_to_agent(cast(acp.Client, _Client()), writer, reader, observers=[observe])
    try:
        await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        session = await agent.new_session(cwd=str(WORKTREE), mcp_servers=[])
        blocks: list[Any] = [schema.TextContentBlock(type="text", text=prompt)]
        reason = (await agent.prompt(session_id=session.session_id, prompt=blocks)).stop_reason
        listener.add(result(reason, failed=reason != "end_turn"))
    except (acp.RequestError, ValueError) as error:
        listener.add(result(str(error), failed=True))
    finally:
        with suppress(OSError):
            await agent.close()
        writer.close()


class _Client:
    """Offers no files and no terminal of the host's. Permits everything: the sandbox is the limit."""

    async def request_permission(
        self, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        for option in options:
            if option.kind.startswith("allow"):
                allowed = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=allowed)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def session_update(self, **_: Any) -> None:
        """Updates are read off the wire, where the raw output is kept too."""


def read(message: Any) -> Iterator[AgentEvent]:
    match message:
        case {"method": "session/update", "params": {"update": dict(update)}}:
            match update:
                case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                    yield AgentEvent("text", text)
                case {"sessionUpdate": "agent_thought_chunk", "content": {"text": str(text)}}:
                    yield AgentEvent("thinking", text)
                case {"sessionUpdate": "tool_call"}:
                    yield tool_call(update.get("title"), update.get("rawInput"))
                case {"sessionUpdate": "tool_call_update", "status": "completed" | "failed" as status}:
                    output = update.get("rawOutput") or update.get("content")
                    yield tool_result(update.get("title"), output, status == "failed")
