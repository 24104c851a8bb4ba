"""Turns a runtime of the operator's file into a harness."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from zerowright.agents.base import A, Assignment, Harness
from zerowright.agents.endpoints import VENDORS, Endpoint, endpoint_for, read_key
from zerowright.core.config import Config, Level, Runtime


@dataclass(frozen=True)
class Builtin:
    endpoint: Endpoint

    def run(self, assignment: Assignment[A]) -> A:
        # The model libraries take seconds to import, which a mere check of the settings should not pay.
        from zerowright.agents import builtin

        return builtin.run(assignment, self.endpoint)


def harness_for(
    runtime: Runtime, config: Config, environ: Mapping[str, str], level: Level = "standard"
) -> Harness:
    """Raises `ConfigError` when the runtime cannot work. Cheap enough to call just for that."""
    if runtime.harness == "command":
        from zerowright.agents.command import Command

        return Command(runtime.command)
    return Builtin(endpoint_for(runtime, config, environ, level))


def secrets(config: Config, environ: Mapping[str, str]) -> list[str]:
    """Every key that a harness could use, for the redactor."""
    variables = [vendor.key_env for vendor in VENDORS]
    variables += [connection.key_env for connection in config.connections.values() if connection.key_env]
    keys = {environ.get(variable, "").strip() for variable in variables}
    return sorted((keys | set(map(read_key, key_files(config)))) - {""})


def key_files(config: Config) -> list[Path]:
    return [
        connection.key_file.expanduser() for connection in config.connections.values() if connection.key_file
    ]


def describe(runtime: Runtime, config: Config, level: Level) -> dict[str, object]:
    """What a node of this level would run on, for a person."""
    level = runtime.level or level
    model = runtime.model or runtime.models.get(level) or "the vendor's default"
    connection = runtime.connection or (
        next(iter(config.connections)) if len(config.connections) == 1 else "from the environment"
    )
    if runtime.harness == "command":
        model = connection = "-"
    return {"harness": runtime.harness, "connection": connection, "level": level, "model": model}
