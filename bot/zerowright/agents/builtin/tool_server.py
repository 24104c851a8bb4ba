"""The host's side of `sandboxed.server`: starts it in the node's sandbox, and sends it tool calls."""

import json
from dataclasses import replace
from pathlib import Path
from threading import Event, Lock

from pydantic import Base64Bytes, BaseModel, ValidationError
from pydantic_ai.exceptions import ToolFailed

from zerowright.agents.base import Deadline
from zerowright.agents.builtin import sandboxed
from zerowright.agents.builtin.sandboxed.server import FILE_SECONDS
from zerowright.core.errors import Cancelled
from zerowright.sandbox.base import Mount, Sandbox, SandboxError, SandboxSpec
from zerowright.sandbox.session import Session, SessionEnded

_PACKAGE = Mount(Path(sandboxed.__file__).parent, Path("/run/zero/tools/sandboxed"))
_MAIN = "import sys; sys.path.append(sys.argv[1] + '/..'); from sandboxed.server import main; main()"
_START_SECONDS = 300
# The server enforces a call's time limit. This much later, the server itself counts as hung.
_GRACE_SECONDS = 30
_LOST = (
    "The sandbox stopped answering, and the next call starts a new one. The repository's files are as you "
    "left them. The shell, its background processes and /tmp are gone."
)


class ToolReply(BaseModel):
    """What a tool gave. It is validated, since the agent's commands could write one."""

    text: str = ""
    image: Base64Bytes | None = None
    error: str | None = None


class ToolServer:
    """One sandbox for all of a node's tool calls. It starts at the first call, and takes one at a time."""

    def __init__(self, sandbox: Sandbox, spec: SandboxSpec, deadline: Deadline) -> None:
        self._sandbox, self._deadline = sandbox, deadline
        self._spec = replace(spec, mounts=[*spec.mounts, _PACKAGE], cancel=Event())
        self._session: Session | None = None
        self._lock = Lock()

    def call(self, tool: str, limit: float = FILE_SECONDS, **arguments: object) -> ToolReply:
        """Raises `ToolFailed`, with a message for the model, if the tool fails."""
        if isinstance(path := arguments.get("path"), str):
            arguments["path"] = self._sandbox.path_for(path, self._spec)
        with self._lock:
            if self._spec.cancel.is_set():
                raise Cancelled
            self._session = self._session or self._start()
            try:
                reply = self._send(self._session, tool, arguments, limit + _GRACE_SECONDS)
            except (SessionEnded, ValidationError):
                self._session.close()
                self._session = None
                self._deadline.remaining()  # Raises the node's timeout, if that was the cause.
                raise ToolFailed(_LOST) from None
        if reply.error is not None:
            raise ToolFailed(reply.error)
        return reply

    def close(self) -> None:
        """Stops a call that is under way, and ends the sandbox with all of its processes."""
        self._spec.cancel.set()
        with self._lock:
            if self._session:
                self._session.close()

    def _start(self) -> Session:
        argv = [self._sandbox.python, "-ISB", "-Xutf8", "-c", _MAIN, str(_PACKAGE.target)]
        self._session = session = Session(self._sandbox, argv, self._spec)
        try:
            self._send(session, "show", {"text": ""}, _START_SECONDS)
        except SessionEnded as error:
            self._session = None
            self._deadline.remaining()
            if not self._spec.launcher:
                raise SandboxError(f"The agent's tools did not start in the sandbox: {error}") from None
            self._spec = replace(self._spec, launcher=())
            raise ToolFailed(f"{error}\nThis call did not run. Further calls run without services.") from None
        return session

    def _send(self, session: Session, tool: str, arguments: dict[str, object], seconds: float) -> ToolReply:
        line = json.dumps({"tool": tool, "arguments": arguments}).encode()
        return ToolReply.model_validate_json(session.exchange(line, min(seconds, self._deadline.remaining())))
