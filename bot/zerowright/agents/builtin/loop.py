"""The `builtin` harness: the loop and the key stay on the host, and the tools run in the sandbox."""

import asyncio
import json
import uuid
from dataclasses import dataclass
from threading import Event
from typing import Any

import pydantic_ai
from pydantic_ai import Agent, CancellationToken, RunContext, ToolOutput, UsageLimits
from pydantic_ai.capabilities import AbstractCapability, RaiseContentFilterError, RetryOnModelErrors
from pydantic_ai.exceptions import (
    AgentRunError,
    ModelContextWindowExceededError,
    RunCancelled,
    RunTimedOut,
    UnexpectedModelBehavior,
)
from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelResponse,
    RetryFeedbackPart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_core import to_jsonable_python

from zerowright.agents.base import CORRECTIONS, A, Assignment, Deadline
from zerowright.agents.builtin.models import fault_for, http_for, model_for
from zerowright.agents.builtin.tools import Toolset
from zerowright.agents.endpoints import Endpoint
from zerowright.core.agent_events import AgentEvent, diagnostic, result, tool_call, tool_result
from zerowright.core.errors import Cancelled
from zerowright.core.redaction.redactor import MASK, Redactor
from zerowright.core.spend import Spend

# The banner writes to our terminal, and brings a daily update check with it.
pydantic_ai.BANNER_ENABLED = False

REQUEST_ATTEMPTS = 6
BAD_TOOL_CALLS = 10
FRESH_STARTS = 3
RECALLED_CHARACTERS = 12_000

INSTRUCTIONS = """\
Role: {role}. Node: {node}.
You work alone in a sandbox, in the root of a repository. Nobody reads your messages or replies to them.
When you have finished, call the `answer` tool. Only that call counts as your answer."""

FRESH_START = """

You began this job already, and filled your context window. The files are as you left them.
Look at `git status` and `git diff`, then carry on. Your transcript ended with:

"""

REDACTION_NOTE = f"""

Secrets in the earlier messages were replaced with {MASK}. Do not copy that into a file: reread the file."""


def run(assignment: Assignment[A], endpoint: Endpoint) -> A:
    deadline = Deadline(assignment.seconds)
    try:
        return asyncio.run(_work(assignment, endpoint, deadline))
    except RunTimedOut:
        raise deadline.fault() from None
    except RunCancelled:
        raise Cancelled from None
    except AgentRunError as error:
        raise fault_for(error, endpoint) from None


async def _work(assignment: Assignment[A], endpoint: Endpoint, deadline: Deadline) -> A:
    token = CancellationToken()
    relay = asyncio.create_task(_relay(assignment.spec.cancel, token))
    async with http_for(endpoint) as http:
        agent = Agent(
            model_for(endpoint, http),
            name=assignment.node,
            instructions=INSTRUCTIONS.format(role=assignment.role, node=assignment.node),
            tools=Toolset(assignment.sandbox, assignment.spec, deadline, assignment.run_check).tools(),
            output_type=ToolOutput(assignment.answer, name="answer", description="Hand in your answer."),
            model_settings={"thinking": endpoint.effort} if endpoint.effort else None,
            retries={"tools": BAD_TOOL_CALLS, "output": CORRECTIONS},
            capabilities=[
                RetryOnModelErrors(max_attempts=REQUEST_ATTEMPTS, initial_delay=2, max_delay=120),
                RaiseContentFilterError(),
            ],
        )
        try:
            return await _converse(agent, assignment, deadline, token)
        finally:
            relay.cancel()


async def _converse(
    agent: Agent[object, A], assignment: Assignment[A], deadline: Deadline, token: CancellationToken
) -> A:
    """Starts afresh from a full context window. Unlike the vendors' compaction, that works on any API."""
    prompt, fresh_starts = assignment.prompt, 0
    corrections, memory = _Corrections(), assignment.memory
    history = ModelMessagesTypeAdapter.validate_json(memory.saved) if memory and memory.saved else None
    if memory and MASK in (memory.saved or ""):
        prompt += REDACTION_NOTE
    while True:
        narrator = _Narrator(assignment)
        assignment.log.prompt(prompt)
        try:
            finished = await agent.run(
                prompt,
                message_history=history,
                # Gateways use the header to keep a conversation on the server that has it cached.
                model_settings={"cache": True, "extra_headers": {"X-Session-Id": str(uuid.uuid4())}},
                capabilities=[narrator, corrections],
                usage_limits=UsageLimits(request_limit=None),
                timeout=deadline.remaining(),
                cancellation_token=token,
            )
        except ModelContextWindowExceededError:
            if not (narrator.tail or history) or fresh_starts == FRESH_STARTS:
                raise
            assignment.log.report(diagnostic("the context window is full: starting afresh from the files"))
            prompt, fresh_starts = assignment.prompt + FRESH_START + narrator.tail, fresh_starts + 1
            history = None
        else:
            if memory:
                memory.save(_redacted_json(finished.all_messages(), assignment.log.redact))
            assignment.log.report(result(finished.output.model_dump(mode="json")))
            return finished.output


def _redacted_json(history: list[ModelMessage], redact: Redactor) -> str:
    """The prompts, replies, tool calls and results of a conversation, with each string redacted.

    Thinking, signatures and item ids are left out. A provider rejects signed thinking once it or an earlier
    message has changed, and encrypted thinking may hold a secret that the redactor cannot see.
    """

    def redacted(part: Any) -> dict[str, object]:
        data = to_jsonable_python(part)
        if isinstance(part, ToolCallPart):
            data["args"] = part.args_as_dict()  # In a JSON string, escapes would hide a secret.
        texts = {name: redact.within(data[name]) for name in data.keys() & {"tool_name", "content", "args"}}
        return texts | {
            name: data[name] for name in data.keys() & {"part_kind", "tool_call_id", "outcome", "retry"}
        }

    saved = [
        {
            "kind": message.kind,
            "parts": [redacted(part) for part in message.parts if part.part_kind != "thinking"],
        }
        for message in history
    ]
    return json.dumps(saved)


async def _relay(cancel: Event, token: CancellationToken) -> None:
    while not cancel.is_set():
        await asyncio.sleep(0.05)
    token.cancel()


@dataclass
class _Corrections(AbstractCapability[object]):
    """Counts prose and invalid answers together, where the library gives each a budget of its own."""

    given: int = 0

    async def before_model_request(
        self, ctx: RunContext[object], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        self.given += any(
            isinstance(part, RetryFeedbackPart)
            or (isinstance(part, ToolReturnPart) and part.tool_name == "answer" and part.outcome == "retried")
            for part in request_context.messages[-1].parts
        )
        if self.given > CORRECTIONS:
            raise UnexpectedModelBehavior(f"No valid answer after {CORRECTIONS} corrections")
        return request_context


@dataclass
class _Narrator(AbstractCapability[object]):
    """Reports one conversation's words and cost as it goes."""

    assignment: Assignment[Any]
    tail: str = ""

    async def before_model_request(
        self, ctx: RunContext[object], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        for part in request_context.messages[-1].parts:
            if isinstance(part, ToolReturnPart):
                self._write(tool_result(part.tool_name, part.model_response_str()))
            elif isinstance(part, RetryFeedbackPart):
                self._write(tool_result("correction", part.model_response()))
        self.assignment.admit()
        return request_context

    async def after_model_request(
        self, ctx: RunContext[object], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        for part in response.parts:
            if isinstance(part, TextPart):
                self._write(AgentEvent("text", part.content))
            elif isinstance(part, ThinkingPart) and part.content:
                self.assignment.log.report(AgentEvent("thinking", part.content))
            elif isinstance(part, ToolCallPart):
                self._write(tool_call(part.tool_name, part.args_as_dict()))
        usage = response.usage
        self.assignment.charge(Spend(tokens=usage.total_tokens, dollars=float(usage.cost or 0)))
        return response

    def _write(self, event: AgentEvent) -> None:
        self.assignment.log.report(event)
        self.tail = (self.tail + event.readable)[-RECALLED_CHARACTERS:]
