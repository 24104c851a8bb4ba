"""One POST to an address that is itself a secret, so no error repeats it."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from queue import Empty, SimpleQueue
from threading import Thread

from zerowright.core.errors import RetryLater, ZerowrightError
from zerowright.sinks.transport import send

_REASON_BYTES = 64


@dataclass(frozen=True)
class SecretUrl:
    url: str = field(repr=False)
    variable: str
    """Where the address came from, which is what errors call it."""
    environ: Mapping[str, str] = field(repr=False)
    seconds: float = 10

    def post(self, body: str, headers: Mapping[str, str] | None = None) -> None:
        # A socket's timeout covers neither the name lookup nor a reply that drips, so we wait from outside.
        outcome = SimpleQueue[ZerowrightError | None]()
        Thread(target=lambda: outcome.put(self._attempt(body, headers or {})), daemon=True).start()
        try:
            failure = outcome.get(timeout=self.seconds)
        except Empty:
            failure = RetryLater(f"The sink at {self.variable} did not answer in {self.seconds:g} seconds.")
        if failure:
            raise failure

    def _attempt(self, body: str, headers: Mapping[str, str]) -> ZerowrightError | None:
        import requests  # Slow to import, and most commands send nothing.

        headers = {"Content-Type": "application/json", "User-Agent": "zerowright", **headers}
        try:
            request = requests.Request("POST", self.url, headers, data=body.encode())
            with send(request, self.environ, self.seconds) as reply:
                status = reply.status_code
                if 200 <= status < 300:
                    return None
                if status in (408, 429) or status >= 500:
                    wait = _seconds(reply.headers.get("Retry-After", ""))
                    return RetryLater(f"The sink at {self.variable} answered {status}.", wait)
                reason = b""
                with suppress(Exception):  # The status has decided already.
                    reason = reply.raw.read(_REASON_BYTES)
                return self._refusal(status, reason.decode(errors="replace").strip())
        except (requests.ConnectionError, requests.Timeout) as error:
            return RetryLater(f"The sink at {self.variable} did not answer ({type(error).__name__}).")
        except Exception as error:  # Its message may quote the address.
            return ZerowrightError(
                f"Cannot post to the sink ({type(error).__name__}). "
                f"Check {self.variable}, the proxy variables and REQUESTS_CA_BUNDLE."
            )

    def _refusal(self, status: int, reason: str) -> ZerowrightError:
        if status < 400:
            reason = "(a redirect, which is never followed)"
        elif not re.fullmatch("[a-z]+(_[a-z]+)+", reason) or reason in self.url:
            reason = ""  # Slack's codes are worth showing, but an error page may quote the address.
        answer = f"{status} {reason}".strip()
        return ZerowrightError(f"The sink answered {answer}. Check {self.variable}.")


def _seconds(retry_after: str) -> float | None:
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after.strip()):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(retry_after):
            return max(0, mktime_tz(date) - time.time())
    return None
