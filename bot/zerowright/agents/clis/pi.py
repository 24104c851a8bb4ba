"""Pi, and its fork Oh My Pi, which has the same options and events but also reads other agents' settings."""

import json
from collections.abc import Iterator
from typing import Any

from zerowright.agents.clis.base import Cli, Launch
from zerowright.agents.endpoints import DUMMY_KEY, Endpoint
from zerowright.core.agent_events import AgentEvent, result, tool_call, tool_result
from zerowright.core.config.operator import APIS

_OMP_MASKED = [".omp", ".pi", ".claude", ".codex", ".gemini", ".opencode", ".cursor", ".windsurf", ".agents"]
_OMP_MASKED += [".mcp.json", "mcp.json", "opencode.json", ".env", "AGENTS.md", "CLAUDE.md", "GEMINI.md"]


def _models_file(endpoint: Endpoint) -> str:
    api = endpoint.vendor.api
    url = endpoint.broker_url + ("/v1beta" if api == "google-generative-ai" else "")
    model = {"id": endpoint.model, "reasoning": bool(endpoint.effort)}
    broker = {"baseUrl": url, "api": api, "apiKey": DUMMY_KEY, "models": [model]}
    return json.dumps({"providers": {"broker": broker}})


def _arguments(endpoint: Endpoint) -> list[str]:
    effort = ["--thinking", endpoint.effort.replace("max", "xhigh")] if endpoint.effort else []
    choice = ["--provider", "broker", "--model", endpoint.model, *effort]
    return ["-p", "--mode", "json", *choice, "--no-extensions", "--no-skills"]


def launch(endpoint: Endpoint) -> Launch:
    env = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
    files = {".pi/agent/models.json": _models_file(endpoint)}
    return Launch([*_arguments(endpoint), "--no-context-files"], env, files)


def launch_omp(endpoint: Endpoint) -> Launch:
    return Launch(_arguments(endpoint), {}, {".omp/agent/models.yml": _models_file(endpoint)})


def parse_events(line: Any) -> Iterator[AgentEvent]:
    match line:
        case {"type": "message_end", "message": {"role": "assistant", "content": list(blocks)}}:
            for block in blocks:
                match block:
                    case {"type": "text", "text": str(text)}:
                        yield AgentEvent("text", text)
                    case {"type": "thinking", "thinking": str(text)}:
                        yield AgentEvent("thinking", text)
        case {"type": "tool_execution_start"}:
            yield tool_call(line.get("toolName"), line.get("args"))
        case {"type": "tool_execution_end", "result": dict(output)}:
            yield tool_result(line.get("toolName"), output.get("content"), line.get("isError"))
        case {"type": "agent_end", "messages": [*_, dict(last)]}:
            yield result(last.get("errorMessage"), failed=last.get("stopReason") != "stop")


PI = Cli("pi", APIS, launch, parse_events, folders=[".pi"], masked=[".pi"], skip_suffix="_update")
OH_MY_PI = Cli("omp", APIS, launch_omp, parse_events, [".omp"], _OMP_MASKED, skip_suffix=PI.skip_suffix)
