"""Finds out whether a runtime could work on this machine, without calling a model."""

import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import get_args

from zerowright.agents.runtimes import argv_for, optional_endpoint
from zerowright.core.config.operator import Config, HarnessName, Runtime
from zerowright.core.errors import ConfigError
from zerowright.sandbox.base import Sandbox, SandboxSpec

VERSION_SECONDS = 30

_NEED_A_COMMAND = ("command", "acp")


def known_runtimes(config: Config) -> dict[str, Runtime]:
    """The operator's runtimes, and each harness that works without settings of its own."""
    names = (name for name in get_args(HarnessName) if name not in (*_NEED_A_COMMAND, *config.runtimes))
    return config.runtimes | {name: Runtime(harness=name) for name in names}


def connection_problem(runtime: Runtime, config: Config, environ: Mapping[str, str]) -> str | None:
    try:
        optional_endpoint(runtime, config, environ)
    except ConfigError as error:
        return str(error)
    return None


def is_on_path(runtime: Runtime, config: Config, environ: Mapping[str, str]) -> bool:
    try:
        return runtime.harness == "builtin" or bool(argv_for(runtime, config, environ))
    except ConfigError:
        return False


def version_and_problem(
    runtime: Runtime, config: Config, environ: Mapping[str, str], sandbox: Sandbox | None
) -> tuple[str | None, str | None]:
    """The program's version, and why it cannot start. Either may be None. With no sandbox it is not run."""
    if runtime.harness == "builtin":
        return version("zerowright"), None
    try:
        argv = argv_for(runtime, config, environ)
    except ConfigError as error:
        return None, str(error)
    if sandbox is None:
        return None, None
    # An unknown program might treat `--version` as a task, so only check that it exists.
    is_known = runtime.harness not in _NEED_A_COMMAND
    script = 'exec "$@" --version' if is_known else 'command -v "$1" >/dev/null'
    with TemporaryDirectory() as tree, TemporaryDirectory() as home:
        spec = SandboxSpec(Path(tree), Path(home), Event())
        finished = sandbox.run(["sh", "-c", script, "sh", *argv], spec, timeout=VERSION_SECONDS)
    if finished.exit_code or finished.timed_out:
        place = "in `sandbox.image`" if config.sandbox.in_container else "under `sandbox.mounts`"
        return None, f"`{argv[0]}` does not start in the sandbox. It and its interpreter must be {place}."
    number = re.search(r"\d+(\.\d+)+(-[\w.]*\w)?", finished.output)
    return number[0] if number else None, None
