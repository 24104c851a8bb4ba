"""The commands that steer a run: `stop`, `kill`, `resume` and `approve`."""

import os

from zerowright.cli import desks, inspect
from zerowright.cli.attend import attend, drain
from zerowright.cli.progress import Format
from zerowright.cli.wiring import redactor
from zerowright.core.intents import Ship
from zerowright.core.order import Thread
from zerowright.core.run import Run, as_published
from zerowright.engine import watches
from zerowright.engine.desk import Desk, LedgerDesk, Verb
from zerowright.engine.services import Services
from zerowright.ledger import runs


def stop(run_id: str, verb: Verb, target: str | None, form: Format) -> None:
    desk = desks.desk_for(target, run_id)
    inspect.show_run(redactor(), _halt(desk, desk.find(run_id), verb, _who()), form)


def carry_on(run_id: str, verb: Verb, hint: str, target: str | None, form: Format, detach: bool) -> int:
    desk = desks.desk_for(target, run_id)
    found = desk.find(run_id)
    if isinstance(desk, LedgerDesk) and found.order.local:
        found.order.choices.require_allowed(desk.services_for(found).config)
    if verb == "resume" and desks.is_abandoned(desk, found):
        found = desk.tell(found, "kill", _who())
    is_ours = verb == "resume" and found.order.local
    if not (is_ours and isinstance(desk, LedgerDesk) and _ship_again(desk.services_for(found), found)):
        found = desk.tell(found, verb, _who(), hint)
    return attend(desk, found, form, detach)


def attend_detached(run_id: str) -> int:
    """It gives no order of its own, so a run that was killed meanwhile stays so."""
    desk = desks.desk_for(None, run_id)
    return attend(desk, desk.find(run_id), "text", detach=False)


def _who() -> str:
    return os.environ.get("USER") or "the operator"


def _halt(desk: Desk, run: Run, verb: Verb, by: str) -> Run:
    halted = desk.tell(run, "kill" if desks.is_abandoned(desk, run) else verb, by)
    if isinstance(desk, LedgerDesk) and run.order.is_inline and run.order.choices.ship:
        # There may be an auto-merge to turn off, and nobody else left to do it.
        drain(desk.services_for(run), needed=lambda: False)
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
