"""The interface of a sandbox: it runs one command, with what a `SandboxSpec` allows and within limits."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from subprocess import Popen
from threading import Event

from zerowright.core.errors import Cancelled, ZerowrightError
from zerowright.sandbox.disk import DiskLimit
from zerowright.sandbox.process import CommandResult, OutputCallback, communicate

# Fixed, so that absolute paths that `setup` records are valid in every worktree.
WORKTREE = Path("/workspace")
HOME = Path("/home/zero")
ENV = {"CI": "true", "HOME": str(HOME), "USER": "zero", "LOGNAME": "zero", "LANG": "C.UTF-8", "TERM": "dumb"}


def passwd_files(uid: int, gid: int) -> dict[str, str]:
    """The files that give the sandbox's one user a name."""
    return {
        "/etc/passwd": f"zero:x:{uid}:{gid}::{HOME}:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
        "/etc/group": f"zero:x:{gid}:\nnogroup:x:65534:\n",
    }


class SandboxError(ZerowrightError):
    """The sandbox did not start, or could not let the command finish."""


@dataclass(frozen=True)
class Mount:
    source: Path
    target: Path
    writable: bool = False


@dataclass(frozen=True)
class SandboxSpec:
    """All that a command sees of the host, apart from its read-only toolchains."""

    worktree: Path
    home: Path
    cancel: Event
    """Once set, the running command is killed and `Cancelled` is raised."""
    mounts: Sequence[Mount] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    proxy: Path | None = None
    """The unix socket of an egress proxy. Without one there is only the sandbox's own loopback."""
    services: Mapping[int, Path] = field(default_factory=dict)
    """Ports of 127.0.0.1 in the sandbox, each forwarded to a unix socket of the host."""
    masked: Sequence[str] = ()
    """Paths within the worktree that the command finds empty or absent when it starts."""
    path: Sequence[Path] = ()
    """Folders to put first on PATH."""
    launcher: Sequence[str] = ()
    """Arguments to put before every command."""
    layers: Mapping[Path, Sequence[Path]] = field(default_factory=dict)
    """For WORKTREE and HOME, read-only folders whose files show through, topmost first. See `can_overlay`."""
    tracked_layer: Path | None = None
    """The one of WORKTREE's layers that holds tracked files. Masking those must not delete them."""
    disk: DiskLimit | None = None
    """A command that passes it is killed, and `SandboxError` is raised."""

    def variables(self, defaults: Mapping[str, str]) -> dict[str, str]:
        env = {**defaults, **self.env}
        return env | {"PATH": os.pathsep.join([*map(str, self.path), env["PATH"]])}


Wait = Callable[[Popen[bytes]], CommandResult]
"""Feeds a started process and reads its output, until it ends or passes a limit."""


class Sandbox(ABC):
    python: str
    """The Python that runs our own programs in the sandbox."""
    toolchains_env: Mapping[str, str] = {}
    """PATH and the other variables that lead to the host's toolchains. Empty if it uses none of them."""
    read_only_grants: Sequence[Path] = ()
    """Where a command finds the operator's read-only mounts."""

    @abstractmethod
    def identity(self) -> object:
        """The settings that could change a command's result, as JSON data. It may hold secrets."""

    @abstractmethod
    def probe(self) -> None:
        """Starts a sandbox as a test, and raises `ConfigError` with the fix when that fails."""

    @contextmanager
    def probing(self) -> Iterator[None]:
        """Does `probe` while the block runs, and raises its error at the block's end."""
        with ThreadPoolExecutor(1) as pool:
            probed = pool.submit(self.probe)
            try:
                yield
            except Exception:
                probed.result()  # If both fail, as on a full disk, the probe's error names the cause.
                raise
        probed.result()

    def can_overlay(self, folder: Path) -> bool:
        """Whether a spec whose worktree and home are within `folder` may have `layers`."""
        return False

    def run(
        self,
        argv: Sequence[str],
        spec: SandboxSpec,
        *,
        timeout: float,
        stdin: bytes = b"",
        on_stdout: OutputCallback = None,
        on_stderr: OutputCallback = None,
    ) -> CommandResult:
        """Runs `argv` in the worktree. No descendant outlives the call."""
        callbacks = (on_stdout, on_stderr)
        return self.start(
            argv, spec, lambda child: communicate(child, stdin, callbacks, timeout, spec.cancel)
        )

    def start(self, argv: Sequence[str], spec: SandboxSpec, wait: Wait) -> CommandResult:
        """Like `run`, for a caller that writes to the process and reads from it in `wait`."""
        if spec.cancel.is_set():
            raise Cancelled
        return self._run([*spec.launcher, *argv], spec, partial(_wait_within_disk_limit, wait, spec))

    def path_for(self, path: str, spec: SandboxSpec) -> str:
        """Where a command finds `path`, such as one below `WORKTREE`."""
        return path

    @abstractmethod
    def _run(self, argv: Sequence[str], spec: SandboxSpec, wait: Wait) -> CommandResult:
        """Starts the command, calls `wait` on its process, and then kills whatever is left of it."""


def _wait_within_disk_limit(wait: Wait, spec: SandboxSpec, process: Popen[bytes]) -> CommandResult:
    if spec.disk is None:
        return wait(process)
    writable = [spec.worktree, spec.home, *(mount.source for mount in spec.mounts if mount.writable)]
    with spec.disk.watching(writable, process.kill) as exceeded:
        finished = wait(process)
    if exceeded.is_set():
        raise SandboxError(
            f"The run's commands filled more than {spec.disk.gigabytes:g} GB of disk, and were stopped. "
            "If it needs that much, the operator can raise `sandbox.disk_gb`."
        )
    return finished


def refuse_nul(*words: str) -> None:
    if any("\0" in word for word in words):
        raise SandboxError("A command and its environment cannot hold a NUL character.")
