"""Applies the intents about one issue or pull request, such as `/zero stop`, and replies there."""

from itertools import takewhile
from typing import assert_never

from zerowright.core import intents
from zerowright.core.redaction.redactor import Redacted
from zerowright.core.runs.run import ACTIVE, Run
from zerowright.core.text import count
from zerowright.engine.actions import watches
from zerowright.engine.actions.approval import approve
from zerowright.engine.actions.stop_resume import resume_run, stop_because, stop_run, stopped_headline
from zerowright.engine.outbox.post import post_in_lane, post_reaction
from zerowright.engine.services import Services
from zerowright.github import writes
from zerowright.ledger import runs, triggers
from zerowright.ledger.database import Transaction

MAX_RUNS_REPORTED = 10


def apply_and_reply(services: Services, tx: Transaction, intent: intents.Answerable) -> None:
    if not triggers.record_once(tx, intent.trigger):
        return
    post_reaction(services.queue, tx, intent.trigger, intent.repository, intent.thread)
    if reply := _apply(services, tx, intent):
        comment = writes.PostComment.on(intent.repository, intent.thread, reply)
        post_in_lane(services.queue, tx, intent.lane, f"{intent.trigger}/reply", comment)


def _apply(services: Services, tx: Transaction, intent: intents.Answerable) -> Redacted:
    """Returns the reply to post, which may be empty."""
    thread_runs = runs.for_thread(tx, intent.lane)
    match intent:
        case intents.Reply():
            reply = intent.markdown
        case intents.ReportStatus():
            return services.render("report", runs=thread_runs[:MAX_RUNS_REPORTED])
        case intents.Stop(because=because) if because:
            _stop_for_event(services, tx, thread_runs, intent.lane, because)
            reply = ""
        case intents.Stop():
            reply = _stop(services, tx, thread_runs, intent)
        case intents.Resume():
            reply = _resume(services, tx, thread_runs, intent)
        case intents.Approve():
            reply = approve(services, tx, thread_runs, intent)
            watches.wake(services, tx, intent.lane)
        case intents.Ship():
            reply = watches.ship(services, tx, intent)
        case _:
            assert_never(intent)
    return services.redact(reply)


def _stop(services: Services, tx: Transaction, thread_runs: list[Run], intent: intents.Stop) -> str:
    why, headline = f"{intent.by} stopped it", f"Stopped by {intent.by}."
    stopped = sum(stop_run(services, tx, run, headline) for run in thread_runs)
    cancelled = dict.fromkeys(
        what
        for lane in _watch_lanes(intent.lane, thread_runs)
        for what in watches.cancel_with_repairs(services, tx, lane, why, headline)
    )
    if stopped:
        return f"Stopped {count(stopped, 'run')}. `/zero resume` continues."
    return f"Cancelled {' and '.join(cancelled)}." if cancelled else "Nothing is running here."


def _stop_for_event(
    services: Services, tx: Transaction, thread_runs: list[Run], lane: str, because: str
) -> None:
    """Stops the thread's runs for something that happened on GitHub, such as its being closed."""
    # A proposal is about the repository, so it outlives the thread on which it was asked for.
    thread_runs = [run for run in thread_runs if not run.order.proposal]
    for run in thread_runs:
        stop_because(services, tx, run, because)
    for watched in _watch_lanes(lane, thread_runs):
        watches.cancel_with_repairs(services, tx, watched, because, stopped_headline(because))
    runs.settle(tx, {lane})


def _watch_lanes(lane: str, thread_runs: list[Run]) -> list[str]:
    """The lanes that may have a watch: the thread's own, and those of its runs' pull requests."""
    return sorted({lane, *(run.pull_lane for run in thread_runs if run.pull_lane)})


def _resume(services: Services, tx: Transaction, thread_runs: list[Run], intent: intents.Resume) -> str:
    chosen = reversed(_runs_to_resume(thread_runs))
    if resumed := [run for run in chosen if resume_run(services, tx, run, intent.by, intent.hint)]:
        return f"Resumed {', '.join(f'`{run.id}`' for run in resumed)}. The status comment above follows it."
    if any(run.state in ACTIVE for run in thread_runs):
        return "The run here is still going. To steer it, `/zero stop` and then `/zero resume your hint`."
    return "There is nothing to resume here. `/zero fix` starts a new run."


def _runs_to_resume(thread_runs: list[Run]) -> list[Run]:
    """The latest runs if they were stopped together, or else the latest that waits, or else the latest."""
    unfinished = [run for run in thread_runs if not (run.order.proposal and run.state == "done")]
    candidates = [run for run in unfinished if not run.order.automatic] or unfinished
    if stopped := list(takewhile(lambda run: run.state == "stopped", candidates)):
        return [run for run in stopped if run.notice == stopped[0].notice]
    return ([run for run in candidates if run.state == "waiting"] or candidates)[:1]
