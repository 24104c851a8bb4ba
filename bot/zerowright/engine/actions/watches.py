"""Starts, moves and cancels watches. `looking` does the watching."""

import time

from zerowright.core.intents import Ship, WakeWatch
from zerowright.core.order import Thread
from zerowright.core.runs.run import Run
from zerowright.core.runs.steps import Merged, PullLink
from zerowright.core.runs.watch import REPAIR_GRAPH, Watch
from zerowright.engine.actions.stop_resume import stop_run
from zerowright.engine.queue.jobs import Job
from zerowright.engine.services import Services
from zerowright.ledger import runs, watches
from zerowright.ledger.database import Transaction


def ship(services: Services, tx: Transaction, intent: Ship) -> str:
    if not services.config.ship:
        return "This Zerowright's operator has turned merging off."
    earlier = watches.find(tx, intent.lane)
    if (
        earlier
        and earlier.watch.ship
        and earlier.watch.commit == intent.commit
        and not earlier.watch.cancelled
    ):
        return "This commit is being shipped already."
    watch = Watch(
        key=intent.trigger,
        repository=intent.repository,
        thread=intent.thread,
        by=intent.by,
        ship=True,
        commit=intent.commit,
        since=time.time(),
        handed_over=bool(earlier and earlier.watch.handed_over),
    )
    watches.put(tx, watch)
    wake(services, tx, intent.lane)
    return ""


def follow_push(services: Services, tx: Transaction, run: Run, pull: PullLink) -> None:
    """Our own push moves a watch along, and on our own pull request starts one."""
    order = run.order
    stored = watches.find(tx, order.github.lane(pull.number))
    moved = {"commit": run.head, "replaced": run.parents[0], "since": time.time(), "awaits_repair": False}
    if stored:
        watch = stored.watch.model_copy(update=moved)
        theirs = run.parents[0] != stored.watch.commit or any(
            merge.by_someone_else for merge in run.results(Merged)
        )
        if watch.ship and theirs:
            watch = watch.model_copy(update={"cancelled": "someone else pushed"})
    elif order.is_inline and not (order.choices.ship and run.sound):
        return
    elif run.sound or run.grade_needs_a_person:
        if order.pull and not order.pull.ours:
            return
        ships = order.pull is None and (order.choices.ship or run.pins.policy.deliver == "ship")
        thread = Thread(number=pull.number, url=pull.url)
        given = {"key": f"{run.id}/watch", "repository": order.github, "thread": thread, "by": order.by}
        watch = Watch.model_validate(
            given | moved | {"credit": order.credit, "ship": ships and services.config.ship}
        )
    else:
        return
    watches.put(tx, watch)


def cancel_with_repairs(services: Services, tx: Transaction, lane: str, why: str, headline: str) -> list[str]:
    """Ends a watch and the repairs of CI, which would otherwise push. Names what a person would miss."""
    ended = ["the order to ship"] if _cancel(services, tx, lane, why) else []
    # Not by `Watch.repairs`, which a new order to ship starts afresh.
    in_line = [runs.load(tx, run_id) for run_id in runs.in_line(tx, lane)]
    if sum(stop_run(services, tx, run, headline) for run in in_line if run.order.graph == REPAIR_GRAPH):
        ended.append("the repair of CI")
    return ended


def _cancel(services: Services, tx: Transaction, lane: str, why: str) -> bool:
    """True when that calls off an order to ship."""
    if (stored := watches.find(tx, lane)) is None or stored.watch.cancelled:
        return False
    watches.put(tx, stored.watch.model_copy(update={"cancelled": why}))
    wake(services, tx, lane)
    return stored.watch.ship


def wake_or_cancel(services: Services, tx: Transaction, look: WakeWatch) -> None:
    repository = look.repository
    for lane in (
        watches.on_commit(tx, repository.lane(), look.commit)
        if look.commit
        else [repository.lane(look.number)]
    ):
        if look.cancel:
            _cancel(services, tx, lane, look.cancel)
        else:
            wake(services, tx, lane)


def wake(services: Services, tx: Transaction, lane: str) -> None:
    if watches.find(tx, lane):
        services.queue.put(tx, Job("watches", lane))
