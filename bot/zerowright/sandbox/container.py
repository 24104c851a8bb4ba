"""A sandbox in the operator's image, through Docker or Podman. Each command gets a container of its own."""

import csv
import io
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from threading import Event
from uuid import uuid4

from zerowright.core.errors import ConfigError
from zerowright.sandbox import base
from zerowright.sandbox.base import ENV, HOME, WORKTREE, Mount, SandboxError, SandboxSpec
from zerowright.sandbox.grants import (
    NO_GRANTS,
    Grants,
    checked_target,
    exposed_secrets,
    host_path,
    operator_mounts,
)
from zerowright.sandbox.masks import masking
from zerowright.sandbox.process import KILLED, CommandResult, spawn, watchdog
from zerowright.sandbox.proxy_bridge import bridge_for
from zerowright.sandbox.toolchains import INSTALL_ROOTS, host_settings, search_path, uv_mount

ENGINES = ("docker", "podman")

_ISOLATION = (
    *("--network=none", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--read-only"),
    *("--hostname=sandbox", "--pull=never", "--log-driver=none", "--stop-timeout=0", "--no-healthcheck"),
    *(f"--tmpfs={folder}:rw,exec,nosuid,nodev,mode=1777" for folder in ("/tmp", "/var/tmp")),
)
# Both engines would pass on the host's proxy variables, which may hold a login.
_PROXY_VARIABLES = [
    case(f"{name}_proxy") for name in ("http", "https", "ftp", "all", "no") for case in (str.lower, str.upper)
]
_START = Path("/run/zero/start")
_ENGINE_SECONDS = 120
# More than once, since the engine may still be creating the container.
_REMOVE = 'for pause in 1 5 30 0; do "$1" rm --force --volumes "$2"; sleep $pause; done'


class Container(base.Sandbox):
    python = "python3"

    def __init__(
        self,
        environ: Mapping[str, str],
        *,
        image: str,
        engine: str | None = None,
        mounts: Sequence[Path] = (),
        hidden: Sequence[Path] = (),
        grants: Grants = NO_GRANTS,
    ) -> None:
        self._wanted = [engine] if engine else ENGINES
        found = (shutil.which(name, path=environ.get("PATH", os.defpath)) for name in self._wanted)
        self._program = next(filter(None, found), None)
        self._environ, self._image, self._grants = dict(environ), image, grants
        self._env = ENV | INSTALL_ROOTS | host_settings(environ) | dict(grants.env)
        self._hidden = [path.resolve() for path in hidden]
        self._mounts = [*operator_mounts(mounts, grants, environ), *grants.presets]
        self.read_only_grants = [mount.target for mount in self._mounts if not mount.writable]
        if sys.platform == "linux":  # Elsewhere the host's programs do not run in a container.
            self._mounts.append(uv_mount())

    def identity(self) -> object:
        """Includes the image's id, since a tag can move to another image."""
        image = self._output_of("image", "inspect", "--format={{.Id}}", self._image)
        return [image, self._env, self._grants.identity]

    def probe(self) -> None:
        with TemporaryDirectory() as folder:
            spec = SandboxSpec(worktree=Path(folder), home=Path(folder), cancel=Event())
            try:
                finished = self.run(
                    [self.python, "-ISc", "import socket; open('made', 'w')"], spec, timeout=60
                )
            except SandboxError as error:
                fix = f"Check that the engine runs, and that it has the image: pull or build {self._image}."
                raise ConfigError(f"{error}\n{fix}") from None
            if finished.exit_code != 0 or Path(folder, "made").stat().st_uid != os.getuid():
                raise ConfigError(
                    f"`python3` in {self._image} cannot write as this user: {finished.output.strip()}\n"
                    "The image needs `sh` and `python3`, and the engine must not remap users."
                )

    @contextmanager
    def probing(self) -> Iterator[None]:
        """Probes before the block. The engine may pull the image, and Ctrl-C cannot stop another thread."""
        self.probe()
        yield

    def _run(self, argv: Sequence[str], spec: SandboxSpec, wait: base.Wait) -> CommandResult:
        name = f"zero-{uuid4().hex}"
        with ExitStack() as stack:
            options = self._options(argv, spec, stack)
            stack.enter_context(watchdog(_REMOVE, self._engine, name, env=self._environ))
            stack.callback(self._run_engine, "rm", "--force", "--volumes", name)
            self._output_of("create", f"--name={name}", *options, self._image, str(_START))
            # Podman leaves a file named `oom` wherever it was started.
            folder = stack.enter_context(TemporaryDirectory())
            start = [self._engine, "start", "--attach", "--interactive", name]
            process = stack.enter_context(spawn(start, cwd=folder, env=self._environ))
            stack.callback(process.kill)
            finished = wait(process)
            # The engine's own failures share their exit codes with the command's.
            if finished.exit_code not in (0, KILLED) and not self._has_started(name):
                raise SandboxError(f"The sandbox failed: {finished.output.strip()}")
        return finished

    def _options(self, argv: Sequence[str], spec: SandboxSpec, stack: ExitStack) -> list[str]:
        bridge = bridge_for(spec, python=self.python)
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="zero-")))
        uid, gid = os.getuid(), os.getgid()
        script = _start_script(
            [*bridge.launcher, "/bin/sh", "-c", 'exec "$@"', "sandbox", *argv],
            self._env | bridge.env | dict(spec.env),
            spec.path,
        )
        files = {**base.passwd_files(uid, gid), str(_START): script}
        mounts = [Mount(spec.worktree, WORKTREE, writable=True), Mount(spec.home, HOME, writable=True)]
        for number, (target, content) in enumerate(files.items()):
            (scratch / str(number)).write_bytes(os.fsencode(content))
            mounts.append(Mount(scratch / str(number), Path(target)))
        given = [*self._mounts, *spec.mounts, *stack.enter_context(masking(spec)), *bridge.mounts]
        # An engine refuses two mounts at one place, so the last wins.
        places = {mount.target: mount for mount in (*mounts, *given, *self._blank_mounts(given, scratch))}
        for mount in given:
            _make_mount_point(mount, spec)
        memory = f"{self._grants.memory_mb}m"
        rootless_podman = uid != 0 and Path(self._engine).name == "podman"
        return [
            *_ISOLATION,
            *("--interactive", f"--workdir={WORKTREE}", "--entrypoint=/bin/sh", f"--user={uid}:{gid}"),
            *(["--userns=keep-id"] if rootless_podman else []),
            *(f"--memory={memory}", f"--memory-swap={memory}", f"--pids-limit={self._grants.processes}"),
            *(f"--env={name}=" for name in _PROXY_VARIABLES),
            *map(_mount_option, places.values()),
        ]

    def _blank_mounts(self, mounts: list[Mount], scratch: Path) -> Iterator[Mount]:
        (scratch / "folder").mkdir()
        (scratch / "file").touch()
        for target, secret in exposed_secrets(self._hidden, mounts).items():
            if secret.exists():
                yield Mount(scratch / ("folder" if secret.is_dir() else "file"), target)

    def _has_started(self, name: str) -> bool:
        return not self._output_of("inspect", "--format={{.State.StartedAt}}", name).startswith("0001-")

    @property
    def _engine(self) -> str:
        if self._program is None:
            wanted = " or ".join(f"`{name}`" for name in self._wanted)
            raise ConfigError(f"The sandbox needs {wanted} on PATH. Install it, or change `sandbox.kind`.")
        return self._program

    def _output_of(self, *arguments: str) -> str:
        done = self._run_engine(*arguments)
        if done.returncode != 0:
            raise SandboxError(f"The sandbox failed: {done.stderr.strip()}")
        return done.stdout.strip()

    def _run_engine(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                [self._engine, *arguments],
                stdin=DEVNULL,
                capture_output=True,
                errors="replace",
                env=self._environ,
                timeout=_ENGINE_SECONDS,
                start_new_session=True,
            )
        except subprocess.TimeoutExpired:
            raise SandboxError(f"{self._engine} did not answer in {_ENGINE_SECONDS} seconds.") from None


def _start_script(command: list[str], env: Mapping[str, str], path: Sequence[Path]) -> str:
    """The start script. In a file, the variables show in no command line and do not affect the engine."""
    exports = [f"{name}={value}" for name, value in env.items()]
    base.refuse_nul(*command, *exports)
    lines = [
        f"unset {' '.join(_PROXY_VARIABLES)}",
        f'export PATH="{search_path(["$PATH"])}"',
        shlex.join(["export", *exports]),
        *(f"PATH={shlex.quote(str(folder))}:$PATH" for folder in reversed(path)),
        # Not `exec`: the first process has to reap orphans.
        shlex.join(command),
        "exit $?\n",
    ]
    return "\n".join(lines)


def _make_mount_point(mount: Mount, spec: SandboxSpec) -> None:
    """Creates it first, because one that the engine creates belongs to root."""
    place = host_path(checked_target(mount.target, spec), spec)
    if place and not place.exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        if mount.source.is_dir():
            place.mkdir()
        else:
            place.touch()


def _mount_option(mount: Mount) -> str:
    fields = ["type=bind", f"source={mount.source.resolve()}", f"target={mount.target}"]
    line = io.StringIO()
    csv.writer(line).writerow(fields if mount.writable else [*fields, "readonly"])
    return f"--mount={line.getvalue().removesuffix(csv.excel.lineterminator)}"
