"""Sends each of the built-in agent's requests: streams the reply to the log, charges for it and retries."""

import asyncio
import re
from dataclasses import replace
from itertools import count
from typing import Any

from pydantic_ai import exceptions as errors
from pydantic_ai import messages
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings

from zerowright.agents.base import Assignment
from zerowright.agents.builtin.history import events_in
from zerowright.agents.endpoints import Endpoint
from zerowright.agents.faults import Failure, FaultCause, cause_of, status_of
from zerowright.agents.prices import CHARACTERS_PER_TOKEN, Tokens, spend_of
from zerowright.agents.retries import waits_before_retry
from zerowright.core.agent_events import diagnostic
from zerowright.core.surrogates import well_formed, well_formed_data, well_formed_json

# The first match wins.
_CAUSES: dict[type[Exception], FaultCause] = {
    errors.ModelAuthenticationError: FaultCause.KEY,
    errors.ModelNotFoundError: FaultCause.NO_MODEL,
    errors.ModelQuotaExceededError: FaultCause.QUOTA,
    errors.ModelRateLimitError: FaultCause.RATE,
    errors.ModelOverloadedError: FaultCause.OVERLOADED,
    errors.ModelContextWindowExceededError: FaultCause.CONTEXT,
    errors.ModelConnectionError: FaultCause.UNREACHABLE,
    errors.ModelEmptyResponseError: FaultCause.INTERRUPTED,
    errors.ModelRequestRejectedError: FaultCause.REJECTED,
    errors.ModelAPIError: FaultCause.OUTAGE,
    errors.ContentFilterError: FaultCause.REFUSAL,
    errors.OutputTokenLimitExceeded: FaultCause.OUTPUT,
    errors.OutputRetriesExceeded: FaultCause.NO_ANSWER,
    errors.AgentRunError: FaultCause.UNUSABLE,
}
_NAMES_TOOL_CHOICE = re.compile(r"tool.?choice|forced (tool|function)", re.IGNORECASE)
_NAMES_THINKING = re.compile(r"thinking|reasoning.effort", re.IGNORECASE)
_NAMES_STREAMING = re.compile(r"\bstream", re.IGNORECASE)


def failure_of(error: errors.AgentRunError) -> Failure:
    """What the library's error means. It knows the big vendors' wording, and `cause_of` the others'."""
    cause = next(cause for family, cause in _CAUSES.items() if isinstance(error, family))
    if isinstance(error, errors.ModelConnectionError) and error.phase == "read":
        return Failure(FaultCause.INTERRUPTED, error.message)
    if cause is FaultCause.OUTPUT:  # The library's message names a setting that we do not have.
        return Failure(cause, "the reply stopped at the length limit")
    if not isinstance(error, errors.ModelAPIError):
        return Failure(cause, error.message)
    if isinstance(error, errors.ModelHTTPError):
        status, detail = error.status_code, f"HTTP {error.status_code}: {error.body}"
        is_vague = cause in (FaultCause.OUTAGE, FaultCause.REJECTED)
    else:
        status, detail, is_vague = status_of(error.body), error.message, cause is FaultCause.OUTAGE
    if is_vague:
        cause = cause_of(status, f"{error.message} {error.body}")
    return Failure(cause, detail, error.retry_after)


class RequestSender(WrapperModel):
    """A model that hands on only whole replies, so that one which breaks off can be asked for again."""

    def __init__(self, model: Model, endpoint: Endpoint, assignment: Assignment[Any]) -> None:
        super().__init__(model)
        self._endpoint, self._assignment = endpoint, assignment
        self._has_answered = self._wrote_only_prose = False
        self._streams = self._thinks = True
        self._forces_tools: bool | None = None
        """Set once the server rejects a `tool_choice`. Until then, a call is forced only after prose."""

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        for attempt in count(1):
            self._assignment.check_budget()
            settings: ModelSettings = {**(model_settings or {})}
            if not self._thinks:
                settings.pop("thinking", None)
            force = self._wrote_only_prose if self._forces_tools is None else self._forces_tools
            parameters = replace(model_request_parameters, allow_text_output=not force)
            try:
                return await self._send(messages, settings, parameters)
            except errors.ModelAPIError as error:
                failure = failure_of(error)
                if failure.cause is FaultCause.CONTEXT:
                    raise errors.ModelContextWindowExceededError(self.model_name, failure.detail) from None
                if self._adapts_to(failure, force):
                    continue
                if not failure.cause.is_transient:
                    raise  # As it is, since a capability may know how to recover.
            for seconds in waits_before_retry(
                failure, attempt, self._endpoint, self._assignment, has_progress=self._has_answered
            ):
                await asyncio.sleep(seconds)
        raise AssertionError("`waits_before_retry` gives up")

    def _adapts_to(self, failure: Failure, forced: bool) -> bool:
        """Changes an option that the server has rejected by name. Returns whether there was one."""
        if failure.cause.is_transient:
            return False
        if self._forces_tools is None and _NAMES_TOOL_CHOICE.search(failure.detail):
            self._forces_tools, option = not forced, "this `tool_choice`"
        elif self._streams and _NAMES_STREAMING.search(failure.detail):
            self._streams, option = False, "streaming"
        elif self._thinks and not self._endpoint.effort and _NAMES_THINKING.search(failure.detail):
            self._thinks, option = False, "thinking"
        else:
            return False
        self._assignment.log.report(diagnostic(f"{option} fails on this server: asking again without it"))
        return True

    async def _send(
        self, history: list[ModelMessage], settings: ModelSettings, parameters: ModelRequestParameters
    ) -> ModelResponse:
        log = self._assignment.log
        if self._streams:
            async with self.wrapped.request_stream(history, settings, parameters) as stream:
                try:
                    async for event in stream:
                        log.write_unfinished(_live_text(event))
                finally:
                    self._charge(history, response := stream.get())
        else:
            self._charge(history, response := await self.wrapped.request(history, settings, parameters))
        self._require_whole(response)
        response = replace(response, parts=[*map(_well_formed_part, response.parts)])
        self._has_answered, self._wrote_only_prose = True, not response.tool_calls
        for each in events_in(response):
            (log.record if self._streams and each.kind != "tool_call" else log.report)(each)
        return response

    def _require_whole(self, response: ModelResponse) -> None:
        reason = (response.provider_details or {}).get("finish_reason")
        if reason == "model_context_window_exceeded" or _filled_a_local_window(response):
            raise errors.ModelContextWindowExceededError(
                self.model_name, "the reply filled the context window"
            )
        if response.finish_reason == "error" and not response.parts:
            raise errors.ModelEmptyResponseError(self.model_name, f"the reply ended with `{reason}`")
        if self._streams and not (response.finish_reason or reason):
            raise errors.ModelEmptyResponseError(self.model_name, "the stream had no last event")
        if self._streams and self._lost_arguments(response):
            raise errors.ModelRequestRejectedError(self.model_name, "the stream lost a call's arguments")

    def _lost_arguments(self, response: ModelResponse) -> bool:
        """llama.cpp gives a streamed Responses call no `id`, so the library cannot match its arguments."""
        is_responses = self._endpoint.vendor.api == "openai-responses"
        return is_responses and any(not (call.id or call.args) for call in response.tool_calls)

    def _charge(self, history: list[ModelMessage], response: ModelResponse) -> None:
        """Charges for a reply. If it ended before it gave its token counts, they are estimated."""
        usage = response.usage
        written = usage.output_tokens
        if not (written and response.finish_reason):
            written = max(written, _estimated_tokens([response]))
        read = usage.input_tokens or _estimated_tokens(history)
        tokens = Tokens(read, written, usage.cache_read_tokens, usage.cache_write_tokens)
        billed = None if usage.cost is None else float(usage.cost)
        self._assignment.charge(spend_of(tokens, self._endpoint, response.model_name or "", billed))


def _well_formed_part(part: messages.ModelResponsePart) -> messages.ModelResponsePart:
    """Replaces lone surrogates, which would fail the answer's validation and every later request."""
    match part:
        case messages.TextPart() | messages.ThinkingPart():
            return replace(part, content=well_formed(part.content))
        case messages.ToolCallPart(args=str(text)):
            return replace(part, args=well_formed_json(text))
        case messages.ToolCallPart(args=dict(arguments)):
            return replace(part, args=well_formed_data(arguments))
    return part


def _filled_a_local_window(response: ModelResponse) -> bool:
    """llama.cpp and vLLM report only a length limit, but their windows are multiples of 256 tokens."""
    total = response.usage.total_tokens
    return response.finish_reason == "length" and total > 0 and (total + 1) % 256 <= 2


def _estimated_tokens(history: list[ModelMessage]) -> int:
    prompts = (part for each in history for part in each.parts if isinstance(part, messages.UserPromptPart))
    size = sum(len(prompt.content) for prompt in prompts)
    size += sum(len(event.text) for message in history for event in events_in(message))
    return size // CHARACTERS_PER_TOKEN


def _live_text(event: messages.ModelResponseStreamEvent) -> str:
    """What an event adds to the readable log. A tool call is logged once it is whole."""
    match event:
        case messages.PartStartEvent(part=messages.TextPart(content=text)):
            return text
        case messages.PartStartEvent(part=messages.ThinkingPart(content=text)):
            return f"(thinking)\n{text}"
        case messages.PartDeltaEvent(delta=messages.TextPartDelta() | messages.ThinkingPartDelta() as delta):
            return delta.content_delta or ""
        case messages.PartEndEvent(part=messages.TextPart() | messages.ThinkingPart()):
            return "\n\n"
    return ""
