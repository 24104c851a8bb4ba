"""One HTTP request, for sinks and trackers. Only the given environment decides how it travels."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from zerowright.core import proxies

if TYPE_CHECKING:
    from requests import Request, Response


@contextmanager
def send(request: "Request", environ: Mapping[str, str], seconds: float) -> Iterator["Response"]:
    """The reply's body is left unread."""
    from requests.adapters import HTTPAdapter  # Slow to import, and most commands send nothing.

    proxy = proxy_for(str(request.url), environ)
    # Unlike a session, a bare adapter knows nothing of redirects, .netrc or os.environ.
    with (
        closing(HTTPAdapter()) as adapter,
        adapter.send(
            request.prepare(),
            stream=True,
            timeout=seconds,
            verify=environ.get("REQUESTS_CA_BUNDLE") or True,
            proxies={"all": proxy} if proxy else {},
        ) as reply,
    ):
        yield reply


def proxy_for(url: str, environ: Mapping[str, str]) -> str | None:
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    if proxies.is_exempt(parts.hostname or "", port, proxies.setting(environ, "no_proxy")):
        return None
    return proxies.setting(environ, f"{parts.scheme}_proxy") or None
