"""`kind: none`: commands run on the host, as the bot's user, with a cleared environment and no isolation."""

import os
import shutil
import signal
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from subprocess import PIPE, Popen
from threading import Thread

from zerowright.core.errors import Cancelled
from zerowright.sandbox.base import ENV, HOME, WORKTREE, CommandResult, Mount, SandboxError, SandboxSpec
from zerowright.sandbox.grants import NO_GRANTS, Grants, mount_point, on_host
from zerowright.sandbox.masks import masking
from zerowright.sandbox.process import OutputCallback, if_we_die, pump, refuse_nul
from zerowright.sandbox.relay import hang_up, serve
from zerowright.sandbox.toolchains import discover
from zerowright.workspace.folder import remove


class Unconfined:
    def __init__(self, environ: Mapping[str, str], *, grants: Grants = NO_GRANTS) -> None:
        self._grants = grants
        self._env = ENV | discover(environ).env | dict(grants.env)

    def identity(self) -> object:
        return self._grants.identity

    def probe(self) -> None:
        """There is nothing to start."""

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
        if spec.cancel.is_set():
            raise Cancelled
        env = {name: _relocated(value, spec) for name, value in {**self._env, **spec.env}.items()}
        refuse_nul(*argv, *env.values())
        with ExitStack() as stack:
            try:
                stack.enter_context(masking(spec, can_mount=False))
                for mount in (*self._grants.presets, *spec.mounts):
                    stack.enter_context(_copied_in(mount, spec))
                for port, service in spec.services.items():
                    stack.enter_context(_forwarding(port, service))
                command = [
                    "/bin/sh",
                    "-c",
                    'exec "$@"',
                    "sandbox",
                    *(_relocated(word, spec) for word in argv),
                ]
                process = stack.enter_context(
                    Popen(
                        command,
                        stdin=PIPE,
                        stdout=PIPE,
                        stderr=PIPE,
                        env=env,
                        cwd=spec.worktree,
                        start_new_session=True,
                    )
                )
            except OSError as error:
                raise SandboxError(f"The command did not start: {error}") from None
            # What the command leaves in the background would hold its output open.
            sweeper = Thread(target=_sweep, args=[process], daemon=True)
            sweeper.start()
            stack.callback(sweeper.join)
            stack.callback(process.kill)
            stack.enter_context(if_we_die('kill -s KILL -- "-$1"', str(process.pid), env={}))
            finished = pump(
                process,
                cancel=spec.cancel,
                timeout=timeout,
                stdin=stdin,
                on_stdout=on_stdout,
                on_stderr=on_stderr,
            )
        return replace(finished, exit_code=128 - finished.exit_code) if finished.exit_code < 0 else finished


def _sweep(process: Popen[bytes]) -> None:
    process.wait()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _relocated(value: str, spec: SandboxSpec) -> str:
    """A path of the sandbox, or a list of them, as the host's. Other text stays as it is."""
    places = {mount.target: mount.source for mount in spec.mounts} | {
        WORKTREE: spec.worktree,
        HOME: spec.home,
    }

    def moved(part: str) -> str:
        if not part.startswith((str(spec.worktree), str(spec.home))):
            for inside, outside in places.items():
                if f"{part}/".startswith(f"{inside}/"):
                    return f"{outside}{part.removeprefix(str(inside))}"
        return part

    return value if "\n" in value else os.pathsep.join(map(moved, value.split(os.pathsep)))


@contextmanager
def _copied_in(mount: Mount, spec: SandboxSpec) -> Iterator[None]:
    """Stands in for a mount within the worktree or the home, where programs look without being told."""
    place = on_host(mount_point(mount.target, spec), spec)
    if place is None:
        yield
        return
    was_folder = place.is_dir()
    place.parent.mkdir(parents=True, exist_ok=True)
    if mount.target == WORKTREE / ".git/objects":
        # Borrowed: they are too many to copy, and through a link `git gc` would prune the mirror.
        (place / "info").mkdir(parents=True, exist_ok=True)
        (place / "info/alternates").write_text(f"{mount.source.resolve()}\n")
    elif mount.source.is_dir():
        shutil.copytree(mount.source, place, symlinks=True, dirs_exist_ok=True)
    else:
        shutil.copy(mount.source, place)
    try:
        yield
    finally:
        if place.is_dir() and not place.is_symlink():
            remove(place)
        else:
            place.unlink(missing_ok=True)
        if was_folder:
            place.mkdir(parents=True)


@contextmanager
def _forwarding(port: int, service: Path) -> Iterator[None]:
    def forward() -> None:
        with suppress(OSError):
            serve(listener, str(service), "")

    with socket.create_server(("127.0.0.1", port)) as listener:
        Thread(target=forward, daemon=True).start()
        try:
            yield
        finally:
            hang_up(listener)
