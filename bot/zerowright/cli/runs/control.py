"""`stop`, `kill`, `resume` and `approve`."""

import logging
import os
import sys
from traceback import format_exception

from zerowright.cli import terminal
from zerowright.cli.options import OutputFormat
from zerowright.cli.redactors import error_redactor, redactor
from zerowright.cli.runs import lookup, show
from zerowright.cli.runs.client import client_for
from zerowright.cli.runs.follow import drain, follow_run
from zerowright.core.intents import Ship
from zerowright.core.order import Thread
from zerowright.core.runs.run import Run, as_published
from zerowright.engine.actions import watches
from zerowright.engine.run_client import LocalRuns, RunCommand
from zerowright.engine.services import Services
from zerowright.ledger import runs


def stop(run_id: str, command: RunCommand, target: str | None, fmt: OutputFormat) -> None:
    client = client_for(target, run_id)
    run = client.find(run_id)
    stopped = client.control(run, "kill" if lookup.is_abandoned(client, run) else command, _user())
    if isinstance(client, LocalRuns) and run.order.is_inline and run.order.choices.ship:
        # There may be an auto-merge to turn off, and no other process to do it.
        drain(client.services_for(run), needed=lambda: False)
    show.show_run(redactor(), stopped, fmt)


def resume(
    run_id: str, command: RunCommand, hint: str, target: str | None, fmt: OutputFormat, detach: bool
) -> int:
    """Resumes or approves a run, follows it, and returns the exit code."""
    client = client_for(target, run_id)
    found = client.find(run_id)
    if isinstance(client, LocalRuns) and found.order.local:
        found.order.choices.require_allowed(client.services_for(found).config)
    if command == "resume" and lookup.is_abandoned(client, found):
        found = client.control(found, "kill", _user())
    may_ship = command == "resume" and found.order.local
    if not (may_ship and isinstance(client, LocalRuns) and _ship_again(client.services_for(found), found)):
        found = client.control(found, command, _user(), hint)
    lookup.background_errors(found).unlink(missing_ok=True)
    return follow_run(client, found, fmt, detach)


def run_detached(run_id: str) -> int:
    """Runs a detached run's jobs. It resumes nothing, so a run that was killed meanwhile stays stopped."""
    # Standard error is kept in a file, for errors alone: so no progress, and no unredacted traceback.
    logging.disable(logging.INFO)
    sys.excepthook = lambda _type, error, _: terminal.tell(error_redactor(), "".join(format_exception(error)))
    client = client_for(None, run_id)
    return follow_run(client, client.find(run_id), "text", detach=False)


def _user() -> str:
    return os.environ.get("USER") or "the operator"


def _ship_again(services: Services, run: Run) -> bool:
    """Watches CI again for a verified `--ship` run whose wait was interrupted. False for any other run."""
    link = run.delivery and run.delivery.pull
    if not (link and run.verified and run.order.choices.ship and run.fate is None):
        return False
    thread = Thread(number=link.number, url=link.url)
    with services.ledger.transaction() as tx:
        commit = as_published(runs.for_thread(tx, run.order.github.lane(link.number)))[0].head
        intent = Ship(f"{run.id}/watch", run.order.github, thread, run.order.by, commit)
        watches.ship(services, tx, intent, is_automatic=True)
    return True
