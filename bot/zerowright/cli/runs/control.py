"""The commands that steer a run: `stop`, `kill`, `resume` and `approve`."""

import os

from zerowright.cli.runs import lookup, show
from zerowright.cli.runs.follow import drain, follow_run
from zerowright.cli.runs.progress import OutputFormat
from zerowright.cli.wiring import redactor
from zerowright.core.intents import Ship
from zerowright.core.order import Thread
from zerowright.core.runs.run import Run, as_published
from zerowright.engine.actions import watches
from zerowright.engine.run_client import LocalRuns, RunClient, Verb
from zerowright.engine.services import Services
from zerowright.ledger import runs


def stop(run_id: str, verb: Verb, target: str | None, form: OutputFormat) -> None:
    client = lookup.client_for(target, run_id)
    show.show_run(redactor(), _halt(client, client.find(run_id), verb, _who()), form)


def carry_on(run_id: str, verb: Verb, hint: str, target: str | None, form: OutputFormat, detach: bool) -> int:
    client = lookup.client_for(target, run_id)
    found = client.find(run_id)
    if isinstance(client, LocalRuns) and found.order.local:
        found.order.choices.require_allowed(client.services_for(found).config)
    if verb == "resume" and lookup.is_abandoned(client, found):
        found = client.tell(found, "kill", _who())
    is_ours = verb == "resume" and found.order.local
    if not (is_ours and isinstance(client, LocalRuns) and _ship_again(client.services_for(found), found)):
        found = client.tell(found, verb, _who(), hint)
    return follow_run(client, found, form, detach)


def attend_detached(run_id: str) -> int:
    """It gives no order of its own, so a run that was killed meanwhile stays so."""
    client = lookup.client_for(None, run_id)
    return follow_run(client, client.find(run_id), "text", detach=False)


def _who() -> str:
    return os.environ.get("USER") or "the operator"


def _halt(client: RunClient, run: Run, verb: Verb, by: str) -> Run:
    halted = client.tell(run, "kill" if lookup.is_abandoned(client, run) else verb, by)
    if isinstance(client, LocalRuns) and run.order.is_inline and run.order.choices.ship:
        # There may be an auto-merge to turn off, and nobody else left to do it.
        drain(client.services_for(run), needed=lambda: False)
    return halted


def _ship_again(services: Services, run: Run) -> bool:
    """For a run that was verified, and whose wait for CI was interrupted."""
    link = run.delivery and run.delivery.pull
    if not (link and run.verified and run.order.choices.ship and run.fate is None):
        return False
    thread = Thread(number=link.number, url=link.url)
    with services.ledger.transaction() as tx:
        commit = as_published(runs.concerning(tx, run.order.github.lane(link.number)))[0].head
        order = Ship(f"{run.id}/watch", run.order.github, thread, run.order.by, commit)
        watches.ship(services, tx, order)
    return True
