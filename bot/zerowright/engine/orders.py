"""Carries out intents. Webhooks, the command line and schedules all enter the engine here."""

from itertools import takewhile
from typing import assert_never

import structlog

from zerowright.core.fate import fate
from zerowright.core.intents import (
    Answerable,
    Approve,
    Arrive,
    Closed,
    Forget,
    Intent,
    Leave,
    Look,
    OnThread,
    Reply,
    Report,
    Resume,
    Ship,
    Start,
    Stop,
)
from zerowright.core.order import Repository, Thread
from zerowright.core.redaction import Redacted
from zerowright.core.run import ACTIVE, Run
from zerowright.core.text import count
from zerowright.engine import control, lifecycle, outbox, watches
from zerowright.engine.announce import announce, announce_line
from zerowright.engine.approval import approve
from zerowright.engine.jobs import Job
from zerowright.engine.services import Services
from zerowright.github import writes
from zerowright.ledger import runs, triggers
from zerowright.ledger.database import Transaction

log = structlog.get_logger()


def carry_out(services: Services, tx: Transaction, intent: Intent) -> None:
    match intent:
        case Start():
            start(services, tx, intent)
        case Forget():
            triggers.forget(tx, intent.prefix)
        case Arrive():
            lifecycle.arrive(services, tx, intent)
        case Leave():
            lifecycle.leave(services, tx, intent)
        case Look():
            watches.notice(services, tx, intent)
        case Closed():
            _record_fate(tx, intent)
        case _ if triggers.is_new(tx, intent.trigger):
            _react(services, tx, intent.trigger, intent.repository, intent.thread)
            if answer := _answer(services, tx, intent):
                _reply(services, tx, intent, answer)


def start(services: Services, tx: Transaction, intent: Start) -> Run | None:
    if not triggers.is_new(tx, intent.trigger):
        return None
    order = intent.order
    run = runs.create(tx, order)
    log.info(f"Run {run.id} is for {order.place}.", run=run.id, by=order.by)
    if order.automatic:
        for older in runs.concerning(tx, run.lane):
            if older.order.automatic and older.id != run.id:
                control.stop(services, tx, older, "Superseded by a newer push.", resumable=False)
    if order.thread:
        _react(services, tx, intent.trigger, order.github, order.thread)
    announce(services, tx, run.id, run.state, run.notice)
    announce_line(services, tx, run.lane)
    services.queue.put(tx, Job("runs", run.lane))
    return run


def _answer(services: Services, tx: Transaction, intent: Answerable) -> Redacted | None:
    here = runs.concerning(tx, intent.lane)
    match intent:
        case Reply():
            words = intent.markdown
        case Report():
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
    stopped = sum(control.stop(services, tx, run, headline) for run in here)
    theirs = {intent.lane, *(run.pull_lane for run in here if run.pull_lane)}
    why = intent.because or f"{intent.by} stopped it"
    ended = [each for lane in sorted(theirs) for each in watches.call_off(services, tx, lane, why, headline)]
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
    resumed = [run for run in reversed(chosen) if control.resume(services, tx, run, intent.by, intent.hint)]
    if resumed:
        return f"Resumed {', '.join(f'`{run.id}`' for run in resumed)}. The status comment above follows it."
    if any(run.state in ACTIVE for run in here):
        return "The run here is still going. To steer it, `/zero stop` and then `/zero resume your hint`."
    return "There is nothing to resume here. `/zero fix` starts a new run."


def _record_fate(tx: Transaction, closed: Closed) -> None:
    opened_it = [
        run
        for run in runs.concerning(tx, closed.repository.lane(closed.number))
        if run.published and not run.order.pull
    ]
    if opened_it:
        runs.set_fate(tx, opened_it[0].id, fate(opened_it[0].head, closed.head, closed.merged))


def _react(services: Services, tx: Transaction, trigger: str, repository: Repository, thread: Thread) -> None:
    if thread.subject:
        reaction = writes.React(repository=repository, subject=thread.subject)
        outbox.post_on(services, tx, repository.lane(thread.number), f"{trigger}/reaction", reaction)


def _reply(services: Services, tx: Transaction, intent: OnThread, body: Redacted) -> None:
    comment = writes.Comment.on(intent.repository, intent.thread, body)
    outbox.post_on(services, tx, intent.lane, f"{intent.trigger}/reply", comment)
