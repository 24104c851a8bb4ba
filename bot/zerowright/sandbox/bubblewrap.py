"""The default sandbox on Linux: namespaces through bubblewrap, with the host's toolchains read-only."""

import json
import os
import select
import shutil
import signal
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from subprocess import Popen
from tempfile import TemporaryDirectory
from threading import Event
from typing import BinaryIO
from uuid import uuid4

from zerowright.core.errors import ConfigError
from zerowright.sandbox import base, seccomp
from zerowright.sandbox.base import ENV, HOME, WORKTREE, Mount, SandboxError, SandboxSpec
from zerowright.sandbox.grants import NO_GRANTS, Grants, checked_target, exposed_secrets, operator_mounts
from zerowright.sandbox.masks import masking
from zerowright.sandbox.process import KILLED, CommandResult, spawn, watchdog
from zerowright.sandbox.proxy_bridge import PYTHON, bridge_for
from zerowright.sandbox.toolchains import SYSTEM_FOLDERS, discover, uv_mount
from zerowright.workspace.folder import temporary

_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"),
    *("--hostname", "sandbox", "--new-session", "--die-with-parent"),
    *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/dev/shm", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp"),
)
_MAX_COPIED_BYTES = 256 << 10
_FILES = {
    **base.passwd_files(1000, 1000),
    "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
}
# Through a shell, a missing program is the command's failure (127) and not bubblewrap's. `-d` limits the
# memory that a process may write to, and not the address space that Node, Go and the JVM only reserve.
# The limit on processes is `-u` in bash and `-p` in dash. Either fails only where the host's is lower.
_EXEC = '{{ ulimit -d {kilobytes}; ulimit -u {processes} || ulimit -p {processes}; }} 2>/dev/null; exec "$@"'
# `--die-with-parent` holds only once a sandbox is set up. If we die before that, this finds it by the
# random comment in its command line, with a pattern that does not match itself. One pass can miss a fork.
_KILL_ORPHANS = """cd /proc; for pause in 0 0.2 1; do
    sleep $pause
    for file in $(grep -ls "[z]ero-$1" [0-9]*/cmdline); do kill -s KILL "${file%/*}"; done
done"""

_INSTALL_HELP = (
    "The sandbox needs bubblewrap, and `bwrap` is not on PATH. On Linux, install it: "
    "`sudo apt-get install bubblewrap`, `sudo dnf install bubblewrap` or `sudo pacman -S bubblewrap`."
)
_NAMESPACES_HELP = """
The sandbox needs unprivileged user namespaces.
- On the host: `sudo sysctl user.max_user_namespaces=15000`, and on Debian also
  `kernel.unprivileged_userns_clone=1`.
- In a container: start it with `--security-opt seccomp=deploy/seccomp.json` and
  `--security-opt systempaths=unconfined`. docs/deployment.md says why, and what AppArmor needs."""
# AppArmor lets bubblewrap create its namespaces, and then refuses these first uses of them.
_APPARMOR_ERRORS = ("uid map: Permission denied", "RTM_NEWADDR: Operation not permitted")
_APPARMOR_HELP = """
The sandbox needs user namespaces, which AppArmor restricts on Ubuntu 24.04 and later. On the host:
- For Compose or systemd, allow them for Zerowright alone. In the clone's deploy/ folder:
    sudo install -m 644 apparmor /etc/apparmor.d/zerowright
    sudo apparmor_parser --replace /etc/apparmor.d/zerowright
  Then run `echo APPARMOR_PROFILE=zerowright >> .env; docker compose up -d`, or restart the service.
- Or allow them for every program:
    echo kernel.apparmor_restrict_unprivileged_userns=0 | sudo tee /etc/sysctl.d/60-userns.conf
    sudo sysctl --system"""


class Bubblewrap(base.Sandbox):
    python = str(PYTHON)

    def __init__(
        self,
        environ: Mapping[str, str],
        *,
        mounts: Sequence[Path] = (),
        hidden: Sequence[Path] = (),
        grants: Grants = NO_GRANTS,
    ) -> None:
        self._path = environ.get("PATH", os.defpath)
        self._bwrap = shutil.which("bwrap", path=self._path)
        self._hidden = [path.resolve() for path in hidden]
        toolchains = discover(environ, [PYTHON])
        self.toolchains_env = toolchains.env
        self._grants = grants
        self._exec = _EXEC.format(kilobytes=grants.memory_mb * 1024, processes=grants.processes)
        self._env = ENV | toolchains.env | dict(grants.env)
        self._secrets = [*self._hidden, *(path.resolve() for path in toolchains.blanked)]
        self._links = [folder for folder in SYSTEM_FOLDERS if folder.is_symlink()]
        system = [folder for folder in SYSTEM_FOLDERS if folder.exists() and folder not in self._links]
        found = [Mount(folder, folder) for folder in system]
        found += [mount for mount in toolchains.mounts if not self._is_hidden(mount.source)]
        granted: list[Mount] = []
        for mount in operator_mounts(mounts, grants, environ):
            # A path that is visible already may be a link, of which only the target needs mounting.
            is_visible = self._shows(mount.target, [*found, *granted])
            granted.append(replace(mount, target=mount.source) if is_visible else mount)
        self._mounts = [*found, *granted, uv_mount(), *grants.presets]
        self.read_only_grants = [
            mount.target
            for mount in (*granted, *grants.presets)
            if not (mount.writable or self._shows(mount.target, found))
        ]
        self._masks = exposed_secrets(self._secrets, self._mounts)
        # For each mount, bwrap reads the whole table of those before it. A small file is quicker copied.
        self._copied = set(filter(self._is_small_setting, self._mounts))
        self._can_overlay: dict[int, bool] = {}

    def identity(self) -> object:
        return self._grants.identity

    def probe(self) -> None:
        with TemporaryDirectory() as folder:
            spec = SandboxSpec(worktree=Path(folder), home=Path(folder), cancel=Event())
            try:
                finished = self.run([self.python, "-ISc", "import _socket"], spec, timeout=30)
            except SandboxError as error:
                is_apparmor = any(words in str(error) for words in _APPARMOR_ERRORS)
                raise ConfigError(f"{error}{_APPARMOR_HELP if is_apparmor else _NAMESPACES_HELP}") from None
        if finished.exit_code != 0:
            raise ConfigError(
                f"{PYTHON} does not run in the sandbox: {finished.output.strip()}\n"
                "Add the folders that it needs to `sandbox.mounts`."
            )

    def can_overlay(self, folder: Path) -> bool:
        """Tries it, once for each file system: it takes bubblewrap 0.11, and some file systems refuse."""
        device = folder.stat().st_dev
        if device not in self._can_overlay:
            with temporary(folder) as trial:
                lower, upper = trial / "lower", trial / "upper"
                (lower / "folder/inside").mkdir(parents=True)
                upper.mkdir()
                # One upper folder is mounted twice, as it is while the kernel still removes the last mount.
                spec = SandboxSpec(upper, upper, Event(), layers={WORKTREE: [lower], HOME: [lower]})
                replace_folder = ["sh", "-ec", "rm -r folder; mkdir folder; test ! -e folder/inside"]
                try:
                    self._can_overlay[device] = self.run(replace_folder, spec, timeout=60).exit_code == 0
                except SandboxError:
                    self._can_overlay[device] = False
        return self._can_overlay[device]

    def _run(self, argv: Sequence[str], spec: SandboxSpec, wait: base.Wait) -> CommandResult:
        with ExitStack() as stack:
            process, status = self._start(argv, spec, stack)
            with _killed_on_exit(process, status):
                finished = wait(process)
            # bwrap reports an exit code only for a command that it started.
            if finished.exit_code != KILLED and b'"exit-code"' not in status.read():
                cause = finished.output.strip() or f"bwrap ended with status {finished.exit_code}"
                raise SandboxError(f"The sandbox failed: {cause}")
        return finished

    def _start(
        self, argv: Sequence[str], spec: SandboxSpec, stack: ExitStack
    ) -> tuple[Popen[bytes], BinaryIO]:
        if self._bwrap is None:
            raise ConfigError(_INSTALL_HELP)
        reading, writing = os.pipe()
        status = stack.enter_context(os.fdopen(reading, "rb"))
        passed = [writing]

        def descriptor(content: str | bytes) -> str:
            passed.append(os.memfd_create("bwrap"))
            os.pwrite(passed[-1], os.fsencode(content), 0)
            return str(passed[-1])

        try:
            bridge, blanks = bridge_for(spec), stack.enter_context(masking(spec))
            options = [*_ISOLATION, "--json-status-fd", str(writing), "--chdir", str(WORKTREE)]
            if os.uname().machine in seccomp.MACHINES:
                options += ["--seccomp", descriptor(seccomp.program())]
            options += _writable_folders(spec, stack)
            options += self._mount_options(spec, [*spec.mounts, *blanks, *bridge.mounts], descriptor)
            for name, value in spec.variables(self._env | bridge.env).items():
                options += ["--setenv", name, value]
            base.refuse_nul(*options, *argv)
            # Options go by descriptor, since any user of the host can read a command line. The
            # environment is among them, so that nothing in it (LD_PRELOAD) acts on bwrap itself.
            command = [self._bwrap, "--args", descriptor("\0".join(options) + "\0"), "--"]
            marker = uuid4().hex
            command += [*bridge.launcher, "/bin/sh", "-c", f"{self._exec} # zero-{marker}", "sandbox", *argv]
            stack.enter_context(watchdog(_KILL_ORPHANS, marker, env={"PATH": self._path}))
            process = spawn(command, env={}, pass_fds=passed)
        except OSError as error:
            raise SandboxError(f"The sandbox failed: {error}") from None
        finally:
            for number in passed:
                os.close(number)
        return stack.enter_context(process), status

    def _mount_options(
        self, spec: SandboxSpec, extra: list[Mount], descriptor: Callable[[str | bytes], str]
    ) -> Iterator[str]:
        """bwrap's options for the file system, in order: each mount covers those before it."""
        for link in self._links:
            yield from ("--symlink", str(link.readlink()), str(link))
        for name, content in _FILES.items():
            yield from ("--file", descriptor(content), name)
        read_only = ["/dev", "/"]
        # The spec's mounts come last, so that they may lie within a hidden folder.
        for mounts, masks in ((self._mounts, self._masks), (extra, exposed_secrets(self._secrets, extra))):
            for mount in mounts:
                if mount in self._copied:
                    yield from ("--file", descriptor(mount.source.read_bytes()), str(mount.target))
                else:
                    kind = "--bind" if mount.writable else "--ro-bind"
                    yield from (kind, str(mount.source), str(checked_target(mount.target, spec)))
            for target, secret in masks.items():
                if secret.is_dir():
                    yield from ("--tmpfs", str(target))
                    read_only.append(str(target))
                elif secret.exists():
                    yield from ("--ro-bind-data", descriptor(""), str(target))
        for folder in read_only:
            yield from ("--remount-ro", folder)

    def _is_small_setting(self, mount: Mount) -> bool:
        """Whether it is a small file for `/etc`, which nothing else is mounted at or above."""
        if mount.writable or mount.target.parts[:2] != ("/", "etc") or not os.access(mount.source, os.R_OK):
            return False
        status = mount.source.stat()
        if not stat.S_ISREG(status.st_mode) or status.st_mode & 0o111 or status.st_size > _MAX_COPIED_BYTES:
            return False
        others = [*self._masks, *(other.target for other in self._mounts if other is not mount)]
        return {mount.target, *mount.target.parents}.isdisjoint(others)

    def _shows(self, path: Path, mounts: Sequence[Mount]) -> bool:
        return any(map(path.is_relative_to, [*self._links, *(mount.target for mount in mounts)]))

    def _is_hidden(self, path: Path) -> bool:
        return any(map(path.resolve().is_relative_to, self._hidden))


def _writable_folders(spec: SandboxSpec, stack: ExitStack) -> Iterator[str]:
    """bwrap's options for the worktree and the home. Over layers, each is an overlay's upper folder."""
    for source, target in ((spec.worktree, WORKTREE), (spec.home, HOME)):
        if layers := spec.layers.get(target):
            for layer in reversed(layers):
                yield from ("--overlay-src", str(layer))
            work = stack.enter_context(temporary(source.parent))
            yield from ("--overlay", str(source), str(work), str(target))
        else:
            yield from ("--bind", str(source), str(target))


@contextmanager
def _killed_on_exit(process: Popen[bytes], status: BinaryIO) -> Iterator[None]:
    """On exit, kills the sandbox's first process and waits: the kernel ends it after all the others."""
    first = None
    try:
        with suppress(ProcessLookupError):
            if report := status.readline():
                first = os.pidfd_open(json.loads(report)["child-pid"])
        yield
    finally:
        if first is not None:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(first, signal.SIGKILL)
            ended = select.poll()
            ended.register(first, select.POLLIN)
            ended.poll()
            os.close(first)
        process.kill()
