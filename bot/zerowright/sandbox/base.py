"""What every sandbox offers: run one command in a room, within limits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Protocol

from zerowright.core.errors import ZerowrightError

# Fixed, so that what `setup` records about its own location holds in every tree.
WORKTREE = Path("/workspace")
HOME = Path("/home/zero")
ENV = {"CI": "true", "HOME": str(HOME), "USER": "zero", "LOGNAME": "zero", "LANG": "C.UTF-8", "TERM": "dumb"}


def accounts(uid: int, gid: int) -> dict[str, str]:
    """The files that give the sandbox's one user a name."""
    return {
        "/etc/passwd": f"zero:x:{uid}:{gid}::{HOME}:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
        "/etc/group": f"zero:x:{gid}:\nnogroup:x:65534:\n",
    }


class SandboxError(ZerowrightError):
    """The sandbox did not start, so the command never ran."""


@dataclass(frozen=True)
class Mount:
    source: Path
    target: Path
    writable: bool = False


@dataclass(frozen=True)
class SandboxSpec:
    """All that a command sees of the host, beside its read-only toolchains."""

    worktree: Path
    home: Path
    cancel: Event
    """Once set, the running command is killed and `Cancelled` is raised."""
    mounts: Sequence[Mount] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    proxy: Path | None = None
    """The unix socket of an egress proxy. Without one there is only the sandbox's own loopback."""
    services: Mapping[int, Path] = field(default_factory=dict)
    """Ports of 127.0.0.1 in the sandbox, each leading straight to a unix socket of the host."""
    masked: Sequence[str] = ()
    """Paths within the worktree that the command finds empty or absent when it starts."""


@dataclass(frozen=True)
class CommandResult:
    exit_code: int
    timed_out: bool
    seconds: float
    output: str
    """Both streams as they came. Past the limit, whole lines of the middle give way to a note."""


class Sandbox(Protocol):
    def identity(self) -> object:
        """Whatever of its own could change a command's result, as JSON. It may hold secrets."""

    def probe(self) -> None:
        """Really start one, and raise `ConfigError` with the fix when that fails."""

    def run(
        self,
        argv: Sequence[str],
        spec: SandboxSpec,
        *,
        timeout: float,
        stdin: bytes = b"",
        on_stdout: Callable[[bytes], None] | None = None,
        on_stderr: Callable[[bytes], None] | None = None,
    ) -> CommandResult:
        """Run `argv` in the worktree. No descendant outlives the call."""
