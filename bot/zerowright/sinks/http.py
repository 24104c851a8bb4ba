"""The HTTP requests of sinks and trackers. Proxy and CA settings come only from the `environ` passed in."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from zerowright.core import proxies, web_pages
from zerowright.core.errors import RetryLater, ZerowrightError

if TYPE_CHECKING:
    from requests import Request, Response

_REASON_BYTES = 64


@contextmanager
def send(request: "Request", environ: Mapping[str, str], seconds: float) -> Iterator["Response"]:
    """Sends one request, and yields the reply with its body unread."""
    from requests.adapters import HTTPAdapter  # Slow to import, and most commands send nothing.

    proxy = proxy_for(str(request.url), environ)
    # Unlike a session, a bare adapter follows no redirect, and reads neither .netrc nor os.environ.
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
    if proxies.is_exempt(parts.hostname or "", port, proxies.proxy_variable(environ, "no_proxy")):
        return None
    return proxies.proxy_variable(environ, f"{parts.scheme}_proxy") or None


@dataclass(frozen=True)
class SecretUrl:
    """A URL to post to that is itself a secret, so that no error message may contain it."""

    url: str = field(repr=False)
    variable: str
    """The environment variable that holds the URL. Errors name this instead."""
    environ: Mapping[str, str] = field(repr=False)
    seconds: float = 10

    def post(self, body: str, headers: Mapping[str, str] | None = None, *, retry_page: bool = False) -> None:
        """`retry_page` is for a service that never answers with a web page, so that one means an outage."""
        # A socket's timeout covers neither the name lookup nor a slow reply, so a thread makes the request.
        outcome = SimpleQueue[ZerowrightError | None]()
        Thread(
            target=lambda: outcome.put(self._attempt(body, headers or {}, retry_page)), daemon=True
        ).start()
        try:
            failure = outcome.get(timeout=self.seconds)
        except Empty:
            failure = RetryLater(f"The sink at {self.variable} did not answer in {self.seconds:g} seconds.")
        if failure:
            raise failure

    def _attempt(self, body: str, headers: Mapping[str, str], retry_page: bool) -> ZerowrightError | None:
        import requests  # Slow to import, and most commands send nothing.

        headers = {"Content-Type": "application/json", "User-Agent": "zerowright", **headers}
        try:
            request = requests.Request("POST", self.url, headers, data=body.encode())
            with send(request, self.environ, self.seconds) as reply:
                status = reply.status_code
                if 200 <= status < 300 and retry_page and _is_web_page(reply):
                    return RetryLater(
                        f"The sink at {self.variable} answered with a web page, as a proxy does."
                    )
                if 200 <= status < 300:
                    return None
                if status in (408, 429) or status >= 500:
                    wait = _retry_after(reply.headers.get("Retry-After", ""))
                    # With no wait at all, every attempt would be used up within a second.
                    return RetryLater(f"The sink at {self.variable} answered {status}.", wait or None)
                reason = b""
                with suppress(Exception):  # The body only adds detail to the error.
                    reason = reply.raw.read(_REASON_BYTES)
                return self._rejected(status, reason.decode(errors="replace").strip())
        except (requests.ConnectionError, requests.Timeout) as error:
            return RetryLater(f"The sink at {self.variable} did not answer ({type(error).__name__}).")
        except Exception as error:  # Its message may quote the address.
            return ZerowrightError(
                f"Cannot post to the sink ({type(error).__name__}). "
                f"Check {self.variable}, the proxy variables and REQUESTS_CA_BUNDLE."
            )

    def _rejected(self, status: int, reason: str) -> ZerowrightError:
        if status < 400:
            reason = "(a redirect, which is never followed)"
        elif not re.fullmatch("[a-z]+(_[a-z]+)+", reason) or reason in self.url:
            reason = ""  # Slack's codes are worth showing, but an error page may quote the address.
        answer = f"{status} {reason}".strip()
        return ZerowrightError(f"The sink answered {answer}. Check {self.variable}.")


def _is_web_page(reply: "Response") -> bool:
    is_html = web_pages.is_labelled_html(reply.headers.get("Content-Type", ""))
    return is_html and web_pages.starts_as_page(reply.raw.read(_REASON_BYTES, decode_content=True))


def _retry_after(header: str) -> float | None:
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header.strip()):
        return float(header)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(header):
            return max(0, mktime_tz(date) - time.time())
    return None
