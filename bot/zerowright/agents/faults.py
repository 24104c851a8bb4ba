"""Classifies a model request's failure, and tells the operator what to do about it."""

from enum import Enum

from zerowright.agents.base import MAX_CORRECTIONS
from zerowright.agents.endpoints import Endpoint
from zerowright.core.errors import AgentFault, FaultKind
from zerowright.core.text import one_line

_MODELS = "Set the runtime's `models` in config.yml"


class FaultCause(Enum):
    KEY = "provider", "The provider refused access to {model}. {key_fix}"
    NO_MODEL = "provider", "The provider has no {model}. {models}, and check `base_url`."
    QUOTA = "limit", "The quota for {model} is used up. Add credit, then try again."
    RATE = "limit", "{model} stayed rate-limited. Try later, or lower `concurrency`."
    CONTEXT = "limit", "The job is too large for {model}. Split the task."
    UNREACHABLE = "provider", "{model} is unreachable. Check the network and `base_url`."
    REJECTED = "provider", "{model} rejected the request. Check its connection."
    OUTAGE = "provider", "The provider of {model} failed. Try again later."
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

    def fault(self, endpoint: Endpoint, detail: str) -> AgentFault:
        message = self._template.format(
            model=f"`{endpoint.model}`",
            models=_MODELS,
            corrections=MAX_CORRECTIONS,
            key_fix=f"Set {endpoint.key_source} to a valid key."
            if endpoint.key_source
            else "Name the variable that holds its key as the connection's `key_env` in config.yml.",
        )
        return AgentFault(self.kind, f"{message} ({one_line(without_key(detail, endpoint))})")


# Providers report these as 400 or 429, so only the body tells them from other failures.
_WORDS = {
    FaultCause.KEY: ("api_key_invalid",),
    FaultCause.QUOTA: ("insufficient_quota", "credit balance", "usage limit", "usage_limit"),
    FaultCause.CONTEXT: ("prompt is too long", "context_length_exceeded", "maximum number of tokens"),
}
_STATUSES = {401: FaultCause.KEY, 402: FaultCause.QUOTA, 403: FaultCause.KEY, 404: FaultCause.NO_MODEL}
_STATUSES |= {408: FaultCause.OUTAGE, 413: FaultCause.CONTEXT, 429: FaultCause.RATE}


def cause_of(status: int, body: str) -> FaultCause:
    if status >= 500:
        return FaultCause.OUTAGE
    named = (cause for cause, words in _WORDS.items() if any(word in body.lower() for word in words))
    return next(named, _STATUSES.get(status, FaultCause.REJECTED))


def without_key(text: str, endpoint: Endpoint) -> str:
    """Masks the key. Servers quote the keys that they reject, and the redactor ignores a short one."""
    return text.replace(endpoint.key, "[key]") if endpoint.key else text
