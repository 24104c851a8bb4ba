"""A sandbox in the operator's image, through Docker or Podman. Each command gets a container of its own."""

import csv
import io
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from tempfile import TemporaryDirectory
from threading import Event
from uuid import uuid4

from zerowright.core.errors import Cancelled, ConfigError
from zerowright.sandbox.base import (
    ENV,
    HOME,
    WORKTREE,
    CommandResult,
    Mount,
    SandboxError,
    SandboxSpec,
    accounts,
)
from zerowright.sandbox.grants import NO_GRANTS, Grants, exposed, mount_point, on_host, requested
from zerowright.sandbox.masks import masking
from zerowright.sandbox.process import KILLED, OutputCallback, if_we_die, pump, refuse_nul
from zerowright.sandbox.proxy_bridge import bridge_for
from zerowright.sandbox.toolchains import INSTALL_ROOTS, search_path, settings

ENGINES = ("docker", "podman")

_ISOLATION = (
    *("--network=none", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--read-only"),
    *("--hostname=sandbox", "--pull=never", "--log-driver=none", "--stop-timeout=0", "--no-healthcheck"),
    *(f"--tmpfs={folder}:rw,exec,nosuid,nodev,mode=1777" for folder in ("/tmp", "/var/tmp")),
)
# Both engines would pass on the host's, which may hold a login.
_PROXIES = [
    case(f"{name}_proxy") for name in ("http", "https", "ftp", "all", "no") for case in (str.lower, str.upper)
]
_START = Path("/run/zero/start")
_PATIENCE = 120
# More than once, since the engine may still be creating the container.
_REMOVE = 'for pause in 1 5 30 0; do "$1" rm --force --volumes "$2"; sleep $pause; done'


class Container:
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
        self._env = ENV | INSTALL_ROOTS | settings(environ) | dict(grants.env)
        self._hidden = [path.resolve() for path in hidden]
        self._mounts = [*requested(mounts, grants, environ), *grants.presets]

    def identity(self) -> object:
        """By the image's id, since a tag moves."""
        image = self._ask("image", "inspect", "--format={{.Id}}", self._image)
        return [image, self._env, self._grants.identity]

    def probe(self) -> None:
        with TemporaryDirectory() as folder:
            spec = SandboxSpec(worktree=Path(folder), home=Path(folder), cancel=Event())
            try:
                finished = self.run(["python3", "-ISc", "import socket; open('made', 'w')"], spec, timeout=60)
            except SandboxError as error:
                fix = f"Check that the engine runs, and that it has the image: pull or build {self._image}."
                raise ConfigError(f"{error}\n{fix}") from None
            if finished.exit_code != 0 or Path(folder, "made").stat().st_uid != os.getuid():
                raise ConfigError(
                    f"`python3` in {self._image} cannot write as this user: {finished.output.strip()}\n"
                    "The image needs `sh` and `python3`, and the engine must not remap users."
                )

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
        name = f"zero-{uuid4().hex}"
        with ExitStack() as stack:
            options = self._options(argv, spec, stack)
            stack.enter_context(if_we_die(_REMOVE, self._engine, name, env=self._environ))
            stack.callback(self._call, "rm", "--force", "--volumes", name)
            self._ask("create", f"--name={name}", *options, self._image, str(_START))
            # Podman leaves a file named `oom` wherever it was started.
            folder = stack.enter_context(TemporaryDirectory())
            start = [self._engine, "start", "--attach", "--interactive", name]
            process = stack.enter_context(
                Popen(
                    start,
                    stdin=PIPE,
                    stdout=PIPE,
                    stderr=PIPE,
                    cwd=folder,
                    env=self._environ,
                    start_new_session=True,
                )
            )
            stack.callback(process.kill)
            finished = pump(
                process,
                cancel=spec.cancel,
                timeout=timeout,
                stdin=stdin,
                on_stdout=on_stdout,
                on_stderr=on_stderr,
            )
            # The engine's own failures share their exit codes with the command's.
            if finished.exit_code not in (0, KILLED) and not self._has_started(name):
                raise SandboxError(f"The sandbox failed: {finished.output.strip()}")
        return finished

    def _options(self, argv: Sequence[str], spec: SandboxSpec, stack: ExitStack) -> list[str]:
        bridge = bridge_for(spec, python="python3")
        spare = Path(stack.enter_context(TemporaryDirectory(prefix="zero-")))
        uid, gid = os.getuid(), os.getgid()
        script = _script(
            [*bridge.launcher, "/bin/sh", "-c", 'exec "$@"', "sandbox", *argv],
            self._env | bridge.env | dict(spec.env),
        )
        files = {**accounts(uid, gid), str(_START): script}
        mounts = [Mount(spec.worktree, WORKTREE, writable=True), Mount(spec.home, HOME, writable=True)]
        for number, (target, content) in enumerate(files.items()):
            (spare / str(number)).write_bytes(os.fsencode(content))
            mounts.append(Mount(spare / str(number), Path(target)))
        given = [*self._mounts, *spec.mounts, *stack.enter_context(masking(spec)), *bridge.mounts]
        # An engine refuses two mounts at one place, so the last wins.
        places = {mount.target: mount for mount in (*mounts, *given, *self._covers(given, spare))}
        for mount in given:
            _make_mount_point(mount, spec)
        memory = f"{self._grants.memory_mb}m"
        rootless_podman = uid != 0 and Path(self._engine).name == "podman"
        return [
            *_ISOLATION,
            *("--interactive", f"--workdir={WORKTREE}", "--entrypoint=/bin/sh", f"--user={uid}:{gid}"),
            *(["--userns=keep-id"] if rootless_podman else []),
            *(f"--memory={memory}", f"--memory-swap={memory}", f"--pids-limit={self._grants.processes}"),
            *(f"--env={name}=" for name in _PROXIES),
            *map(_bind, places.values()),
        ]

    def _covers(self, mounts: list[Mount], spare: Path) -> Iterator[Mount]:
        (spare / "folder").mkdir()
        (spare / "file").touch()
        for target, secret in exposed(self._hidden, mounts).items():
            if secret.exists():
                yield Mount(spare / ("folder" if secret.is_dir() else "file"), target)

    def _has_started(self, name: str) -> bool:
        return not self._ask("inspect", "--format={{.State.StartedAt}}", name).startswith("0001-")

    @property
    def _engine(self) -> str:
        if self._program is None:
            wanted = " or ".join(f"`{name}`" for name in self._wanted)
            raise ConfigError(f"The sandbox needs {wanted} on PATH. Install it, or change `sandbox.kind`.")
        return self._program

    def _ask(self, *arguments: str) -> str:
        done = self._call(*arguments)
        if done.returncode != 0:
            raise SandboxError(f"The sandbox failed: {done.stderr.strip()}")
        return done.stdout.strip()

    def _call(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                [self._engine, *arguments],
                stdin=DEVNULL,
                capture_output=True,
                errors="replace",
                env=self._environ,
                timeout=_PATIENCE,
                start_new_session=True,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise SandboxError(f"{self._engine} did not answer in {_PATIENCE} seconds.") from None


def _script(command: list[str], env: Mapping[str, str]) -> str:
    """In a file, the environment shows in no command line, and does not act on the engine."""
    exports = [f"{name}={value}" for name, value in env.items()]
    refuse_nul(*command, *exports)
    lines = [
        f"unset {' '.join(_PROXIES)}",
        f'export PATH="{search_path(["$PATH"])}"',
        shlex.join(["export", *exports]),
        # Not `exec`: the first process has to reap orphans.
        shlex.join(command),
        "exit $?\n",
    ]
    return "\n".join(lines)


def _make_mount_point(mount: Mount, spec: SandboxSpec) -> None:
    """Left to the engine, it would belong to root."""
    place = on_host(mount_point(mount.target, spec), spec)
    if place and not place.exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        if mount.source.is_dir():
            place.mkdir()
        else:
            place.touch()


def _bind(mount: Mount) -> str:
    fields = ["type=bind", f"source={mount.source.resolve()}", f"target={mount.target}"]
    line = io.StringIO()
    csv.writer(line).writerow(fields if mount.writable else [*fields, "readonly"])
    return f"--mount={line.getvalue().removesuffix(csv.excel.lineterminator)}"
