"""Carries out intents. Webhooks, the command line and schedules all enter the engine here."""

from itertools import takewhile
from typing import assert_never

import structlog

from zerowright.core.intents import (
    AddRepositories,
    Answerable,
    Approve,
    ForgetTriggers,
    Intent,
    OnThread,
    PullClosed,
    RemoveRepositories,
    Reply,
    ReportStatus,
    Resume,
    Ship,
    Start,
    Stop,
    WakeWatch,
)
from zerowright.core.order import Repository, Thread
from zerowright.core.redaction.redactor import Redacted
from zerowright.core.runs.run import ACTIVE, Run, pull_outcome
from zerowright.core.text import count
from zerowright.engine.actions import watches
from zerowright.engine.actions.approval import approve
from zerowright.engine.actions.installations import add_repositories, remove_repositories
from zerowright.engine.actions.stop_resume import resume_run, stop_run
from zerowright.engine.outbox.post import post_in_lane
from zerowright.engine.outbox.status import set_status, update_queued
from zerowright.engine.queue.jobs import Job
from zerowright.engine.services import Services
from zerowright.github import writes
from zerowright.ledger import runs, triggers
from zerowright.ledger.database import Transaction

log = structlog.get_logger()


def apply_intent(services: Services, tx: Transaction, intent: Intent) -> None:
    match intent:
        case Start():
            start_run(services, tx, intent)
        case ForgetTriggers():
            triggers.forget(tx, intent.prefix)
        case AddRepositories():
            add_repositories(services, tx, intent)
        case RemoveRepositories():
            remove_repositories(services, tx, intent)
        case WakeWatch():
            watches.wake_or_cancel(services, tx, intent)
        case PullClosed():
            _record_fate(tx, intent)
        case _ if triggers.is_new(tx, intent.trigger):
            _react(services, tx, intent.trigger, intent.repository, intent.thread)
            if answer := _answer(services, tx, intent):
                _reply(services, tx, intent, answer)


def start_run(services: Services, tx: Transaction, intent: Start) -> Run | None:
    if not triggers.is_new(tx, intent.trigger):
        return None
    order = intent.order
    run = runs.create(tx, order)
    log.info(f"Run {run.id} is for {order.place}.", run=run.id, by=order.by)
    if order.automatic:
        for older in runs.concerning(tx, run.lane):
            if older.order.automatic and older.id != run.id:
                stop_run(services, tx, older, "Superseded by a newer push.", resumable=False)
    if order.thread:
        _react(services, tx, intent.trigger, order.github, order.thread)
    set_status(services, tx, run.id, run.state, run.notice)
    update_queued(services, tx, run.lane)
    services.queue.put(tx, Job("runs", run.lane))
    return run


def _answer(services: Services, tx: Transaction, intent: Answerable) -> Redacted | None:
    here = runs.concerning(tx, intent.lane)
    match intent:
        case Reply():
            words = intent.markdown
        case ReportStatus():
            return services.render("report", runs=here[:10])
        case Stop():
            words = _stop(services, tx, here, intent)
        case Resume():
            words = _resume(services, tx, here, intent)
        case Approve():
            words = approve(services, tx, here, intent)
            watches.wake(services, tx, intent.lane)
        case Ship():
            words = watches.ship(services, tx, intent)
        case _:
            assert_never(intent)
    return services.redact(words) or None


def _stop(services: Services, tx: Transaction, here: list[Run], intent: Stop) -> str:
    headline = f"Stopped: {intent.because}." if intent.because else f"Stopped by {intent.by}."
    stopped = sum(stop_run(services, tx, run, headline) for run in here)
    theirs = {intent.lane, *(run.pull_lane for run in here if run.pull_lane)}
    why = intent.because or f"{intent.by} stopped it"
    ended = [
        each
        for lane in sorted(theirs)
        for each in watches.cancel_with_repairs(services, tx, lane, why, headline)
    ]
    if intent.because:
        return ""
    if ended and not stopped:
        return f"Called off {' and '.join(dict.fromkeys(ended))}."
    return (
        f"Stopped {count(stopped, 'run')}. `/zero resume` continues."
        if stopped
        else "Nothing is running here."
    )


def _resume(services: Services, tx: Transaction, here: list[Run], intent: Resume) -> str:
    """The latest runs that were stopped together, or else the latest that can go on."""
    ordered = [run for run in here if not run.order.automatic] or here
    chosen = list(takewhile(lambda run: run.state == "stopped", ordered))
    chosen = [run for run in chosen if run.notice == chosen[0].notice]
    chosen = chosen or [run for run in ordered if run.state == "waiting"][:1] or ordered[:1]
    resumed = [run for run in reversed(chosen) if resume_run(services, tx, run, intent.by, intent.hint)]
    if resumed:
        return f"Resumed {', '.join(f'`{run.id}`' for run in resumed)}. The status comment above follows it."
    if any(run.state in ACTIVE for run in here):
        return "The run here is still going. To steer it, `/zero stop` and then `/zero resume your hint`."
    return "There is nothing to resume here. `/zero fix` starts a new run."


def _record_fate(tx: Transaction, closed: PullClosed) -> None:
    opened_it = [
        run
        for run in runs.concerning(tx, closed.repository.lane(closed.number))
        if run.published and not run.order.pull
    ]
    if opened_it:
        runs.set_fate(tx, opened_it[0].id, pull_outcome(opened_it[0].head, closed.head, closed.merged))


def _react(services: Services, tx: Transaction, trigger: str, repository: Repository, thread: Thread) -> None:
    if thread.subject:
        reaction = writes.AddReaction(repository=repository, subject=thread.subject)
        post_in_lane(services, tx, repository.lane(thread.number), f"{trigger}/reaction", reaction)


def _reply(services: Services, tx: Transaction, intent: OnThread, body: Redacted) -> None:
    comment = writes.PostComment.on(intent.repository, intent.thread, body)
    post_in_lane(services, tx, intent.lane, f"{intent.trigger}/reply", comment)
