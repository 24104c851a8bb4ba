"""The `RunClient` for runs on a server, which it reaches through `/api`."""

from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import requests
from pydantic import TypeAdapter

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
        return _run(self._request("POST", "", json=submission.model_dump(mode="json"))["run"])

    def find(self, prefix: str) -> Run:
        return _run(self._request("GET", f"/{quote(prefix, safe='')}")["run"])

    def newest(self, limit: int) -> list[Run]:
        return [_run(each) for each in self._request("GET", "", params={"limit": limit})["runs"]]

    def log(self, run: Run, after: int) -> list[LogChunk]:
        reply = self._request("GET", f"/{run.id}/log", params={"after": after})
        return [chunk_from_json(each) for each in reply["pieces"]]

    def patch(self, run: Run) -> Redacted:
        return self.redact(self._request("GET", f"/{run.id}/patch")["patch"])

    def control(self, run: Run, command: RunCommand, by: str, hint: str = "") -> Run:
        return _run(self._request("POST", f"/{run.id}/{command}", data={"hint": hint})["run"])

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """An auth hook, because requests would replace a plain header with any entry of ~/.netrc."""
        request.headers["Authorization"] = f"Bearer {self.token}"
        return request

    def _request(self, method: str, path: str, **content: Any) -> Any:
        url = f"{self.url.rstrip('/')}/api/runs{path}"
        try:
            reply = requests.request(
                method, url, auth=self._authorize, timeout=60, allow_redirects=False, **content
            )
            answer = reply.json()
        except requests.RequestException:
            raise ZerowrightError(f"No Zerowright answers at {self.url}. Check --target.") from None
        if not reply.ok:
            kind = ConfigError if reply.status_code < HTTPStatus.INTERNAL_SERVER_ERROR else ZerowrightError
            raise kind(f"{self.url}: {answer.get('error')}")
        return answer


def _run(data: Any) -> Run:
    return _RUN.validate_python(data["record"])
