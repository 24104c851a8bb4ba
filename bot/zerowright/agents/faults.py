"""Says what a model's failure means to the operator, and what to do about it."""

from pydantic_ai import exceptions as errors

from zerowright.agents.base import CORRECTIONS
from zerowright.agents.endpoints import Endpoint
from zerowright.core.errors import AgentFault, FaultKind
from zerowright.core.text import one_line

_MODELS = "Set the runtime's `models` in config.yml"

# The first match wins.
_MEANINGS: tuple[tuple[type[Exception], FaultKind, str], ...] = (
    (errors.ModelAuthenticationError, "provider", "The provider refused access to {model}. {mend_key}"),
    (errors.ModelNotFoundError, "provider", "The provider has no {model}. {models}, and check `base_url`."),
    (
        errors.ModelQuotaExceededError,
        "limit",
        "The quota for {model} is used up. Add credit, then try again.",
    ),
    (errors.ModelRateLimitError, "limit", "{model} stayed rate-limited. Try later, or lower `concurrency`."),
    (errors.ModelContextWindowExceededError, "limit", "The job is too large for {model}. Split the task."),
    (errors.ModelConnectionError, "provider", "{model} is unreachable. Check the network and `base_url`."),
    (errors.ModelRequestRejectedError, "provider", "{model} rejected the request. Check its connection."),
    (errors.ModelAPIError, "provider", "The provider of {model} failed. Try again later."),
    (errors.ContentFilterError, "refusal", "{model} refused the task. Reword it, or use another model."),
    (errors.OutputTokenLimitExceeded, "limit", "{model} ran out of output tokens. Split the task."),
    (
        errors.OutputRetriesExceeded,
        "malformed",
        "{model} gave no valid answer after {corrections} corrections. {models} to a stronger one.",
    ),
    (errors.AgentRunError, "malformed", "{model} gave unusable replies. {models} to a stronger one."),
)


def fault_for(error: errors.AgentRunError, endpoint: Endpoint) -> AgentFault:
    kind, template = next((kind, text) for family, kind, text in _MEANINGS if isinstance(error, family))
    message = template.format(
        model=f"`{endpoint.model}`",
        models=_MODELS,
        corrections=CORRECTIONS,
        mend_key=f"Set {endpoint.key_source} to a valid key."
        if endpoint.key_source
        else "Name the variable that holds its key as the connection's `key_env` in config.yml.",
    )
    if isinstance(error, errors.ModelHTTPError):
        detail = f"HTTP {error.status_code}: {error.body}"
    else:
        detail = error.message
    if endpoint.key:
        # Servers quote the keys that they reject, and a short one is below the redactor's notice.
        detail = detail.replace(endpoint.key, "[key]")
    return AgentFault(kind, f"{message} ({one_line(detail)})")
