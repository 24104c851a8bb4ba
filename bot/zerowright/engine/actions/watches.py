"""Starts, updates and cancels watches. `triggers.ci_watch` polls them."""

import time

from zerowright.core.intents import Ship, WakeWatch
from zerowright.core.order import Thread
from zerowright.core.runs.run import Run
from zerowright.core.runs.steps import PullLink
from zerowright.core.runs.watch import REPAIR_GRAPH, Watch
from zerowright.engine.actions.stop_resume import stop_run
from zerowright.engine.queue.jobs import Job
from zerowright.engine.services import Services
from zerowright.ledger import runs, watches
from zerowright.ledger.database import Transaction


def ship(services: Services, tx: Transaction, intent: Ship, is_automatic: bool = False) -> str:
    """Starts a watch that will merge the commit. Returns the reply to post, if any."""
    if not services.config.ship:
        return "This Zerowright's operator has turned merging off."
    earlier = stored.watch if (stored := watches.find(tx, intent.lane)) else None
    is_shipping = earlier and earlier.ship and earlier.commit == intent.commit and not earlier.cancelled
    if earlier and is_shipping and earlier.is_automatic == is_automatic:
        return "This commit is being shipped already."
    watch = Watch(
        key=intent.trigger,
        repository=intent.repository,
        thread=intent.thread,
        by=intent.by,
        ship=True,
        is_automatic=is_automatic,
        commit=intent.commit,
        since=time.time(),
        handed_over=bool(earlier and earlier.handed_over),
    )
    watches.put(tx, watch)
    wake(services, tx, intent.lane)
    return ""


def follow_push(tx: Transaction, run: Run, pull: PullLink, may_ship: bool) -> None:
    """After a run's push, moves the watch to the new commit, or starts one on our own pull request."""
    order, replaced = run.order, run.parents[0]
    if stored := watches.find(tx, order.github.lane(pull.number)):
        changes = {"commit": run.head, "replaced": replaced, "since": time.time(), "awaits_repair": False}
        if stored.watch.ship and (replaced != stored.watch.commit or run.branch_moved):
            changes["cancelled"] = "someone else pushed"
        watches.put(tx, stored.watch.model_copy(update=changes))
    elif _needs_watch(run):
        ships = order.pull is None and (order.choices.ship or run.pins.policy.deliver == "ship")
        watch = Watch(
            key=f"{run.id}/watch",
            repository=order.github,
            thread=Thread(number=pull.number, url=pull.url),
            by=order.by,
            credit=order.credit,
            ship=ships and may_ship,
            is_automatic=True,
            commit=run.head,
            replaced=replaced,
            since=time.time(),
        )
        watches.put(tx, watch)


def _needs_watch(run: Run) -> bool:
    order = run.order
    if order.pull and not order.pull.ours:
        return False
    if order.is_inline:  # No server follows the pull request, and the command waits only with `--ship`.
        return order.choices.ship and run.head_passes
    return run.head_passes or run.grade_needs_approval


def cancel_with_repairs(services: Services, tx: Transaction, lane: str, why: str, headline: str) -> list[str]:
    """Cancels a watch and its CI repairs, which would otherwise push. Returns what it ended, in words."""
    ended = ["the order to ship"] if _cancel(services, tx, lane, why) else []
    # Found by graph, since a new `/zero ship` empties `Watch.repairs`.
    queued = [runs.load(tx, run_id) for run_id in runs.active_in_lane(tx, lane)]
    if sum(stop_run(services, tx, run, headline) for run in queued if run.order.graph == REPAIR_GRAPH):
        ended.append("the repair of CI")
    return ended


def _cancel(services: Services, tx: Transaction, lane: str, why: str) -> bool:
    """Returns whether an order to ship was cancelled."""
    if (stored := watches.find(tx, lane)) is None or stored.watch.cancelled:
        return False
    watches.put(tx, stored.watch.model_copy(update={"cancelled": why}))
    wake(services, tx, lane)
    return stored.watch.ship


def wake_or_cancel(services: Services, tx: Transaction, intent: WakeWatch) -> None:
    repository, commit = intent.repository, intent.commit
    lanes = watches.on_commit(tx, repository.lane(), commit) if commit else [repository.lane(intent.number)]
    for lane in lanes:
        if intent.cancel:
            _cancel(services, tx, lane, intent.cancel)
        else:
            wake(services, tx, lane)


def wake(services: Services, tx: Transaction, lane: str) -> None:
    """Polls the lane's watch now, if it has one."""
    if watches.find(tx, lane):
        services.queue.put(tx, Job("watches", lane))
