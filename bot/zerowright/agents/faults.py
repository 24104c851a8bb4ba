"""Classifies a model request's failure, and tells the operator what to do about it."""

import re
from dataclasses import dataclass
from enum import Enum
from typing import Any

from zerowright.agents.base import MAX_CORRECTIONS
from zerowright.agents.endpoints import Endpoint
from zerowright.core.errors import AgentFault, FaultKind
from zerowright.core.text import one_line

WEB_PAGE_ERROR = {
    "code": 502,
    "message": "A web page came in place of the reply. Check the proxy and `base_url`.",
}
"""The error to report when a reply has status 200 but is a web page, such as a proxy's."""

_MODELS = "Set the runtime's `models` in config.yml"


class Overloaded(AgentFault):
    """The provider has no capacity just now. The node can be tried again in a few minutes."""


class TooLarge(AgentFault):
    """The job outgrew the model's context or output, or the agent's turns. Waiting does not help."""


class FaultCause(Enum):
    """Why a request failed, with the kind of fault and the message that it ends a node with."""

    KEY = "provider", "The provider refused access to {model}. {key_fix}"
    NO_MODEL = "provider", "The provider has no {model}. {models}, and check `base_url`."
    QUOTA = "limit", "The quota for {model} is used up. Add credit, then try again."
    RATE = "limit", "{model} stayed rate-limited. Try later, or lower `concurrency`."
    CONTEXT = "limit", "The job is too large for the context window of {model}. Split the task."
    UNREACHABLE = "provider", "{model} is unreachable. Check the network and `base_url`."
    REJECTED = "provider", "{model} rejected the request. Check its connection."
    OUTAGE = "provider", "The provider of {model} failed. Try again later."
    OVERLOADED = "provider", "The provider of {model} stayed overloaded. Try again later."
    INTERRUPTED = "provider", "The replies of {model} were cut short. Try again later."
    REFUSAL = "refusal", "{model} refused the task. Reword it, or use another model."
    OUTPUT = "limit", "{model} ran out of output tokens. Split the task."
    NO_ANSWER = (
        "malformed",
        "{model} gave no valid answer after {corrections} corrections. {models} to a stronger one.",
    )
    UNUSABLE = "malformed", "{model} gave unusable replies. {models} to a stronger one."

    def __init__(self, kind: FaultKind, template: str) -> None:
        self.kind: FaultKind = kind
        self._template = template

    @property
    def is_transient(self) -> bool:
        return self.name in ("RATE", "UNREACHABLE", "OUTAGE", "OVERLOADED", "INTERRUPTED")

    def fault(self, endpoint: Endpoint, detail: str) -> AgentFault:
        message = self._template.format(
            model=f"`{endpoint.model}`",
            models=_MODELS,
            corrections=MAX_CORRECTIONS,
            key_fix=_key_fix(endpoint),
        )
        fault: type[AgentFault] = Overloaded if self is FaultCause.OVERLOADED else AgentFault
        if self in (FaultCause.CONTEXT, FaultCause.OUTPUT):
            fault = TooLarge
        return fault(self.kind, f"{message} ({one_line(without_key(detail, endpoint))})")


@dataclass(frozen=True)
class Failure:
    """One failed request."""

    cause: FaultCause
    detail: str
    """The provider's own words."""
    retry_after: float | None = None

    def fault(self, endpoint: Endpoint) -> AgentFault:
        return self.cause.fault(endpoint, self.detail)


_OVERFLOW = (
    r"(prompt|input) (is )?too long",  # Anthropic, Bedrock, Ollama
    r"context.(length|window|size).(has been )?exceeded",  # OpenAI, Z.ai, llama.cpp
    r"exceed(s|ed)?.{0,30} context.(length|window|size|limit)",  # llama.cpp, OpenAI, LiteLLM
    r"maximum (context|prompt|model|allowed input) length",  # vLLM, OpenRouter, Mistral, xAI
    r"(greater|longer) than the .{0,12}context length|context length of only",  # LM Studio, Together
    r"maximum number of tokens",  # Gemini
    r"reduce the length of the messages",  # Groq, Cerebras
    r"context window exceeds|exceeded model token limit",  # MiniMax, Kimi
    r"range of input length|prompt exceeds max length",  # Alibaba, Z.ai
    r"prompt token count of \d+ exceeds",  # GitHub Copilot
    r"`inputs` tokens \+ `max_new_tokens`",  # Text Generation Inference
)
# Providers report these under many statuses, so only the body tells them from other failures.
_WORDS = {
    FaultCause.KEY: "api_key_invalid",
    FaultCause.QUOTA: "insufficient_quota|credit balance|usage.limit",
    FaultCause.CONTEXT: "|".join(_OVERFLOW),
}
_STATUSES = {401: FaultCause.KEY, 402: FaultCause.QUOTA, 403: FaultCause.KEY, 404: FaultCause.NO_MODEL}
_STATUSES |= {408: FaultCause.OUTAGE, 413: FaultCause.CONTEXT, 429: FaultCause.RATE}
_STATUSES |= {529: FaultCause.OVERLOADED}
# llama.cpp and Ollama answer an unsupported request with 500, although no retry can succeed.
_PERMANENT_500 = re.compile("is not supported|does not support|requires --|Jinja Exception")

# For an error inside a successful reply: the status that goes with a word of its `code` or `type`.
_STATUS_BY_WORD = {
    "overloaded": 529,
    "rate_limit": 429,
    "authentication": 401,
    "api_key": 401,
    "permission": 403,
    "not_found": 404,
    "billing": 402,
    "invalid": 400,
    "bad_request": 400,
}


def cause_of(status: int, body: str) -> FaultCause:
    """What an error reply means. A gateway may wrap any upstream error in a 5xx."""
    for cause, words in _WORDS.items():
        if re.search(words, body, re.IGNORECASE) and (cause, status) != (FaultCause.CONTEXT, 429):
            return cause
    if status >= 500 and "overloaded" in body.lower():
        return FaultCause.OVERLOADED
    if status >= 500 and _PERMANENT_500.search(body):
        return FaultCause.REJECTED
    return _STATUSES.get(status, FaultCause.OUTAGE if status >= 500 else FaultCause.REJECTED)


def error_in(message: Any) -> dict[str, Any] | None:
    """The error in the body of a successful reply, or in one event of its stream."""
    match message:
        case {"error": dict(error)} | {"response": {"error": dict(error)}} if error:
            return error
        case {"choices": [{"error": dict(error)}, *_]} | [{"error": dict(error)}, *_] if error:
            return error
        case {"error": str(text)} if text:
            return {"message": text}
        case {"type": "error"} | {"object": "error"}:
            return dict(message)
    return None


def status_of(error: Any) -> int:
    """The HTTP status that an error object stands for. The default, 502, gets the request retried."""
    error = error_in(error) or error
    fields = [str(error.get(name)) for name in ("code", "status", "type")] if isinstance(error, dict) else []
    statuses = [int(field) for field in fields if re.fullmatch(r"[45]\d\d", field)]
    statuses += [status for word, status in _STATUS_BY_WORD.items() if word in " ".join(fields).lower()]
    return statuses[0] if statuses else 502


def _key_fix(endpoint: Endpoint) -> str:
    if endpoint.key_source:
        return f"Set {endpoint.key_source} to a valid key."
    if endpoint.vendor.is_cloud:
        return "Check this host's credentials for that cloud, and that they may use the model."
    return "Name the variable that holds its key as the connection's `key_env` in config.yml."


def without_key(text: str, endpoint: Endpoint) -> str:
    """Masks the key. Servers quote the keys that they reject, and the redactor ignores a short one."""
    if not endpoint.key:
        return text
    # JSON encoders may escape punctuation: PHP's writes `\/`, and .NET's `\u002B`.
    spellings = (
        char if char.isalnum() else rf"(?:\\{{0,3}}{re.escape(char)}|\\{{1,2}}u(?i:{ord(char):04x}))"
        for char in endpoint.key
    )
    return re.sub("".join(spellings), "[key]", text)
