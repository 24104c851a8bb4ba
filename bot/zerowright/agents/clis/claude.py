"""Claude Code."""

from collections.abc import Iterator
from typing import Any

from zerowright.agents.clis.base import Cli, Launch
from zerowright.agents.endpoints import Endpoint
from zerowright.core.agent_events import AgentEvent, result, tool_call, tool_result
from zerowright.sandbox.base import HOME


def launch(endpoint: Endpoint) -> Launch:
    arguments = ["-p", "--output-format", "stream-json", "--verbose", "--model", endpoint.model]
    # The last two keep out the repository's hooks, servers, variables and CLAUDE.md.
    arguments += ["--dangerously-skip-permissions", "--setting-sources", "user", "--strict-mcp-config"]
    if endpoint.effort:
        arguments += ["--effort", "low" if endpoint.effort == "minimal" else endpoint.effort]
    off = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
    env = dict.fromkeys([*off, "DISABLE_ERROR_REPORTING", "IS_SANDBOX"], "1")
    env |= {f"ANTHROPIC_DEFAULT_{size}_MODEL": endpoint.model for size in ("HAIKU", "SONNET", "OPUS")}
    return Launch(arguments, {**env, **endpoint.env, "CLAUDE_CONFIG_DIR": f"{HOME}/.claude"})


def parse_events(line: Any) -> Iterator[AgentEvent]:
    match line:
        case {"type": "assistant" | "user" as role, "message": {"content": list(blocks)}}:
            for block in blocks:
                match block:
                    case {"type": "text", "text": str(text)} if role == "assistant":
                        yield AgentEvent("text", text)
                    case {"type": "thinking", "thinking": str(text)}:
                        yield AgentEvent("thinking", text)
                    case {"type": "tool_use"}:
                        yield tool_call(block.get("name"), block.get("input"))
                    case {"type": "tool_result"}:
                        yield tool_result("", block.get("content"), block.get("is_error"))
        case {"type": "result"}:
            # After an API error, `subtype` is still "success".
            yield result(line.get("result") or line.get("errors"), failed=line.get("is_error", True))


CLAUDE = Cli("claude", ["anthropic-messages"], launch, parse_events, folders=[".claude"], masked=[])
