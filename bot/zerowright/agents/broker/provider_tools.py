"""Removes the tools that a provider would run itself: they could carry data out past the network policy.

Providers keep adding such tools, so this lists the ones that may stay.
"""

import re
from typing import Any

from zerowright.core.config.operator import ModelApi

# The agent runs these itself, except tool search, which only looks through the request's other tools.
_ALLOWED_TYPES = re.compile(
    r"function|custom|namespace|local_shell|shell|apply_patch|computer|computer_use_preview|tool_search\w*"
    r"|(bash|text_editor|memory|computer|computer_toolset|browser_toolset|wait)_\d+"
)
_ALLOWED_GEMINI_KEYS = ("functionDeclarations", "function_declarations", "computerUse", "computer_use")


def remove_provider_tools(request: dict[str, Any], api: ModelApi) -> None:
    for option in ("mcp_servers", "web_search_options", "plugins"):
        request.pop(option, None)
    if api == "google-generative-ai" and "tools" in request:
        # Each key of an entry is a tool.
        entries = _objects(request["tools"])
        kept = ({key: entry[key] for key in entry if key in _ALLOWED_GEMINI_KEYS} for entry in entries)
        request["tools"] = list(filter(None, kept))
        return
    # OpenAI's input items and Anthropic's content blocks can add tools in the middle of a conversation.
    for item in (request, *_objects(request.get("input"))):
        if isinstance(tools := item.get("tools"), list):
            tools[:] = filter(_is_allowed, tools)
        elif isinstance(tools, dict):
            for change in tools.keys() & {"add", "replace"}:
                tools[change] = list(filter(_is_allowed, _objects(tools[change])))
    for message in _objects(request.get("messages")):
        content = message.get("content")
        for blocks in (content, *(block.get("tool_changes") for block in _objects(content))):
            if isinstance(blocks, list):
                blocks[:] = [block for block in blocks if not _adds_provider_tool(block)]


def _is_allowed(tool: object) -> bool:
    match tool:
        case {"environment": {"type": place}} if place != "local":
            return False
        case {"type": "video_read", "execution": "client"}:
            return True
        case {"type": str(kind)}:
            return bool(_ALLOWED_TYPES.fullmatch(kind))
        case {"definition": definition}:
            return _is_allowed(definition)
    return isinstance(tool, dict) and not tool.keys().isdisjoint({"name", "function", "reference"})


def _adds_provider_tool(block: object) -> bool:
    match block:
        case {"type": "tool_addition", "tool": {"definition": definition}}:
            return not _is_allowed(definition)
    return False


def _objects(value: object) -> list[dict[str, Any]]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]
