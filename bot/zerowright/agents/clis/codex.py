"""Codex."""

import json
from collections.abc import Iterator
from typing import Any

from zerowright.agents.clis.base import Cli, Launch
from zerowright.agents.endpoints import DUMMY_KEY, Endpoint
from zerowright.core.agent_events import AgentEvent, as_text, diagnostic, result, tool_call, tool_result
from zerowright.sandbox.base import WORKTREE

_SETTINGS = """\
model = {model}
{effort}
model_provider = "broker"
check_for_update_on_startup = false
web_search = "disabled"
project_doc_max_bytes = 0
analytics.enabled = false
feedback.enabled = false
features = {{plugins = false, apps = false, daemon_auto_start = false}}
projects."{worktree}".trust_level = "untrusted"

[model_providers.broker]
name = "broker"
base_url = "{url}"
env_key = "BROKER_KEY"
wire_api = "responses"
"""


def launch(endpoint: Endpoint) -> Launch:
    effort = f'model_reasoning_effort = "{endpoint.effort}"' if endpoint.effort else ""
    model = json.dumps(endpoint.model)
    settings = _SETTINGS.format(model=model, effort=effort, worktree=WORKTREE, url=endpoint.broker_url)
    arguments = ["exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"]
    return Launch(arguments, {"BROKER_KEY": DUMMY_KEY}, {".codex/config.toml": settings})


def parse_events(line: Any) -> Iterator[AgentEvent]:
    match line:
        case {"type": "item.started", "item": {"type": "command_execution", "command": command}}:
            yield tool_call("shell", command)
        case {"type": "item.completed", "item": dict(item)}:
            yield from _completed(item)
        case {"type": "error", "message": message}:
            yield diagnostic(message)
        case {"type": "turn.completed"}:
            yield result()
        case {"type": "turn.failed"}:
            yield result(line.get("error"), failed=True)


def _completed(item: dict[str, Any]) -> Iterator[AgentEvent]:
    match item.get("type"):
        case "agent_message":
            yield AgentEvent("text", as_text(item.get("text")))
        case "reasoning":
            yield AgentEvent("thinking", as_text(item.get("text")))
        case "command_execution":
            yield tool_result("shell", item.get("aggregated_output"), item.get("exit_code"))
        case "file_change":
            yield tool_call("apply_patch", item.get("changes"))
        case "error":  # Often only a warning.
            yield diagnostic(item.get("message"))


CODEX = Cli("codex", ["openai-responses"], launch, parse_events, folders=[".codex"], masked=[".codex"])
