"""Names for the things that decide a result, to remember it under."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from zerowright.sandbox.base import Sandbox
from zerowright.sandbox.toolchains import discover

# Beside a folder of programs: what changes when a package is installed or a version manager switches.
_NEIGHBOURS = (
    *("lib/python3*/*-packages", "lib/node_modules", "version", "versions/*/bin"),
    "versions/*/lib/python3*/site-packages",
)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:40]


def environment(sandbox: Sandbox, environ: Mapping[str, str]) -> str:
    """Changes when the host's toolchains do. Installing a program changes the time of its folder."""
    env = discover(environ).env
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
    return digest(type(sandbox).__name__, env, times)
