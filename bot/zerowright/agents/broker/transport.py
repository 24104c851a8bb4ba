"""One streaming POST to a provider, which another thread can interrupt."""

import os
import socket
import ssl
from collections.abc import Callable
from typing import Any

from requests import Request, Response
from requests.adapters import HTTPAdapter
from requests.utils import get_environ_proxies

from zerowright.agents.endpoints import CONNECT_SECONDS, REQUEST_SECONDS


class InterruptibleAdapter(HTTPAdapter):
    """Gives each new socket to `on_connect`. Unlike a session, it follows no redirect and reads no .netrc."""

    def __init__(self, on_connect: Callable[[socket.socket], None]) -> None:
        super().__init__()
        self._on_connect = on_connect

    def post(self, url: str, headers: dict[str, str], body: bytes) -> Response:
        request, timeout = Request("POST", url, headers, data=body), (CONNECT_SECONDS, REQUEST_SECONDS)
        # The certificates that the builtin harness trusts too. `requests` would use its own bundle.
        system, chosen = (
            ssl.get_default_verify_paths(),
            os.getenv("SSL_CERT_FILE") or os.getenv("SSL_CERT_DIR"),
        )
        verify, proxies = chosen or system.cafile or system.capath or True, get_environ_proxies(url)
        return self.send(request.prepare(), stream=True, timeout=timeout, verify=verify, proxies=proxies)

    def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*arguments, **options)
        on_connect = self._on_connect

        class Connection(pool.ConnectionCls):  # type: ignore[misc]
            def _new_conn(self) -> Any:
                on_connect(connection := super()._new_conn())
                return connection

        pool.ConnectionCls = Connection
        return pool
