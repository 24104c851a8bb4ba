"""The HTTP client under the model SDKs. It turns gateways' unusual replies into what the SDKs expect."""

import json
from functools import cache
from typing import Any

import httpx2

from zerowright.agents.endpoints import CONNECT_SECONDS, REQUEST_SECONDS, Endpoint
from zerowright.agents.faults import WEB_PAGE_ERROR, error_in, status_of
from zerowright.core.web_pages import is_labelled_html, starts_as_page

NO_KEY = "no-key"
"""Given no key, an SDK would look for one in the process's environment."""


_tls_context = cache(httpx2.create_ssl_context)
"""Shared, since reading the certificates takes 45 ms."""


class ModelClient(httpx2.AsyncClient):
    """Sends the connection's key, and gives an error that came under HTTP 200 its proper status."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(
            timeout=httpx2.Timeout(REQUEST_SECONDS, connect=CONNECT_SECONDS), verify=_tls_context()
        )
        self._endpoint = endpoint

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if not self._endpoint.vendor.is_cloud:
            self._restore_key(request)
        response = await super().send(request, **options)
        kind = response.headers.get("Content-Type", "")
        if response.is_success and is_labelled_html(kind) and starts_as_page(await response.aread()):
            return httpx2.Response(status_of(WEB_PAGE_ERROR), json={"error": WEB_PAGE_ERROR}, request=request)
        if not (response.is_success and "application/json" in kind):
            return response
        try:
            body = json.loads(await response.aread())
        except ValueError:
            return response
        if error := error_in(body):
            wait = {name: value for name, value in response.headers.items() if name == "retry-after"}
            return httpx2.Response(status_of(error), headers=wait, json={"error": error}, request=request)
        if options.get("stream") and isinstance(body, dict) and "choices" in body:
            headers = {"Content-Type": "text/event-stream"}
            return httpx2.Response(200, headers=headers, text=_as_stream(body), request=request)
        return response

    def _restore_key(self, request: httpx2.Request) -> None:
        """The SDKs let their `*_CUSTOM_HEADERS` variables override our key."""
        key = self._endpoint.key or NO_KEY
        for header, value in (("Authorization", f"Bearer {key}"), ("X-Api-Key", key)):
            if header in request.headers:
                request.headers[header] = value


def _as_stream(completion: dict[str, Any]) -> str:
    """A whole chat completion, from a server that ignores `stream`, as a stream of one chunk."""
    for choice in completion["choices"] or ():
        choice["delta"] = choice.pop("message", None) or {}
        for index, call in enumerate(choice["delta"].get("tool_calls") or ()):
            call["index"] = index
    return f"data: {json.dumps(completion | {'object': 'chat.completion.chunk'})}\n\ndata: [DONE]\n\n"
