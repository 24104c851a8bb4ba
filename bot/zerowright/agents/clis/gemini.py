"""Gemini CLI."""

import json
from collections.abc import Iterator
from typing import Any

from zerowright.agents.clis.base import Cli, Launch
from zerowright.agents.endpoints import Endpoint
from zerowright.core.agent_events import AgentEvent, diagnostic, result, tool_call, tool_result

_MASKED = [".gemini", "GEMINI.md"]
_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "advanced": {"ignoreLocalEnv": True},
}


def launch(endpoint: Endpoint) -> Launch:
    arguments = ["-o", "stream-json", "-m", endpoint.model, "--approval-mode", "yolo", "--skip-trust"]
    return Launch(arguments, endpoint.env, {".gemini/settings.json": json.dumps(_SETTINGS)})


def parse_events(line: Any) -> Iterator[AgentEvent]:
    match line:
        case {"type": "message", "role": "assistant", "content": str(text)}:
            yield AgentEvent("text", text)
        case {"type": "tool_use"}:
            yield tool_call(line.get("tool_name"), line.get("parameters"))
        case {"type": "tool_result"}:
            yield tool_result("", line.get("output") or line.get("error"), line.get("status") != "success")
        case {"type": "error"}:
            yield diagnostic(line.get("message"))
        case {"type": "result"}:
            yield result(line.get("error"), failed=line.get("status") != "success")


GEMINI = Cli("gemini", ["google-generative-ai"], launch, parse_events, [".gemini"], _MASKED, fragmented=True)
