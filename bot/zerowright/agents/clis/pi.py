"""Pi."""

import json
from collections.abc import Iterator
from typing import Any

from zerowright.agents.clis.base import Cli, Launch
from zerowright.agents.endpoints import DUMMY_KEY, Endpoint
from zerowright.core.agent_events import AgentEvent, result, tool_call, tool_result
from zerowright.core.config.operator import APIS


def models(endpoint: Endpoint) -> str:
    api = endpoint.vendor.api
    url = endpoint.broker_url + ("/v1beta" if api == "google-generative-ai" else "")
    model = {"id": endpoint.model, "reasoning": bool(endpoint.effort)}
    broker = {"baseUrl": url, "api": api, "apiKey": DUMMY_KEY, "models": [model]}
    return json.dumps({"providers": {"broker": broker}})


def arguments(endpoint: Endpoint) -> list[str]:
    effort = ["--thinking", endpoint.effort.replace("max", "xhigh")] if endpoint.effort else []
    choice = ["--provider", "broker", "--model", endpoint.model, *effort]
    return ["-p", "--mode", "json", *choice, "--no-extensions", "--no-skills"]


def launch(endpoint: Endpoint) -> Launch:
    env = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
    return Launch(
        [*arguments(endpoint), "--no-context-files"], env, {".pi/agent/models.json": models(endpoint)}
    )


def read(line: Any) -> Iterator[AgentEvent]:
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


PI = Cli("pi", APIS, launch, read, folders=[".pi"], masked=[".pi"], echo="_update")
