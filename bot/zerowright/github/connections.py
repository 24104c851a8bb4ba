"""Keeps connections to GitHub open between requests.

A new one costs a TLS handshake and a read of the CA bundle, which is many times the CPU of a request.
"""

import os
from urllib.parse import urlsplit

from github.Requester import HTTPRequestsConnectionClass, HTTPSRequestsConnectionClass
from requests.adapters import HTTPAdapter

MAX_IDLE = 10
"""More requests than this can be under way at once. The extra connections are closed after use."""

# It never resends: a write whose connection broke may have been applied.
_pool = HTTPAdapter(pool_maxsize=MAX_IDLE, max_retries=0)
# A forked process must not read its parent's replies.
os.register_at_fork(after_in_child=_pool.close)


def pooled_connection(url: str, timeout: int) -> HTTPRequestsConnectionClass | HTTPSRequestsConnectionClass:
    """PyGithub's connection object, for one request. Closing it would close every idle connection.

    The object holds the request and its cookies, so threads cannot share one. They share only the sockets.
    """
    parts = urlsplit(url)
    kind = HTTPSRequestsConnectionClass if parts.scheme == "https" else HTTPRequestsConnectionClass
    connection = kind(parts.hostname or "", parts.port, timeout=timeout)
    connection.session.mount(f"{parts.scheme}://", _pool)
    return connection
