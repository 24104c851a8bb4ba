"""The four model APIs: which requests the broker forwards, and how a reply reports its cost and its end."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from zerowright.agents.broker.provider_tools import remove_provider_tools
from zerowright.agents.endpoints import Endpoint
from zerowright.agents.faults import error_in
from zerowright.agents.lines import MAX_LINE_BYTES, Lines
from zerowright.agents.prices import CHARACTERS_PER_TOKEN, Tokens, spend_of
from zerowright.core.config.operator import ModelApi
from zerowright.core.spend import Spend

_PATHS: dict[ModelApi, str] = {
    "anthropic-messages": r"(?P<path>/v1/messages(?P<free>/count_tokens)?)",
    "openai-completions": r"/v1(?P<path>/chat/completions)",
    "openai-responses": r"/v1(?P<path>/responses(/compact)?)",
    "google-generative-ai": r"(?P<path>/v1(beta)?/models/(?P<model>\w[\w.-]*)"
    r":(generateContent|streamGenerateContent|(?P<free>countTokens)))",
}
_QUERIES = ("alt=sse", "beta=true")
_REFUSALS = ("refusal", "content_filter", "SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII")
_OUTPUT_FIELDS = (
    "text",
    "thinking",
    "partial_json",
    "content",
    "reasoning",
    "reasoning_content",
    "arguments",
    "delta",
)
_MAX_DEPTH = 8
_TOKEN_BETA = "oauth-2025-04-20"


@dataclass(frozen=True)
class ProviderRequest:
    """A request as the provider gets it."""

    url: str
    body: bytes
    model: str
    is_free: bool
    """Whether it only asks for a count of tokens, which costs nothing."""


def provider_request(endpoint: Endpoint, target: str, body: bytes) -> ProviderRequest | None:
    """None unless `target` is an inference path of the API. Raises `ValueError` for a bad body."""
    path, _, query = target.partition("?")
    if not (match := re.fullmatch(_PATHS[endpoint.vendor.api], path, re.ASCII)):
        return None
    request = _json_or_none(body)
    if not isinstance(request, dict):
        raise ValueError("The request's body must be a JSON object.")
    # Either of these would let a request run without its reply saying what it cost.
    request.pop("background", None)
    if endpoint.vendor.api == "openai-completions" and request.get("stream"):
        request["stream_options"] = {"include_usage": True}
    remove_provider_tools(request, endpoint.vendor.api)
    parts, query = match.groupdict(), "&".join(pair for pair in query.split("&") if pair in _QUERIES)
    url = endpoint.base_url + parts["path"] + (f"?{query}" if query else "")
    model = str(parts.get("model") or request.get("model"))
    return ProviderRequest(url, json.dumps(request).encode(), model, bool(parts.get("free")))


def key_headers(endpoint: Endpoint, betas: str) -> dict[str, str]:
    """The headers that carry the key. `betas` is the agent's `anthropic-beta` header."""
    if not endpoint.key:
        return {}
    if endpoint.has_claude_token:
        betas = betas if _TOKEN_BETA in betas else f"{betas},{_TOKEN_BETA}".lstrip(",")
        return {"Authorization": f"Bearer {endpoint.key}", "anthropic-beta": betas}
    name = {"anthropic-messages": "X-Api-Key", "google-generative-ai": "X-Goog-Api-Key"}
    if header := name.get(endpoint.vendor.api):
        return {header: endpoint.key}
    return {"Authorization": f"Bearer {endpoint.key}"}


@dataclass
class ReplyParser:
    """Reads one reply's token counts and how it ended, as its chunks arrive."""

    is_stream: bool
    is_complete: bool = False
    is_refusal: bool = False
    has_begun: bool = False
    """An event of the stream has arrived, and it was no error."""
    error: dict[str, Any] | None = None
    broken_by: str | None = None
    """The network error that ended the reply early."""
    _characters: int = 0
    _usage: Counter[str] = field(default_factory=Counter)
    _lines: Lines = field(default_factory=Lines)
    _body: bytearray = field(default_factory=bytearray)

    def feed(self, chunk: bytes) -> None:
        if not self.is_stream:
            self._body += chunk[: MAX_LINE_BYTES - len(self._body)]
            return
        for line in self._lines.feed(chunk):
            if line and line.startswith(b"data:"):
                self.is_complete |= line[5:].strip() == b"[DONE]"
                self._read(_json_or_none(line[5:]))
                self.has_begun |= not self.error

    def end(self) -> None:
        """Called when the body ends without an error. A stream is complete only if it had its last event."""
        if self.is_stream:
            self.feed(b"\n")
        else:
            document = _json_or_none(bytes(self._body))
            for message in document if isinstance(document, list) else [document]:
                self._read(message)
            self.is_complete = True

    def spend(self, call: ProviderRequest, endpoint: Endpoint) -> Spend:
        """The request's cost. Counts that the reply lacks are estimated from the size of the text."""
        usage = self._usage
        # A gateway may give a count twice, under the names of two APIs.
        cache_writes = max(usage["cache_creation_input_tokens"], usage["cache_write_tokens"])
        cache_reads = max(
            usage["cache_read_input_tokens"], usage["cached_tokens"], usage["cachedContentTokenCount"]
        )
        # Only Anthropic's count of the input leaves out the cache's reads and writes.
        left_out = usage["cache_read_input_tokens"] + usage["cache_creation_input_tokens"]
        read = max(usage["input_tokens"] + left_out, usage["prompt_tokens"], usage["promptTokenCount"])
        read = read if usage else len(call.body) // CHARACTERS_PER_TOKEN
        gemini_output = usage["candidatesTokenCount"] + usage["thoughtsTokenCount"]
        written = max(usage["output_tokens"], usage["completion_tokens"], gemini_output)
        if not (written and self.is_complete):
            written = max(written, self._characters // CHARACTERS_PER_TOKEN)
        return spend_of(Tokens(read, written, cache_reads, cache_writes), endpoint, call.model)

    def _read(self, message: Any) -> None:
        if not isinstance(message, dict):
            return
        self.error = self.error or error_in(message)
        self._characters += _generated_characters(message)
        last_events = ("message_stop", "response.completed", "response.incomplete")
        self.is_complete |= message.get("type") in last_events
        for part in (message, message.get("message"), message.get("response"), message.get("delta")):
            match part:
                case {"usage": dict(usage)} | {"usageMetadata": dict(usage)}:
                    self._count(usage)
            match part:
                case {"stop_reason": reason} | {"incomplete_details": {"reason": reason}}:
                    self.is_refusal |= reason in _REFUSALS
                case {"promptFeedback": {"blockReason": str()}}:
                    self.is_complete = self.is_refusal = True
                case {"choices": [{"finish_reason": str(why)}, *_]} | {
                    "candidates": [{"finishReason": str(why)}, *_]
                }:
                    self.is_complete |= why not in ("", "error")
                    self.is_refusal |= why in _REFUSALS

    def _count(self, usage: dict[str, Any]) -> None:
        """A stream's counts are running totals, and each may leave some out."""
        for name, value in usage.items():
            match value:
                case int(tokens):
                    self._usage[name] = max(tokens, self._usage[name])
                case dict(details):
                    self._count({key: details.get(key) for key in ("cached_tokens", "cache_write_tokens")})


def _generated_characters(value: Any, name: str = "", depth: int = 0) -> int:
    """How much of the model's output one event of a stream carries."""
    match value:
        case str() if name in _OUTPUT_FIELDS:
            return len(value)
        case dict() if depth <= _MAX_DEPTH:
            return sum(_generated_characters(each, key, depth + 1) for key, each in value.items())
        case list() if depth <= _MAX_DEPTH:
            return sum(_generated_characters(each, name, depth + 1) for each in value)
    return 0


def _json_or_none(text: bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
