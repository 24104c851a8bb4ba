"""Names for the things that decide a result, to remember it under."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from zerowright.sandbox.base import Sandbox, SandboxSpec
from zerowright.sandbox.container import Container
from zerowright.sandbox.proxy_bridge import PYTHON
from zerowright.sandbox.toolchains import SYSTEM, Toolchains, discover
from zerowright.sandbox.unconfined import Unconfined

# Beside a folder of programs: what changes when a package is installed or a version manager switches.
_NEIGHBOURS = (
    *("lib/python3*/*-packages", "lib/node_modules", "version", "versions/*/bin"),
    "versions/*/lib/python3*/site-packages",
)
_SANDBOX_OWN = [Path("/", name) for name in ("proc", "sys", "dev", "etc", "run")]
_READ_ONLY = re.compile(r"^\S+ (/\S+) \S+ ro\b", re.MULTILINE)
_FILE_TIMES = """find "$@" -xdev ! -type d -exec stat -c '%n %s %y' {} + 2>&- | head -n 100000 | cksum"""
_JOBS_REMEMBERED = 1_000
_taken: dict[str, str] = {}


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:40]


def of_job(job: str, sandbox: Sandbox, environ: Mapping[str, str]) -> str:
    """Taking one costs two sandboxes, which a run need not pay again at each node."""
    if len(_taken) > _JOBS_REMEMBERED:
        _taken.clear()
    return _taken.get(job) or _taken.setdefault(job, machine_key(sandbox, environ))


def machine_key(sandbox: Sandbox, environ: Mapping[str, str]) -> str:
    """Changes when the image, the toolchains, the mounts or the limits do."""
    parts = [type(sandbox).__name__, sandbox.identity()]
    beside = [*SYSTEM, *_SANDBOX_OWN]
    if not isinstance(sandbox, Container):
        toolchains = discover(environ, [PYTHON])
        parts += [toolchains.env, _times(toolchains)]
        beside += [mount.target for mount in toolchains.mounts]
    if not isinstance(sandbox, Unconfined):
        parts.append(_mounted(sandbox, beside))
    return digest(*parts)


def _times(toolchains: Toolchains) -> dict[str, int]:
    """Installing a program changes the time of its folder."""
    env = toolchains.env
    folders = [Path(folder) for folder in env["PATH"].split(os.pathsep)]
    watched = [
        *folders,
        *(path for folder in folders for near in _NEIGHBOURS for path in folder.parent.glob(near)),
    ]
    if rustup := env.get("RUSTUP_HOME"):
        watched += [Path(rustup, "settings.toml"), *Path(rustup).glob("toolchains/*/bin")]
    times = {}
    for path in watched:
        with suppress(OSError):
            times[str(path)] = path.stat().st_mtime_ns
    return times


def _mounted(sandbox: Sandbox, beside: list[Path]) -> list[str]:
    """The operator's mounts and a sum of their files' sizes and times, as seen from inside."""
    with TemporaryDirectory() as folder:
        spec = SandboxSpec(worktree=Path(folder), home=Path(folder), cancel=Event())
        table = sandbox.run(["cat", "/proc/self/mounts"], spec, timeout=60).output
        places = {
            re.sub(r"\\(\d{3})", lambda octal: chr(int(octal[1], 8)), place)
            for place in _READ_ONLY.findall(table)
        }
        mounts = sorted(place for place in places if not any(map(Path(place).is_relative_to, beside)))
        if not mounts:
            return []
        return [*mounts, sandbox.run(["sh", "-c", _FILE_TIMES, "sh", *mounts], spec, timeout=60).output]
