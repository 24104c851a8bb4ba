"""Cache keys for what can change a check's result: the sandbox, the toolchains and the mounts."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from zerowright.sandbox.base import Sandbox, SandboxSpec

# Paths next to a folder on PATH that change when a package is installed or a version manager switches.
_BESIDE_BIN = (
    *("lib/python3*/*-packages", "lib/node_modules", "version", "versions/*/bin"),
    "versions/*/lib/python3*/site-packages",
)
_FILE_TIMES = """find "$@" -xdev ! -type d -exec stat -c '%n %s %y' {} + 2>&- | head -n 100000 | cksum"""
_MAX_JOBS = 1_000
_keys_by_job: dict[str, str] = {}


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:40]


def cached_machine_key(job: str, sandbox: Sandbox) -> str:
    """`machine_key`, computed once for each job, since computing it may start a sandbox."""
    if len(_keys_by_job) > _MAX_JOBS:
        _keys_by_job.clear()
    return _keys_by_job.get(job) or _keys_by_job.setdefault(job, machine_key(sandbox))


def machine_key(sandbox: Sandbox) -> str:
    """A digest that changes when the image, the toolchains, the mounts or the limits do."""
    env = dict(sandbox.toolchains_env)
    times = _modification_times(env) if env else {}
    return digest(type(sandbox).__name__, sandbox.identity(), env, times, _operator_mounts(sandbox))


def _modification_times(env: Mapping[str, str]) -> dict[str, int]:
    """The modification times of the toolchains' folders, which change when a program is installed."""
    folders = [Path(folder) for folder in env["PATH"].split(os.pathsep)]
    watched = [path for each in folders for glob in _BESIDE_BIN for path in each.parent.glob(glob)]
    watched += folders
    if rustup := env.get("RUSTUP_HOME"):
        watched += [Path(rustup, "settings.toml"), *Path(rustup).glob("toolchains/*/bin")]
    times = {}
    for path in watched:
        with suppress(OSError):
            times[str(path)] = path.stat().st_mtime_ns
    return times


def _operator_mounts(sandbox: Sandbox) -> list[str]:
    """The operator's mounts and a checksum of their files' sizes and times, as the sandbox sees them."""
    if not (mounts := sorted(map(str, sandbox.read_only_grants))):
        return []
    with TemporaryDirectory() as folder:
        spec = SandboxSpec(worktree=Path(folder), home=Path(folder), cancel=Event())
        return [*mounts, sandbox.run(["sh", "-c", _FILE_TIMES, "sh", *mounts], spec, timeout=60).output]
