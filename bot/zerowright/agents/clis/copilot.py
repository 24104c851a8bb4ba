"""GitHub Copilot CLI, on the operator's own model connection. It needs no GitHub login."""

from collections.abc import Iterator
from typing import Any

from zerowright.agents.clis.base import Cli, Launch
from zerowright.agents.endpoints import DUMMY_KEY, Endpoint
from zerowright.core.agent_events import AgentEvent, diagnostic, result, tool_call, tool_result
from zerowright.core.config.operator import ModelApi

_APIS: list[ModelApi] = ["anthropic-messages", "openai-responses", "openai-completions"]


def launch(endpoint: Endpoint) -> Launch:
    api = endpoint.vendor.api
    arguments = ["--output-format", "json", "--no-ask-user", "--no-auto-update", "--disable-client-telemetry"]
    env = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_MODEL": endpoint.model,
        "COPILOT_PROVIDER_TYPE": "anthropic" if api == "anthropic-messages" else "openai",
        "COPILOT_PROVIDER_WIRE_API": "responses" if api == "openai-responses" else "completions",
        "COPILOT_PROVIDER_BASE_URL": endpoint.broker_url,
        "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
        # For a model that it does not know, it assumes 64,000.
        "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "180000",
    }
    return Launch([*arguments, "--allow-all-tools", "--allow-all-paths", "--no-custom-instructions"], env)


def parse_events(line: Any) -> Iterator[AgentEvent]:
    match line:
        case {"type": "assistant.message", "data": {"content": str(text)}}:
            yield AgentEvent("text", text)
        case {"type": "assistant.reasoning", "data": {"content": str(text)}}:
            yield AgentEvent("thinking", text)
        case {"type": "tool.execution_start", "data": dict(data)}:
            yield tool_call(data.get("toolName"), data.get("arguments"))
        case {"type": "tool.execution_complete", "data": {"result": {"content": output}}}:
            yield tool_result("", output)
        case {"type": "tool.execution_complete", "data": {"error": error}}:
            yield tool_result("", error, failed=True)
        case {"type": "session.error"}:
            yield diagnostic(line.get("data"))
        case {"type": "result"}:
            yield result(f"exit code {line.get('exitCode')}", failed=line.get("exitCode") != 0)


COPILOT = Cli(
    "copilot", _APIS, launch, parse_events, [".copilot", ".cache/copilot"], masked=[], skip_suffix="_delta"
)
