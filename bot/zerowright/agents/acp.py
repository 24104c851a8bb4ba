"""The `acp` harness: any agent that uses the Agent Client Protocol on its standard streams."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any, cast

import acp
from acp import schema
from acp.connection import StreamDirection, StreamEvent

from zerowright.agents import program
from zerowright.agents.base import A, Assignment, Deadline
from zerowright.agents.broker.server import brokered
from zerowright.agents.clis.catalogue import CLIS
from zerowright.agents.clis.output import CliOutput
from zerowright.agents.endpoints import BROKER_PORT, Endpoint
from zerowright.agents.faults import TooLarge
from zerowright.agents.lines import MAX_LINE_BYTES
from zerowright.core.agent_events import AgentEvent, result, tool_call, tool_result
from zerowright.core.errors import AgentFault, Cancelled
from zerowright.sandbox.base import WORKTREE

_PORT = BROKER_PORT + 1
# A sandbox takes all of its standard input at the start, so this connects the agent to a socket instead.
_STDIO_TO_SOCKET = f'exec 3<>/dev/tcp/127.0.0.1/{_PORT}; exec "$@" < <(cat <&3) > >(cat >&3) 3>&-'
_POLL_SECONDS = 0.05
_Connections = asyncio.Queue[tuple[asyncio.StreamReader, asyncio.StreamWriter]]

# The agent could be any of the known CLIs, and some read more of a repository under this protocol.
_FOLDERS = sorted({".kiro", *(folder for cli in CLIS.values() for folder in cli.folders)})
_MASKED = sorted(
    {".kiro", ".mcp.json", ".github/hooks", ".github/copilot-instructions.md", "GEMINI.md"}
    | {path for cli in CLIS.values() for path in cli.masked}
)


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
                output = CliOutput(assignment.log, parse_events, fragmented=True)
                settings = program.clean_settings(assignment, _FOLDERS, {}, _MASKED)
                with settings as clean, TemporaryDirectory() as folder, closing(output):
                    asyncio.run(self._run_session(clean, Path(folder, "acp.sock"), prompt, output, deadline))
                return program.last_json_object(output.message)

            return program.ask_until_valid(assignment, self.argv[0], program.IN_FINAL_MESSAGE, attempt)

    async def _run_session(
        self, assignment: Assignment[A], socket: Path, prompt: str, output: CliOutput, deadline: Deadline
    ) -> None:
        """Runs the agent until it has answered, it exits, or the node is cancelled."""
        stop, spec = Event(), assignment.spec
        services = {**spec.services, _PORT: socket}
        inside = replace(assignment, spec=replace(spec, cancel=stop, services=services))
        argv = ["bash", "-c", _STDIO_TO_SOCKET, "bash", *self.argv]
        env = self.endpoint.env if self.endpoint else {}
        connections = _Connections()
        server = await asyncio.start_unix_server(
            lambda reader, writer: connections.put_nowait((reader, writer)), socket, limit=MAX_LINE_BYTES
        )
        running = asyncio.create_task(asyncio.to_thread(program.run, inside, argv, deadline, env=env))
        prompting = asyncio.create_task(_send_prompt(connections, prompt, output))
        try:
            while not (running.done() or (prompting.done() and output.result)):
                if spec.cancel.is_set():
                    raise Cancelled
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            stop.set()
            server.close()
            prompting.cancel()
            await asyncio.gather(running, prompting, return_exceptions=True)
        if not output.result:
            raise program.crash_fault(self.argv[0], running.result(), " before it had finished")
        if output.result.failed:
            reason = output.result.text
            message = f"`{self.argv[0]}` stopped with: {reason}. See the run's log: `zerowright logs RUN`."
            if reason in ("max_tokens", "max_turn_requests"):
                raise TooLarge("limit", message)
            raise AgentFault("refusal" if reason == "refusal" else "crash", message)


async def _send_prompt(connections: _Connections, prompt: str, output: CliOutput) -> None:
    def observe(event: StreamEvent) -> None:
        if event.direction is StreamDirection.INCOMING:
            output.add_message(event.message)

    reader, writer = await connections.get()
    agent = acp.connect_to_agent(cast(acp.Client, _Client()), writer, reader, observers=[observe])
    try:
        await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        session = await agent.new_session(cwd=str(WORKTREE), mcp_servers=[])
        blocks: list[Any] = [schema.TextContentBlock(type="text", text=prompt)]
        reason = (await agent.prompt(session_id=session.session_id, prompt=blocks)).stop_reason
        output.add(result(reason, failed=reason != "end_turn"))
    except (acp.RequestError, ValueError) as error:
        output.add(result(str(error), failed=True))
    finally:
        with suppress(OSError):
            await agent.close()
        writer.close()


class _Client:
    """Offers the agent no host files or terminal, and permits everything: the sandbox confines it."""

    async def request_permission(
        self, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        for option in options:
            if option.kind.startswith("allow"):
                allowed = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=allowed)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def session_update(self, **_: Any) -> None:
        """Does nothing: the observer in `_send_prompt` gets each update, with its raw JSON."""


def parse_events(message: Any) -> Iterator[AgentEvent]:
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
                    content = update.get("rawOutput") or update.get("content")
                    yield tool_result(update.get("title"), content, status == "failed")
