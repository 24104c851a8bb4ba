"""OpenCode."""

import json
from collections.abc import Iterator
from typing import Any

from zerowright.agents.clis.base import Cli, Launch
from zerowright.agents.endpoints import DUMMY_KEY, Endpoint
from zerowright.core.agent_events import AgentEvent, result, tool_call, tool_result
from zerowright.core.config.operator import APIS

_CLIENTS = {
    "anthropic-messages": ("@ai-sdk/anthropic", "/v1"),
    "openai-completions": ("@ai-sdk/openai-compatible", ""),
    "openai-responses": ("@ai-sdk/openai", ""),
    "google-generative-ai": ("@ai-sdk/google", "/v1beta"),
}
_OFF = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "PROJECT_CONFIG", "CLAUDE_CODE")
_XDG_FOLDERS = [f"{base}/opencode" for base in (".config", ".cache", ".local/share", ".local/state")]
# A repository's plugins run even with its configuration switched off.
_MASKED = [".opencode", "opencode.json", "opencode.jsonc", ".claude", "AGENTS.md", "CLAUDE.md", "CONTEXT.md"]


def launch(endpoint: Endpoint) -> Launch:
    client, version = _CLIENTS[endpoint.vendor.api]
    options = {"baseURL": endpoint.broker_url + version, "apiKey": DUMMY_KEY}
    settings = {
        "autoupdate": False,
        "share": "disabled",
        "snapshot": False,
        "model": f"broker/{endpoint.model}",
        "provider": {"broker": {"npm": client, "options": options, "models": {endpoint.model: {}}}},
    }
    return Launch(
        ["run", "--format", "json", "--thinking", "--title", "job", "--auto"],
        {f"OPENCODE_DISABLE_{feature}": "1" for feature in _OFF},
        {".config/opencode/opencode.json": json.dumps(settings)},
    )


def parse_events(line: Any) -> Iterator[AgentEvent]:
    match line:
        case {"type": "text", "part": {"text": str(text)}}:
            yield AgentEvent("text", text)
        case {"type": "reasoning", "part": {"text": str(text)}}:
            yield AgentEvent("thinking", text)
        case {"type": "tool_use", "part": {"tool": tool, "state": dict(state)}}:
            yield tool_call(tool, state.get("input"))
            yield tool_result(tool, state.get("output") or state.get("error"), state.get("status") == "error")
        case {"type": "step_finish", "part": {"reason": reason}}:
            # It has no final event, but only its last step ends in "stop".
            yield result(reason, failed=reason != "stop")
        case {"type": "error"}:
            yield result(line.get("error"), failed=True)


OPENCODE = Cli("opencode", APIS, launch, parse_events, folders=[".opencode", *_XDG_FOLDERS], masked=_MASKED)
