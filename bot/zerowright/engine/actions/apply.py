"""Applies intents. Webhooks, the command line and schedules all enter the engine here."""

import secrets
import time

import structlog

from zerowright.core import intents
from zerowright.core.order import Order
from zerowright.core.runs.run import ACTIVE, Run, pull_outcome
from zerowright.core.runs.steps import Resumed
from zerowright.engine.actions import watches
from zerowright.engine.actions.installations import add_repositories, remove_repositories
from zerowright.engine.actions.merge_groups import check_merge_group
from zerowright.engine.actions.stop_resume import resume_run, stop_because, stop_run, was_stopped_because
from zerowright.engine.actions.thread_commands import apply_and_reply
from zerowright.engine.outbox.post import post_reaction
from zerowright.engine.outbox.status import set_status, update_queued
from zerowright.engine.queue.jobs import Job
from zerowright.engine.services import Services
from zerowright.ledger import runs, triggers
from zerowright.ledger.database import Transaction

_REVIEW_GRAPHS = ("review", "review-deep", "verify")
_MAX_REOPENINGS = 3
_RELABEL_SECONDS = 600
"""After this long, a label starts a new run, since the stopped one's base and policy may be out of date."""

log = structlog.get_logger()


def apply_intent(services: Services, tx: Transaction, intent: intents.Intent) -> None:
    match intent:
        case intents.FollowUp():
            if any(run.order.edits_pull for run in _active_runs(tx, intent.order)):
                start_run(services, tx, intent)
        case intents.Start():
            start_run(services, tx, intent)
        case intents.ForgetTriggers():
            triggers.forget(tx, intent.prefix)
        case intents.AddRepositories():
            add_repositories(services.queue, tx, intent)
        case intents.RemoveRepositories():
            remove_repositories(services, tx, intent)
        case intents.WakeWatch():
            watches.wake_or_cancel(services, tx, intent)
        case intents.CheckMergeGroup():
            check_merge_group(services, tx, intent)
        case intents.PullClosed():
            _record_pull_outcome(tx, intent)
        case intents.PullReopened():
            _resume_review(services, tx, intent)
        case _:
            apply_and_reply(services, tx, intent)


def start_run(services: Services, tx: Transaction, intent: intents.Start) -> Run | None:
    """Creates and queues the run. None if the trigger has acted before, or another run takes the order."""
    if not triggers.record_once(tx, intent.trigger):
        return None
    order = intent.order
    if order.thread:
        post_reaction(services.queue, tx, intent.trigger, order.github, order.thread)
    if order.is_fix and _join_queued_fix(tx, order):
        return None
    if order.label and _continue_for_label(services, tx, intent):
        return None
    run = runs.create(tx, order)
    log.info(f"Run {run.id} is for {order.place}.", run=run.id, by=order.by)
    if order.automatic:
        for older in runs.for_thread(tx, run.lane):
            if older.order.automatic and older.id != run.id:
                stop_run(services, tx, older, "Superseded by a newer push.", resumable=False)
    if order.proposal and order.thread:
        # Its lane is the repository's, but `/zero stop`, `resume` and `status` on its thread must find it.
        runs.link_pull(tx, run.id, order.github.lane(order.thread.number))
    set_status(services, tx, run.id, run.state, run.notice)
    update_queued(services, tx, run.lane)
    services.queue.put(tx, Job("runs", run.lane))
    return run


def start_directly(services: Services, order: Order, source: str) -> Run:
    """Starts a run for a terminal or the API. Unlike a webhook, such a request is never a duplicate."""
    with services.ledger.transaction() as tx:
        run = start_run(services, tx, intents.Start(f"{source}/{secrets.token_hex(8)}", order))
    assert run
    return run


def _active_runs(tx: Transaction, order: Order) -> list[Run]:
    return [runs.load(tx, run_id) for run_id in runs.active_in_lane(tx, order.lane or "")]


def _join_queued_fix(tx: Transaction, order: Order) -> bool:
    """Adds the order to a fix that has not started. Returns whether there was one."""
    return any(
        runs.replace_order(tx, run.id, run.order.followed_by(order))
        for run in _active_runs(tx, order)
        if run.order.is_fix and run.order.graph == order.graph
    )


def _continue_for_label(services: Services, tx: Transaction, intent: intents.Start) -> bool:
    """When a label is put back, goes on with the run that has this task. Returns whether there is one."""
    order, lane = intent.order, intent.order.lane or ""
    # A missed webhook comes minutes late, so go by GitHub's time, which is rounded down to the second.
    labelled_at = intent.labelled_at.timestamp() + 1 if intent.labelled_at else time.time()
    for run in runs.for_thread(tx, lane):
        was_active = run.state in ACTIVE or (run.state != "stopped" and run.updated > labelled_at)
        if was_active and run.order.asks_the_same_as(order):
            return True
        if run.order.label:  # The removal's webhook stops nothing if it finds the label back already.
            stop_because(services, tx, run, intents.LABEL_REMOVED)
    for run in runs.for_thread(tx, lane):
        is_recent = time.time() - run.updated < _RELABEL_SECONDS
        if (
            is_recent
            and was_stopped_because(run, intents.LABEL_REMOVED)
            and run.order.asks_the_same_as(order)
        ):
            return resume_run(services, tx, run, order.by, hint="")
    return False


def _resume_review(services: Services, tx: Transaction, reopened: intents.PullReopened) -> None:
    """Resumes the runs that only judge this head, and that closing the pull request stopped."""
    thread_runs = runs.for_thread(tx, reopened.repository.lane(reopened.number))
    for run in reversed(thread_runs):
        order = run.order
        head = run.pins.start if run.pinned else order.pull and order.pull.head
        # A resume renews the run's budget, and a pull request's author needs no permission to reopen it.
        may_go_on = order.graph in _REVIEW_GRAPHS and len(run.results(Resumed)) < _MAX_REOPENINGS
        if was_stopped_because(run, intents.PULL_CLOSED) and may_go_on and head == reopened.head:
            resume_run(services, tx, run, reopened.by, hint="")


def _record_pull_outcome(tx: Transaction, closed: intents.PullClosed) -> None:
    pull_runs = runs.for_thread(tx, closed.repository.lane(closed.number))
    if opener := next((run for run in pull_runs if run.published_commit and not run.order.pull), None):
        runs.set_pull_outcome(tx, opener.id, pull_outcome(opener.head, closed.head, closed.merged))
