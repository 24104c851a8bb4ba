"""`kind: none`: commands run on the host, as the bot's user, with a cleared environment and no isolation."""

import os
import shutil
import signal
import socket
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from subprocess import Popen
from threading import Thread

from zerowright.sandbox import base
from zerowright.sandbox.base import ENV, HOME, WORKTREE, Mount, SandboxError, SandboxSpec
from zerowright.sandbox.grants import NO_GRANTS, Grants, checked_target, host_path
from zerowright.sandbox.masks import masking
from zerowright.sandbox.process import CommandResult, spawn, watchdog
from zerowright.sandbox.relay import hang_up, serve
from zerowright.sandbox.toolchains import UV, discover, uv_mount
from zerowright.workspace.folder import remove
from zerowright.workspace.git_view import FETCHED_OBJECTS


class Unconfined(base.Sandbox):
    python = sys.executable

    def __init__(self, environ: Mapping[str, str], *, grants: Grants = NO_GRANTS) -> None:
        self._grants = grants
        self.toolchains_env = discover(environ).env
        self._env = ENV | self.toolchains_env | dict(grants.env)
        self._env["PATH"] = self._env["PATH"].replace(str(UV.parent), str(uv_mount().source.parent))

    def identity(self) -> object:
        return self._grants.identity

    def probe(self) -> None:
        """There is nothing to start."""

    def path_for(self, path: str, spec: SandboxSpec) -> str:
        return _to_host(path, spec)

    def _run(self, argv: Sequence[str], spec: SandboxSpec, wait: base.Wait) -> CommandResult:
        env = {name: _to_host(value, spec) for name, value in spec.variables(self._env).items()}
        command = ["/bin/sh", "-c", 'exec "$@"', "sandbox", *(_to_host(word, spec) for word in argv)]
        base.refuse_nul(*argv, *env.values())
        with ExitStack() as stack:
            try:
                stack.enter_context(masking(spec, can_mount=False))
                for mount in (*self._grants.presets, *spec.mounts):
                    stack.enter_context(_copied_in(mount, spec))
                for port, service in spec.services.items():
                    stack.enter_context(_forwarding(port, service))
                process = stack.enter_context(spawn(command, env=env, cwd=spec.worktree))
            except OSError as error:
                raise SandboxError(f"The command did not start: {error}") from None
            # What the command leaves in the background would hold its output open.
            killer = Thread(target=_kill_group_on_exit, args=[process], daemon=True)
            killer.start()
            stack.callback(killer.join)
            stack.callback(process.kill)
            stack.enter_context(watchdog('kill -s KILL -- "-$1"', str(process.pid), env={}))
            finished = wait(process)
        return replace(finished, exit_code=128 - finished.exit_code) if finished.exit_code < 0 else finished


def _kill_group_on_exit(process: Popen[bytes]) -> None:
    process.wait()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _to_host(value: str, spec: SandboxSpec) -> str:
    """Translates a sandbox path, or a list of them, to the host's. Other text stays as it is."""
    places = {mount.target: mount.source for mount in spec.mounts}
    places |= {WORKTREE: spec.worktree, HOME: spec.home}

    def translated(part: str) -> str:
        if not part.startswith((str(spec.worktree), str(spec.home))):
            for inside, outside in places.items():
                if f"{part}/".startswith(f"{inside}/"):
                    return f"{outside}{part.removeprefix(str(inside))}"
        return part

    return value if "\n" in value else os.pathsep.join(map(translated, value.split(os.pathsep)))


@contextmanager
def _copied_in(mount: Mount, spec: SandboxSpec) -> Iterator[None]:
    """Imitates a mount in the worktree or the home by copying, since programs expect it at that path."""
    place = host_path(checked_target(mount.target, spec), spec)
    if place is None:
        yield
        return
    was_folder = place.is_dir()
    place.parent.mkdir(parents=True, exist_ok=True)
    if mount.source.is_dir():
        shutil.copytree(mount.source, place, symlinks=True, dirs_exist_ok=True)
    else:
        shutil.copy(mount.source, place)
    if mount.target == WORKTREE / ".git":
        (place / "objects/info/alternates").write_text(f"{_to_host(str(FETCHED_OBJECTS), spec)}\n")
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
