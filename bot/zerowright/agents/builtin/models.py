"""Builds the pydantic-ai model for an endpoint, importing only its SDK, and turns errors into faults."""

import httpx2  # pydantic-ai accepts no other client. The rest of our code uses `requests`.
from pydantic_ai import exceptions as errors
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from zerowright.agents import endpoints
from zerowright.agents.endpoints import ANTHROPIC, GOOGLE, OPENAI, OPENROUTER, Endpoint
from zerowright.agents.faults import FaultCause
from zerowright.core.errors import AgentFault

MAX_TOKENS = 32_000

# Given no key, an SDK would look for one in the process's environment.
_NO_KEY = "no-key"

# The first match wins.
_CAUSES: dict[type[Exception], FaultCause] = {
    errors.ModelAuthenticationError: FaultCause.KEY,
    errors.ModelNotFoundError: FaultCause.NO_MODEL,
    errors.ModelQuotaExceededError: FaultCause.QUOTA,
    errors.ModelRateLimitError: FaultCause.RATE,
    errors.ModelContextWindowExceededError: FaultCause.CONTEXT,
    errors.ModelConnectionError: FaultCause.UNREACHABLE,
    errors.ModelRequestRejectedError: FaultCause.REJECTED,
    errors.ModelAPIError: FaultCause.OUTAGE,
    errors.ContentFilterError: FaultCause.REFUSAL,
    errors.OutputTokenLimitExceeded: FaultCause.OUTPUT,
    errors.OutputRetriesExceeded: FaultCause.NO_ANSWER,
    errors.AgentRunError: FaultCause.UNUSABLE,
}


def fault_for(error: errors.AgentRunError, endpoint: Endpoint) -> AgentFault:
    cause = next(cause for family, cause in _CAUSES.items() if isinstance(error, family))
    if isinstance(error, errors.ModelHTTPError):
        return cause.fault(endpoint, f"HTTP {error.status_code}: {error.body}")
    return cause.fault(endpoint, error.message)


def http_client_for(endpoint: Endpoint) -> httpx2.AsyncClient:
    key = endpoint.key or _NO_KEY

    async def restore_key(request: httpx2.Request) -> None:
        """Restores our key: the SDKs let their `*_CUSTOM_HEADERS` variables override it."""
        for header, value in (("Authorization", f"Bearer {key}"), ("X-Api-Key", key)):
            if header in request.headers:
                request.headers[header] = value

    timeout = httpx2.Timeout(endpoints.REQUEST_SECONDS, connect=endpoints.CONNECT_SECONDS)
    return httpx2.AsyncClient(timeout=timeout, event_hooks={"request": [restore_key]})


def model_for(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    key = endpoint.key or _NO_KEY
    url = endpoint.base_url
    # The other APIs default to the model's own maximum, and small local models refuse a larger one.
    capped = ModelSettings(max_tokens=MAX_TOKENS)

    if endpoint.vendor is ANTHROPIC:
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AnthropicProvider(api_key=key, base_url=url, http_client=http)
        return AnthropicModel(endpoint.model, provider=anthropic, settings=capped)

    if endpoint.vendor is GOOGLE:
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        google = GoogleProvider(api_key=key, base_url=url, http_client=http)
        return GoogleModel(endpoint.model, provider=google)

    if endpoint.vendor is OPENROUTER:
        from pydantic_ai.models.openrouter import OpenRouterModel
        from pydantic_ai.providers.openrouter import OpenRouterProvider

        openrouter = OpenRouterProvider(api_key=key, base_url=url, http_client=http)
        return OpenRouterModel(endpoint.model, provider=openrouter, settings=capped)

    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    openai = OpenAIProvider(api_key=key, base_url=url, http_client=http)
    if endpoint.vendor is OPENAI:
        return OpenAIResponsesModel(endpoint.model, provider=openai)
    profile = openai.model_profile(endpoint.model) or {}
    if profile.get("openai_chat_function_tools_require_reasoning_off"):
        return OpenAIChatModel(endpoint.model, provider=openai, settings=ModelSettings(thinking=False))
    return OpenAIChatModel(endpoint.model, provider=openai)
