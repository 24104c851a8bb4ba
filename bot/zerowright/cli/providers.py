"""`providers`: which agents are installed and have a model, and which of them is the default."""

import json
import os
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

import typer

from zerowright.agents import availability, runtimes, trial
from zerowright.agents.endpoints import VENDORS
from zerowright.cli import terminal
from zerowright.cli.config_file import set_value
from zerowright.cli.host import hidden_paths
from zerowright.cli.redactors import redactor
from zerowright.cli.settings import Settings
from zerowright.core.config.operator import Config, Runtime
from zerowright.core.errors import AgentFault
from zerowright.core.redaction.redactor import Redactor
from zerowright.sandbox.base import Sandbox
from zerowright.sandbox.configured import sandbox_for

Row = dict[str, object]

_NEXT_STEPS = """
Next:
  zerowright demo         watch a whole run, with no key
  zerowright run "TASK"   have agents do a task in a git repository
  zerowright --help       list the commands"""


def show(as_json: bool) -> None:
    settings = Settings.load()
    config = settings.read_config()
    rows = _examine(availability.known_runtimes(config), _row, settings, config)
    _show(rows, as_json)


def try_each(as_json: bool) -> int:
    """Sends a tiny job to each runtime that uses a model, and returns the exit code."""
    settings = Settings.load()
    config = settings.read_config()
    everything = {"default": Runtime()} | config.runtimes
    chosen = {name: each for name, each in everything.items() if each.harness != "command" or each.connection}
    rows = _examine(chosen, _trial_row, settings, config)
    _show(rows, as_json)
    return 0 if all(row["works"] for row in rows) else AgentFault.exit_code


def set_default(name: str) -> None:
    settings = Settings.load()
    config = settings.read_config() if settings.config_path.exists() else Config()
    before = config.runtimes.get("default")
    chosen = config.with_default_runtime(name, None).runtimes["default"]
    set_value(settings.config_path, "runtimes.default", _as_config(chosen))
    lines = [f"The default is now {name}, in {settings.config_path}."]
    if before and before != chosen:
        lines.append(f"It was {json.dumps(_as_config(before))}.")
    if not availability.is_on_path(chosen, config, os.environ):
        lines.append("Its program is not installed. See `zerowright providers`.")
    elif problem := availability.connection_problem(chosen, config, os.environ):
        lines.append(problem)
    terminal.show(redactor()("\n".join(lines)))


def welcome() -> bool:
    """Shows first steps if there is no config file. Returns whether it did."""
    if Settings.load().config_path.exists():
        return False
    config, redact = Config(), Redactor()
    known = availability.known_runtimes(config)
    found = [name for name, runtime in known.items() if availability.is_on_path(runtime, config, os.environ)]
    ready = [name for name in found if _has_a_model(known[name], config)]
    variables = [vendor.key_env for vendor in VENDORS]
    keys = [name for name in variables if os.environ.get(name, "").strip()]
    terminal.show(redact(f"Zerowright has no config file yet.\nAgents found: {', '.join(found)}"))
    terminal.show(redact(f"Keys found: {', '.join(keys) or 'none. Set one of ' + ', '.join(variables)}"))
    if ready and sys.stdin.isatty() and sys.stdout.isatty():
        _ask_for_default(ready)
    elif ready:
        commands = "".join(f"\n  zerowright providers set-default {name}" for name in ready)
        terminal.show(redact(f"\nTo save one as the default:{commands}"))
    terminal.show(redact(_NEXT_STEPS))
    return True


def _ask_for_default(ready: list[str]) -> None:
    question, answer = f"Save which as the default? ({', '.join(ready)}, none)", ""
    while answer not in (*ready, "none"):
        answer = typer.prompt(question, default=ready[0]).strip().lower()
    if answer != "none":
        set_default(answer)


def _has_a_model(runtime: Runtime, config: Config) -> bool:
    return runtime.harness != "kiro" and not availability.connection_problem(runtime, config, os.environ)


def _examine(
    chosen: Mapping[str, Runtime],
    row_for: Callable[[str, Runtime, Config, Sandbox], Row],
    settings: Settings,
    config: Config,
) -> list[Row]:
    """A row for each runtime. They are made in parallel, since each may start a program in the sandbox."""
    sandbox = sandbox_for(config.sandbox, os.environ, hidden_paths(settings, config))
    sandbox.probe()
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda name: row_for(name, chosen[name], config, sandbox), chosen))


def _show(rows: list[Row], as_json: bool) -> None:
    """In text, the problems follow the table, since they are too long for a column."""
    redact = redactor()
    if as_json:
        terminal.show_json(redact, rows)
        return
    problems = [f"{row['name']}: {problem}" for row in rows if (problem := row.pop("problem"))]
    terminal.show_rows(redact, rows, as_json=False)
    if problems:
        terminal.show(redact("\n".join(["", *problems])))


def _row(name: str, runtime: Runtime, config: Config, sandbox: Sandbox) -> Row:
    version, missing = availability.version_and_problem(runtime, config, os.environ, sandbox)
    unconnected = availability.connection_problem(runtime, config, os.environ)
    return {
        "name": name,
        "harness": runtime.harness,
        "default": name == ("default" if "default" in config.runtimes else "builtin"),
        "installed": not missing,
        "version": version,
        "connection": runtimes.describe(runtime, config, "standard")["connection"],
        "resolves": not unconnected,
        "problem": missing or unconnected or None,
    }


def _trial_row(name: str, runtime: Runtime, config: Config, sandbox: Sandbox) -> Row:
    spend, problem = trial.try_runtime(runtime, config, os.environ, sandbox)
    return {
        "name": name,
        "harness": runtime.harness,
        "model": runtimes.describe(runtime, config, "standard")["model"],
        "works": not problem,
        "tokens": spend.tokens,
        "priced": not spend.unpriced_tokens if spend.tokens else None,
        "problem": problem,
    }


def _as_config(runtime: Runtime) -> dict[str, object]:
    return {"harness": runtime.harness, **runtime.model_dump(mode="json", exclude_defaults=True)}
