"""Builds the harness for a runtime of the operator's config.yml."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from zerowright.agents import endpoints
from zerowright.agents.base import A, Assignment, Harness
from zerowright.agents.clis.catalogue import CLIS
from zerowright.agents.endpoints import BUILTIN_APIS, Apis, Endpoint, endpoint_for
from zerowright.core.config.operator import APIS, Config, Level, Runtime
from zerowright.core.errors import ConfigError


@dataclass(frozen=True)
class BuiltinHarness:
    endpoint: Endpoint

    def run(self, assignment: Assignment[A]) -> A:
        # The model libraries take seconds to import, and checking the settings does not need them.
        from zerowright.agents.builtin import loop

        return loop.run(assignment, self.endpoint)


def harness_for(
    runtime: Runtime, config: Config, environ: Mapping[str, str], level: Level = "standard"
) -> Harness:
    """Raises `ConfigError` when the runtime cannot work. Cheap enough to call just for that."""
    if runtime.harness == "builtin":
        return BuiltinHarness(endpoint_for(runtime, config, environ, level))
    argv, endpoint = argv_for(runtime, config, environ), optional_endpoint(runtime, config, environ, level)
    if runtime.harness == "command":
        from zerowright.agents.command import CommandHarness

        return CommandHarness(argv, endpoint)
    if runtime.harness in CLIS and endpoint:
        from zerowright.agents.clis.harness import CliHarness

        return CliHarness(CLIS[runtime.harness], argv, endpoint)
    from zerowright.agents.acp import AcpHarness

    return AcpHarness([*argv, "acp"] if runtime.harness == "kiro" and not argv[1:] else argv, endpoint)


def optional_endpoint(
    runtime: Runtime, config: Config, environ: Mapping[str, str], level: Level = "standard"
) -> Endpoint | None:
    """The runtime's endpoint, or None for a program that connects to a model by itself."""
    apis = _apis(runtime)
    return endpoint_for(runtime, config, environ, level, apis) if apis else None


def argv_for(runtime: Runtime, config: Config, environ: Mapping[str, str]) -> list[str]:
    """The command that starts the runtime's program. Raises `ConfigError` if a CLI is not installed."""
    if runtime.harness in ("command", "acp"):
        return runtime.command
    usual = CLIS[runtime.harness].program if runtime.harness in CLIS else "kiro-cli"
    program, *arguments = runtime.command or [usual]
    if config.sandbox.in_container:
        return [program, *arguments]  # It is in the image.
    # By its full path, since what a repository's `setup` installs comes first on the sandbox's PATH.
    expanded = os.path.expanduser(program)  # noqa: PTH111 (`Path`'s raises an error for an unknown user.)
    if found := shutil.which(expanded, path=environ.get("PATH", os.defpath)):
        return [str(Path(found).absolute()), *arguments]
    raise ConfigError(
        f"`{program}` is not installed. Put it on PATH, or give its path as the runtime's `command`."
    )


def _apis(runtime: Runtime) -> Apis:
    """The APIs that the harness can use. An unknown program gets a model only by naming a connection."""
    if runtime.harness in CLIS:
        return CLIS[runtime.harness].apis
    if runtime.harness == "builtin":
        return BUILTIN_APIS
    return APIS if runtime.connection else ()


def describe(
    runtime: Runtime, config: Config, level: Level, environ: Mapping[str, str] = os.environ
) -> dict[str, object]:
    """The harness, connection, level and model that a node would use, for display."""
    level, model, connection = runtime.level or level, "-", "-"
    if apis := _apis(runtime):
        model = endpoints.model_name(runtime, config, environ, level, apis)
        connection = endpoints.connection_name(runtime, config, apis) or "from the environment"
    return {"harness": runtime.harness, "connection": connection, "level": level, "model": model}
