"""The `builtin` harness: the loop and the key stay on the host, and the tools run in the sandbox."""

import asyncio
import json
import uuid
from dataclasses import dataclass
from threading import Event
from typing import Any

import pydantic_ai
from pydantic_ai import Agent, CancellationToken, RunContext, ToolOutput, UsageLimits, exceptions, messages
from pydantic_ai.capabilities import AbstractCapability, RaiseContentFilterError, RetryOnModelErrors
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import ModelRequestContext
from pydantic_core import to_jsonable_python

from zerowright.agents.base import MAX_CORRECTIONS, A, Assignment, Deadline
from zerowright.agents.builtin.models import fault_for, http_client_for, model_for
from zerowright.agents.builtin.tools import Toolset
from zerowright.agents.endpoints import Endpoint
from zerowright.core.agent_events import AgentEvent, diagnostic, result, tool_call, tool_result
from zerowright.core.errors import Cancelled
from zerowright.core.redaction.redactor import MASK, Redactor
from zerowright.core.spend import Spend

# The banner writes to our terminal, and brings a daily update check with it.
pydantic_ai.BANNER_ENABLED = False

REQUEST_ATTEMPTS = 6
MAX_BAD_TOOL_CALLS = 10
MAX_RESTARTS = 3
TAIL_CHARACTERS = 12_000

# What is saved of each part of a message. A redacted structure field would no longer load.
_TEXT_FIELDS = {"content", "tool_name", "args"}
_STRUCTURE_FIELDS = {"part_kind", "tool_call_id", "outcome", "retry"}

INSTRUCTIONS = """\
Role: {role}. Node: {node}.
You work alone in a sandbox, in the root of a repository. Nobody reads your messages or replies to them.
When you have finished, call the `answer` tool. Only that call counts as your answer."""

RESTART_NOTE = """

You began this job already, and filled your context window. The files are as you left them.
Look at `git status` and `git diff`, then carry on. Your transcript ended with:

"""

REDACTION_NOTE = f"""

Secrets in the earlier messages were replaced with {MASK}. Do not copy that into a file: reread the file."""


def run(assignment: Assignment[A], endpoint: Endpoint) -> A:
    deadline = Deadline(assignment.seconds)
    try:
        return asyncio.run(_run_agent(assignment, endpoint, deadline))
    except exceptions.RunTimedOut:
        raise deadline.fault() from None
    except exceptions.RunCancelled:
        raise Cancelled from None
    except exceptions.AgentRunError as error:
        raise fault_for(error, endpoint) from None


async def _run_agent(assignment: Assignment[A], endpoint: Endpoint, deadline: Deadline) -> A:
    token = CancellationToken()
    canceller = asyncio.create_task(_forward_cancel(assignment.spec.cancel, token))
    async with http_client_for(endpoint) as http:
        agent = Agent(
            model_for(endpoint, http),
            name=assignment.node,
            instructions=INSTRUCTIONS.format(role=assignment.role, node=assignment.node),
            tools=Toolset(assignment.sandbox, assignment.spec, deadline, assignment.run_check).tools(),
            output_type=ToolOutput(assignment.answer, name="answer", description="Hand in your answer."),
            model_settings={"thinking": endpoint.effort} if endpoint.effort else None,
            retries={"tools": MAX_BAD_TOOL_CALLS, "output": MAX_CORRECTIONS},
            capabilities=[
                RetryOnModelErrors(max_attempts=REQUEST_ATTEMPTS, initial_delay=2, max_delay=120),
                RaiseContentFilterError(),
            ],
        )
        try:
            return await _run_conversation(agent, assignment, deadline, token)
        finally:
            canceller.cancel()


async def _run_conversation(
    agent: Agent[object, A], assignment: Assignment[A], deadline: Deadline, token: CancellationToken
) -> A:
    """Starts a new conversation when the context window fills. Unlike compaction, that works on any API."""
    prompt, restarts = assignment.prompt, 0
    hooks, conversation, history = _Hooks(assignment), assignment.conversation, None
    if conversation and conversation.saved:
        history = messages.ModelMessagesTypeAdapter.validate_json(conversation.saved)
        prompt += REDACTION_NOTE if MASK in conversation.saved else ""
    while True:
        assignment.log.prompt(prompt)
        try:
            finished = await agent.run(
                prompt,
                message_history=history,
                # Gateways use the header to keep a conversation on the server that has it cached.
                model_settings={"cache": True, "extra_headers": {"X-Session-Id": str(uuid.uuid4())}},
                capabilities=[hooks],
                usage_limits=UsageLimits(request_limit=None),
                timeout=deadline.remaining(),
                cancellation_token=token,
            )
        except exceptions.ModelContextWindowExceededError:
            if not (hooks.tail or history) or restarts == MAX_RESTARTS:
                raise
            assignment.log.report(diagnostic("the context window is full: starting again from the files"))
            prompt, restarts = assignment.prompt + RESTART_NOTE + hooks.tail, restarts + 1
            history, hooks.tail = None, ""
        else:
            if conversation:
                conversation.save(_redacted_json(finished.all_messages(), assignment.log.redact))
            assignment.log.report(result(finished.output.model_dump(mode="json")))
            return finished.output


def _redacted_json(history: list[messages.ModelMessage], redact: Redactor) -> str:
    """The prompts, replies, tool calls and results of a conversation, with each string redacted.

    Thinking, signatures and item ids are left out. A provider rejects signed thinking once it or an earlier
    message has changed, and encrypted thinking may hold a secret that the redactor cannot see.
    """

    def redacted(part: object) -> dict[str, object]:
        data = to_jsonable_python(part)
        if isinstance(part, messages.ToolCallPart):
            data["args"] = part.args_as_dict()  # In a JSON string, escapes would hide a secret.
        text = {name: redact.json_data(data[name]) for name in data.keys() & _TEXT_FIELDS}
        return text | {name: data[name] for name in data.keys() & _STRUCTURE_FIELDS}

    saved = []
    for message in history:
        parts = [redacted(part) for part in message.parts if not isinstance(part, messages.ThinkingPart)]
        saved.append({"kind": message.kind, "parts": parts})
    return json.dumps(saved)


async def _forward_cancel(cancel: Event, token: CancellationToken) -> None:
    while not cancel.is_set():
        await asyncio.sleep(0.05)
    token.cancel()


@dataclass
class _Hooks(AbstractCapability[object]):
    """Runs around each model request: logs it, checks the budget, charges it and limits corrections."""

    assignment: Assignment[Any]
    tail: str = ""
    """The end of the current conversation's transcript."""
    corrections: int = 0
    """Prose replies and invalid answers together. The library would count each kind separately."""

    async def before_model_request(
        self, ctx: RunContext[object], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        is_correction = False
        for part in request_context.messages[-1].parts:
            if isinstance(part, messages.ToolReturnPart):
                self._write(tool_result(part.tool_name, part.model_response_str()))
                is_correction |= part.tool_name == "answer" and part.outcome == "retried"
            elif isinstance(part, messages.RetryFeedbackPart):
                self._write(tool_result("correction", part.model_response()))
                is_correction = True
        self.assignment.check_budget()
        self.corrections += is_correction
        if self.corrections > MAX_CORRECTIONS:
            raise exceptions.UnexpectedModelBehavior(f"No valid answer after {MAX_CORRECTIONS} corrections")
        return request_context

    async def after_model_request(
        self, ctx: RunContext[object], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        for part in response.parts:
            if isinstance(part, messages.TextPart):
                self._write(AgentEvent("text", part.content))
            elif isinstance(part, messages.ThinkingPart) and part.content:
                self.assignment.log.report(AgentEvent("thinking", part.content))
            elif isinstance(part, messages.ToolCallPart):
                self._write(tool_call(part.tool_name, part.args_as_dict()))
        usage = response.usage
        self.assignment.charge(Spend(tokens=usage.total_tokens, dollars=float(usage.cost or 0)))
        return response

    def _write(self, event: AgentEvent) -> None:
        self.assignment.log.report(event)
        self.tail = (self.tail + event.readable)[-TAIL_CHARACTERS:]
