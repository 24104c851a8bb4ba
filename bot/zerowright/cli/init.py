"""`init`: finds out how the repository here runs, tries that, and writes it to `.github/zero.yml`."""

import os
from pathlib import Path

import structlog

from zerowright.cli import terminal
from zerowright.cli.files import write_file
from zerowright.cli.runs.follow import execute_until
from zerowright.cli.runs.start import local_of
from zerowright.cli.signals import INTERRUPTED, interruptions
from zerowright.cli.wiring import wire_for_terminal
from zerowright.core.config.policy import POLICY_PATH
from zerowright.core.errors import ConfigError
from zerowright.core.notice import NOT_VERIFIED
from zerowright.core.order import Order
from zerowright.core.runs.run import Run
from zerowright.core.runs.steps import Suggested, Tried
from zerowright.core.task import Task
from zerowright.engine.actions.apply import start_directly
from zerowright.engine.run_client import LocalRuns
from zerowright.engine.runs.find_policy import best_trial, why_no_agent_helped
from zerowright.workspace.checkout import Checkout

log = structlog.get_logger()


def init(force: bool) -> int:
    checkout = Checkout.find(Path.cwd())
    target = checkout.root / POLICY_PATH
    _require_free(target, force)
    local, services = local_of(checkout), wire_for_terminal()
    services.sandbox.probe()
    if checkout.dirty:
        log.info("Uncommitted changes are left out.")
    order = Order(task=Task(title=f"Write {POLICY_PATH}"), by=local.author.name, local=local, proposal="init")
    run = start_directly(services, order, "terminal")
    with interruptions() as interrupted:
        run = execute_until(LocalRuns.of(services), run, "text", lambda: interrupted.by)
    if run.state == "stopped":
        return INTERRUPTED
    if not run.results(Tried):
        raise ConfigError(run.notice.detail)
    tried = best_trial(run)
    report = "\n\n".join([tried.report, *_agents_part(run, tried)])
    if not tried.file:
        raise ConfigError(report)
    terminal.show(services.redact(report))
    _require_free(target, force)  # The trial may have taken minutes.
    _write(target, tried.file)
    advice = "Read it, then commit it" if tried.works else "Correct what did not pass, then commit it"
    terminal.show(services.redact(f"\nWrote {POLICY_PATH}. {advice} to the default branch."))
    return 0 if tried.passed else NOT_VERIFIED


def _agents_part(run: Run, tried: Tried) -> list[str]:
    """What the agent contributed, and what that cost."""
    spend = [f"Spent: {run.spend}. `zerowright logs {run.id}` shows its work."] if run.spend.tokens else []
    if not tried.works:
        return [why_no_agent_helped(run), *spend]
    suggested = run.latest(Suggested)
    return [f"An agent wrote these commands. It says: {suggested.summary}", *spend] if suggested else []


def _require_free(target: Path, force: bool) -> None:
    if os.path.lexists(target) and not force:
        raise ConfigError(f"{POLICY_PATH} exists. To replace all of it, run `zerowright init --force`.")
    if target.parent.is_symlink():
        raise ConfigError(f"`{target.parent.name}` is a symbolic link. Make it a folder.")


def _write(target: Path, text: str) -> None:
    try:
        target.parent.mkdir(exist_ok=True)
        write_file(target, text.encode(), replace=True)
    except OSError as error:
        raise ConfigError(
            f"Could not write {POLICY_PATH}: {error.strerror}. It would hold:\n\n{text}"
        ) from None
