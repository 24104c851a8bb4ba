"""The checks that every user needs: settings, git, the sandbox, the database, runtimes and sinks."""

import os
from collections.abc import Iterator
from typing import get_args

from zerowright.agents import availability, runtimes
from zerowright.cli.doctor.base import Components, Diagnosis
from zerowright.core.answers import Role
from zerowright.core.config.operator import Config, Runtime
from zerowright.core.errors import ConfigError
from zerowright.core.notification import SinkConfig
from zerowright.core.text import count
from zerowright.ledger import outbox, statistics
from zerowright.ledger.database import Ledger
from zerowright.sandbox.base import Sandbox
from zerowright.sandbox.configured import caveats
from zerowright.sinks import configured


def settings(components: Components) -> Iterator[Diagnosis]:
    yield Diagnosis("ok", f"ZERO_HOME is {components.settings().home}.")


def config(components: Components) -> Iterator[Diagnosis]:
    components.config()
    path = components.settings().config_path
    summary = f"{path} is valid." if path.exists() else f"There is no {path}, so the defaults hold."
    yield Diagnosis("ok", summary)


def git(components: Components) -> Iterator[Diagnosis]:
    yield Diagnosis("ok", f"Version {components.git()}.")


def sandbox(components: Components) -> Iterator[Diagnosis]:
    components.sandbox()
    chosen = components.config().sandbox
    if warnings := caveats(chosen, os.environ):
        fix = f"Unless you mean that, take the setting out of {components.settings().config_path}."
        yield Diagnosis("warning", f'Receipts will say: "{" ".join(warnings)}"', fix)
    else:
        yield Diagnosis("ok", f"Started one, of the kind `{chosen.kind}`.")


def database(components: Components) -> Iterator[Diagnosis]:
    url = components.ledger().engine.url
    is_embedded = url.get_backend_name() == "sqlite"
    yield Diagnosis("ok", f"Opened {url.database}." if is_embedded else "Opened the one in PostgreSQL.")


def each_runtime(components: Components) -> Iterator[Diagnosis]:
    config = components.config()
    roles = set(get_args(Role)) - {"test_author"}  # Unless it has its own, it uses the worker's runtime.
    is_default_used = any(config.roles.get(role, "default") == "default" for role in roles)
    implied = {"default": Runtime()} if is_default_used else {}
    for name, runtime in (implied | config.runtimes).items():
        yield _runtime(name, runtime, config, components.sandbox.or_none())


def _runtime(name: str, runtime: Runtime, config: Config, sandbox: Sandbox | None) -> Diagnosis:
    version, missing = availability.version_and_problem(runtime, config, os.environ, sandbox)
    harness = " ".join(filter(None, [f"`{runtime.harness}`", version]))
    problems = [missing, availability.connection_problem(runtime, config, os.environ)]
    if any(problems):
        return Diagnosis("problem", f"{harness} is not ready.", "\n".join(filter(None, problems)), name)
    if sandbox is None and runtime.harness != "builtin":
        return Diagnosis("skipped", f"{harness} was not started.", "Fix `sandbox` first.", name)
    if (endpoint := runtimes.optional_endpoint(runtime, config, os.environ)) is None:
        return Diagnosis("ok", f"{harness} is there, and is given no model.", subject=name)
    key = f"the key in {endpoint.key_source}" if endpoint.key else "no key"
    summary = f"{harness} would ask {endpoint.model}, with {key}. Nothing was sent."
    return Diagnosis("ok", summary, subject=name)


def each_sink(components: Components) -> Iterator[Diagnosis]:
    written = components.config().sinks
    wanted = {
        name: sink
        for name, sink in configured.declared_sinks(written).items()
        if name in written or configured.is_on(sink, os.environ)
    }
    if not wanted:
        yield Diagnosis("skipped", "There is none.", "To be notified in Slack, set ZERO_SLACK_WEBHOOK_URL.")
    for name, sink in wanted.items():
        yield _sink(name, sink, components.ledger.or_none())


def _sink(name: str, sink: SinkConfig, ledger: Ledger | None) -> Diagnosis:
    if not configured.is_on(sink, os.environ):
        return Diagnosis("warning", "It is off.", f"Set {sink.url_env} to its address.", name)
    try:
        configured.sink_for(sink, os.environ)
    except ConfigError as error:
        return Diagnosis("problem", "Its settings cannot be used.", str(error), name)
    if ledger is None:
        return Diagnosis("ok", "Its settings are valid. Its failures are in the database.", subject=name)
    with ledger.transaction() as tx:
        last, failures = outbox.last_tried(tx, name), statistics.failing_sinks(tx).get(name, 0)
    if last and last.error:
        # Not a problem: it may have been fixed since, which only another notification would show.
        summary = f"Its last notification failed. The ledger holds {count(failures, 'failure')}."
        fix = f"Check {sink.url_env} and what it points to. This stays until a notification arrives."
        return Diagnosis("warning", summary, fix, name, last.error)
    history = "Its last notification arrived." if last else "It has not been used yet."
    return Diagnosis("ok", f"Its settings are valid. {history}", subject=name)
