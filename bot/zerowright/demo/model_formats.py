"""The model providers' four API formats, as far as a scripted conversation needs them."""

import json
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from werkzeug import Request

from zerowright.demo.json_values import Json

_GEMINI_ERRORS = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
}


@dataclass(frozen=True)
class ModelRequest:
    """What the scripted model needs from a request, in any format."""

    model: str
    instructions: str
    prompt: str
    tool_results: list[str]


@dataclass(frozen=True)
class ModelReply:
    """What the model sends back: text, or else tool calls."""

    model: str
    input_tokens: int
    output_tokens: int
    text: str = ""
    calls: Sequence[tuple[str, Json]] = ()
    refused: bool = False


class WireFormat(Protocol):
    """Reads one API's requests, and writes its replies, streamed events and errors."""

    def key(self, request: Request) -> str | None: ...
    def read(self, request: Request) -> ModelRequest: ...
    def reply(self, reply: ModelReply) -> Json: ...
    def events(self, reply: ModelReply) -> Iterator[Json]: ...
    def error(self, status: int, message: str) -> Json: ...


class AnthropicFormat:
    def key(self, request: Request) -> str | None:
        return request.headers.get("X-Api-Key") or _bearer(request)

    def read(self, request: Request) -> ModelRequest:
        body = request.get_json()
        lists = [message["content"] for message in body["messages"] if isinstance(message["content"], list)]
        results = [
            _text(block.get("content")) for blocks in lists for block in blocks if "tool_use_id" in block
        ]
        return ModelRequest(body["model"], _text(body.get("system")), _prompt(body["messages"]), results)

    def reply(self, reply: ModelReply) -> Json:
        calls = [{"type": "tool_use", "id": _id(), "name": name, "input": args} for name, args in reply.calls]
        return {
            "id": _id(),
            "type": "message",
            "role": "assistant",
            "model": reply.model,
            "content": calls or [{"type": "text", "text": reply.text}],
            "stop_reason": "refusal" if reply.refused else "tool_use" if calls else "end_turn",
            "usage": {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens},
        }

    def events(self, reply: ModelReply) -> Iterator[Json]:
        message = self.reply(reply)
        yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
        for index, block in enumerate(message["content"]):
            if block["type"] == "text":
                start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
            else:
                start = {**block, "input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            yield {"type": "content_block_start", "index": index, "content_block": start}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        ending = {"stop_reason": message["stop_reason"]}
        yield {"type": "message_delta", "delta": ending, "usage": message["usage"]}
        yield {"type": "message_stop"}

    def error(self, status: int, message: str) -> Json:
        kinds = {401: "authentication", 403: "permission", 404: "not_found", 429: "rate_limit"}
        kind = kinds.get(status, "api" if status >= 500 else "invalid_request")
        return {"type": "error", "error": {"type": f"{kind}_error", "message": message}}


class _OpenAIFormat:
    def key(self, request: Request) -> str | None:
        return _bearer(request)

    def error(self, status: int, message: str) -> Json:
        code = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}.get(status)
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}


class OpenAIChatFormat(_OpenAIFormat):
    def read(self, request: Request) -> ModelRequest:
        body = request.get_json()
        results = [_text(message["content"]) for message in body["messages"] if message["role"] == "tool"]
        return ModelRequest(body["model"], _system(body["messages"]), _prompt(body["messages"]), results)

    def reply(self, reply: ModelReply) -> Json:
        calls = [
            {"id": _id(), "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
            for name, args in reply.calls
        ]
        message = {"role": "assistant", "content": reply.text or None, "tool_calls": calls or None}
        reason = "content_filter" if reply.refused else "tool_calls" if calls else "stop"
        return {
            "id": _id(),
            "object": "chat.completion",
            "created": 1,
            "model": reply.model,
            "provider": "Scripted",  # OpenRouter's addition to the format
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": _usage(reply, "prompt_tokens", "completion_tokens", "total_tokens"),
        }

    def events(self, reply: ModelReply) -> Iterator[Json]:
        whole = self.reply(reply)
        (choice,), usage = whole.pop("choices"), whole.pop("usage")
        chunk, delta = {**whole, "object": "chat.completion.chunk"}, choice["message"]
        for index, call in enumerate(delta["tool_calls"] or ()):
            call["index"] = index
        yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
        yield {**chunk, "choices": [], "usage": usage}


class OpenAIResponsesFormat(_OpenAIFormat):
    def read(self, request: Request) -> ModelRequest:
        body = request.get_json()
        items = body["input"]
        results = [_text(item["output"]) for item in items if item.get("type", "").endswith("call_output")]
        instructions = body.get("instructions") or _system(items)
        return ModelRequest(body["model"], instructions, _prompt(items), results)

    def reply(self, reply: ModelReply) -> Json:
        calls = [
            {"type": "function_call", "id": _id(), "call_id": _id(), "name": name, "arguments": json.dumps(a)}
            if name != "exec"
            else {"type": "custom_tool_call", "id": _id(), "call_id": _id(), "name": name, "input": a["code"]}
            for name, a in reply.calls
        ]
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        prose: Json = {"type": "message", "id": _id(), "role": "assistant", "content": content}
        return {
            "id": _id(),
            "object": "response",
            "created_at": 1,
            "model": reply.model,
            "status": "incomplete" if reply.refused else "completed",
            "incomplete_details": {"reason": "content_filter"} if reply.refused else None,
            "output": calls or [prose],
            "usage": _usage(reply, "input_tokens", "output_tokens", "total_tokens"),
        }

    def events(self, reply: ModelReply) -> Iterator[Json]:
        response = self.reply(reply)
        begun: Json = {**response, "status": "in_progress", "output": [], "usage": None}
        yield {"type": "response.created", "response": begun}
        for index, item in enumerate(response["output"]):
            place = {"output_index": index, "item_id": item["id"], "content_index": 0}
            empty = {name: type(item[name])() for name in ("content", "arguments") if name in item}
            yield {"type": "response.output_item.added", **place, "item": item | empty}
            if "content" in item:
                part = {**item["content"][0], "text": ""}
                yield {"type": "response.content_part.added", **place, "part": part}
                yield {"type": "response.output_text.delta", **place, "delta": reply.text}
            elif "arguments" in item:
                yield {"type": "response.function_call_arguments.delta", **place, "delta": item["arguments"]}
            yield {"type": "response.output_item.done", **place, "item": {**item, "status": "completed"}}
        yield {"type": f"response.{response['status']}", "response": response}


class GeminiFormat:
    def key(self, request: Request) -> str | None:
        return request.headers.get("X-Goog-Api-Key")

    def read(self, request: Request) -> ModelRequest:
        body = request.get_json()
        model = request.path.rpartition("/")[2].partition(":")[0]
        parts = [part for content in body["contents"] for part in content["parts"]]
        responses = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
        results = ["\n".join(map(str, response.values())) for response in responses]
        instructions = _text(body.get("systemInstruction", {}).get("parts"))
        return ModelRequest(model, instructions, _text(body["contents"][0]["parts"]), results)

    def reply(self, reply: ModelReply) -> Json:
        calls: list[Json] = [{"functionCall": {"name": name, "args": args}} for name, args in reply.calls]
        content = {"role": "model", "parts": calls or [{"text": reply.text}]}
        return {
            "responseId": _id(),
            "modelVersion": reply.model,
            "candidates": [{"content": content, "finishReason": "SAFETY" if reply.refused else "STOP"}],
            "usageMetadata": _usage(reply, "promptTokenCount", "candidatesTokenCount", "totalTokenCount"),
        }

    def events(self, reply: ModelReply) -> Iterator[Json]:
        whole = self.reply(reply)
        (candidate,) = whole["candidates"]
        yield {"candidates": [{"content": candidate["content"]}]}
        yield {**whole, "candidates": [{**candidate, "content": {"role": "model", "parts": [{"text": ""}]}}]}

    def error(self, status: int, message: str) -> Json:
        name = _GEMINI_ERRORS.get(status, "INTERNAL" if status >= 500 else "INVALID_ARGUMENT")
        return {"error": {"code": status, "message": message, "status": name}}


# By how the path ends.
FORMATS_BY_PATH: dict[str, WireFormat] = {
    "/v1/messages": AnthropicFormat(),
    "/v1/chat/completions": OpenAIChatFormat(),
    "/v1/responses": OpenAIResponsesFormat(),
    ":generateContent": GeminiFormat(),
    ":streamGenerateContent": GeminiFormat(),
}


def _bearer(request: Request) -> str | None:
    return request.authorization.token if request.authorization else None


def _id() -> str:
    return uuid.uuid4().hex


def _text(content: str | list[Json] | None) -> str:
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


def _system(messages: list[Json]) -> str:
    return "\n".join(_text(m.get("content")) for m in messages if m.get("role") in ("system", "developer"))


def _prompt(messages: list[Json]) -> str:
    return next(_text(message["content"]) for message in messages if message.get("role") == "user")


def _usage(reply: ModelReply, *names: str) -> Json:
    counts = (reply.input_tokens, reply.output_tokens, reply.input_tokens + reply.output_tokens)
    return dict(zip(names, counts, strict=True))
