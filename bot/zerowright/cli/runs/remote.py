"""The `RunClient` for runs on a server, which it reaches through `/api`."""

from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import requests
from pydantic import TypeAdapter, ValidationError

from zerowright.core.errors import ConfigError, ZerowrightError
from zerowright.core.order import Submission
from zerowright.core.redaction.redactor import Redacted, Redactor
from zerowright.core.runs.run import Run
from zerowright.engine.run_client import RunCommand, chunk_from_json
from zerowright.ledger.logs import LogChunk

_RUN = TypeAdapter(Run)


@dataclass(frozen=True)
class RemoteRuns:
    url: str
    token: str = field(repr=False)
    redact: Redactor

    def submit(self, submission: Submission) -> Run:
        return _run(self._request("POST", "", "run", json=submission.model_dump(mode="json")))

    def find(self, prefix: str) -> Run:
        return _run(self._request("GET", f"/{quote(prefix, safe='')}", "run"))

    def newest(self, limit: int) -> list[Run]:
        return [_run(each) for each in self._request("GET", "", "runs", params={"limit": limit})]

    def log(self, run: Run, after: int) -> list[LogChunk]:
        chunks = self._request("GET", f"/{run.id}/log", "pieces", params={"after": after})
        return [chunk_from_json(each) for each in chunks]

    def patch(self, run: Run) -> Redacted:
        return self.redact(self._request("GET", f"/{run.id}/patch", "patch"))

    def control(self, run: Run, command: RunCommand, by: str, hint: str = "") -> Run:
        return _run(self._request("POST", f"/{run.id}/{command}", "run", data={"hint": hint}))

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """An auth hook, because requests would replace a plain header with any entry of ~/.netrc."""
        request.headers["Authorization"] = f"Bearer {self.token}"
        return request

    def _request(self, method: str, path: str, key: str, **content: Any) -> Any:
        """Returns the value of `key` in the server's JSON reply."""
        url = f"{self.url.rstrip('/')}/api/runs{path}"
        try:
            reply = requests.request(
                method, url, auth=self._authorize, timeout=60, allow_redirects=False, **content
            )
        except requests.exceptions.SSLError:
            raise ZerowrightError(f"{self.url} has no valid TLS certificate. Check --target.") from None
        except requests.RequestException:
            raise ZerowrightError(f"Nothing answers at {self.url}. Check --target.") from None
        if reply.is_redirect:
            elsewhere = reply.headers["Location"].partition("/api/")[0]
            raise ConfigError(f"{self.url} redirects to {elsewhere}. Give --target the server's own address.")
        answer, status = _json_object(reply), reply.status_code
        if reply.ok and key in answer:
            return answer[key]
        if "error" not in answer:
            raise ZerowrightError(f"No Zerowright answers at {self.url} ({status}). Check --target.")
        kind = ConfigError if status < HTTPStatus.INTERNAL_SERVER_ERROR else ZerowrightError
        raise kind(f"{self.url}: {answer['error']}")


def _json_object(reply: requests.Response) -> dict[str, Any]:
    with suppress(requests.JSONDecodeError):
        if isinstance(answer := reply.json(), dict):
            return answer
    return {}


def _run(data: Any) -> Run:
    try:
        return _RUN.validate_python(data["record"])
    except ValidationError:
        raise ConfigError("The server has a newer Zerowright. Install the same version here.") from None
