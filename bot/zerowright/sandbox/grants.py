"""What the operator lets into every sandbox, and the checks that keep their mounts from exposing secrets."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from zerowright.core.config.operator import SandboxConfig
from zerowright.core.errors import ConfigError
from zerowright.sandbox.base import HOME, WORKTREE, Mount, SandboxError, SandboxSpec

_RESERVED = (WORKTREE, HOME, Path("/tmp"), Path("/proc"), Path("/dev"), Path("/etc"), Path("/run"))
_DEFAULTS = SandboxConfig()


@dataclass(frozen=True)
class Grants:
    """What the operator gives every sandbox, apart from the read-only `mounts`."""

    writable: Sequence[Path] = ()
    presets: Sequence[Mount] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    memory_mb: int = _DEFAULTS.memory_mb
    processes: int = _DEFAULTS.processes

    @property
    def identity(self) -> list[object]:
        return [list(map(str, self.writable)), dict(self.env), self.memory_mb, self.processes]


NO_GRANTS = Grants()


def operator_mounts(mounts: Sequence[Path], grants: Grants, environ: Mapping[str, str]) -> list[Mount]:
    """The operator's `mounts` and `writable` paths, each mounted at its host path, outer ones first."""
    found = {_validated_mount(path, "sandbox.mounts", environ): False for path in mounts}
    found |= {_validated_mount(path, "sandbox.writable", environ): True for path in grants.writable}
    return [Mount(path.resolve(), path, writable) for path, writable in sorted(found.items())]


def exposed_secrets(secrets: Sequence[Path], mounts: Sequence[Mount]) -> dict[Path, Path]:
    """Each place where `mounts` would show one of `secrets`, with that secret's path on the host."""
    sources = [(mount.source.resolve(), mount.target) for mount in mounts]
    places = {
        target / secret.relative_to(source): secret
        for secret in secrets
        for source, target in sources
        if secret.is_relative_to(source)
    }
    return {at: secret for at, secret in places.items() if places.keys().isdisjoint(at.parents)}


def checked_target(target: Path, spec: SandboxSpec) -> Path:
    """Returns `target`, unless a command left a symlink in its path: mounting could follow it to the host."""
    places = [
        layer / target.relative_to(inside)
        for inside, layers in spec.layers.items()
        for layer in layers
        if target.is_relative_to(inside)
    ]
    if any(place and Path(os.path.realpath(place)) != place for place in [host_path(target, spec), *places]):
        raise SandboxError(f"Cannot mount at {target}: a symbolic link is in the way. Remove it.")
    return target


def host_path(target: Path, spec: SandboxSpec) -> Path | None:
    """The host's path for a path inside the sandbox's worktree or home. None for any other path."""
    for inside, outside in ((WORKTREE, spec.worktree), (HOME, spec.home)):
        if target.parts[: len(inside.parts)] == inside.parts:
            return outside.resolve() / target.relative_to(inside)
    return None


def _validated_mount(path: Path, setting: str, environ: Mapping[str, str]) -> Path:
    path = Path(os.path.normpath(path.expanduser().absolute()))
    if not os.access(path, os.F_OK):
        raise ConfigError(f"{setting}: {path} does not exist. Create it, or take it off the list.")
    if path.is_relative_to(WORKTREE) or any(reserved.is_relative_to(path) for reserved in _RESERVED):
        raise ConfigError(f"{setting}: {path} overlaps the sandbox's own folders. Mount another path.")
    for socket in _engine_sockets(environ):
        if Path(os.path.realpath(socket)).is_relative_to(path.resolve()):
            raise ConfigError(
                f"{setting}: {path} would show {socket}, a container engine's socket, "
                "which gives control of the host. Mount a narrower path."
            )
    return path


def _engine_sockets(environ: Mapping[str, str]) -> list[Path]:
    """Where container engines listen. A read-only mount would not stop a connection to them."""
    names = ("docker.sock", "podman/podman.sock", "containerd/containerd.sock")
    folders = ("/run", "/var/run", environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")
    home = Path(environ.get("HOME") or Path.home())
    addresses = (environ.get(name, "") for name in ("DOCKER_HOST", "CONTAINER_HOST"))
    return [
        *(Path(folder, name) for folder in folders for name in names),
        *filter(os.path.exists, (home / ".docker" / part / "docker.sock" for part in ("run", "desktop"))),
        *(Path(address.removeprefix("unix://")) for address in addresses if address.startswith("unix://")),
    ]
