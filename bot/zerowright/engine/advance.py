"""Moves the run whose turn it is one step on."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import structlog

from zerowright.core.decide import Halt, Visit
from zerowright.core.ending import Ending, ending, setback
from zerowright.core.errors import Cancelled, ZerowrightError
from zerowright.core.graph import AgentNode, ChecksNode, DeliverNode, MergeNode, ReviewerNode
from zerowright.core.run import State
from zerowright.core.stage import doing
from zerowright.engine import control, watches
from zerowright.engine.announce import announce, announce_line, notify
from zerowright.engine.jobs import Job, backoff
from zerowright.engine.nodes import agent, checks, deliver, merge, reviewer
from zerowright.engine.pinning import pin
from zerowright.engine.services import Services
from zerowright.engine.turn import Pending, Turn
from zerowright.ledger import runs
from zerowright.ledger.database import UNAVAILABLE

MAX_AT_ONCE = 4

log = structlog.get_logger()


def advance(services: Services, lane: str) -> bool:
    with services.ledger.transaction() as tx:
        line = runs.in_line(tx, lane)
        if not line or not runs.may_start(tx, line[0], services.config.installation_concurrency):
            return False
        is_starting = runs.state_of(tx, line[0]) == "queued"
        run = runs.claim(tx, line[0])
        if run and not run.order.is_inline and is_starting:
            # Two runs that end together wake the same lane, so whoever starts passes the word on.
            for other in runs.held_back(tx, run.order.account, limit=1):
                services.queue.put(tx, Job("runs", other))
    if run is None:
        return len(line) > 1
    turn = Turn(services, run)
    with structlog.contextvars.bound_contextvars(run=run.id), turn.held():
        try:
            return _take(turn)
        except Cancelled:
            # If it is still ours, the database was briefly out of reach. Whoever stops a run wakes its lane.
            with services.ledger.transaction() as tx:
                return runs.holds(tx, run)


def _take(turn: Turn) -> bool:
    try:
        _step(turn)
    except Pending:
        return False
    except (Cancelled, *UNAVAILABLE):
        raise
    except Exception as error:
        return _recover(turn, error)
    return True


def _step(turn: Turn) -> None:
    run = turn.run
    if run.stopping:
        with turn.fenced() as tx:
            control.stop(turn.services, tx, run, f"Stopped by {run.stopping}.")
    elif run.pinned is None:
        pin(turn)
    elif not isinstance(upcoming := run.decision.next, Halt):
        if not run.order.is_inline:
            turn.services.admit(run.order.github)
        turn.say(doing(run, upcoming))
        _visit_all(turn, upcoming)
    elif deliver.would_lose_work(run):
        turn.record(deliver.salvage(turn, upcoming))
    else:
        _rest(turn, upcoming.state, ending(run, upcoming))


def _visit_all(turn: Turn, visits: list[Visit]) -> None:
    """Each is recorded as it ends, so that a crash costs only those still under way."""
    if len(visits) == 1:
        _visit(turn, visits[0])
        return
    with ThreadPoolExecutor(MAX_AT_ONCE) as pool:
        futures = [pool.submit(copy_context().run, _visit, turn, visit) for visit in visits]
    for future in futures:
        future.result()


def _visit(turn: Turn, visit: Visit) -> None:
    started = time.monotonic()
    match visit.node:
        case AgentNode():
            step = agent.run(turn, visit.spot, visit.node)
        case ReviewerNode():
            step = reviewer.run(turn, visit.spot, visit.node)
        case ChecksNode():
            step = checks.run(turn, visit.spot)
        case MergeNode():
            step = merge.run(turn, visit.spot)
        case DeliverNode():
            step = deliver.run(turn, visit.spot, visit.node)
    turn.record(step.model_copy(update={"seconds": time.monotonic() - started}))


def _recover(turn: Turn, error: Exception) -> bool:
    with turn.fenced() as tx:
        if (delay := backoff(error, runs.count_attempt(tx, turn.run.id))) is not None:
            log.warning("run postponed", reason=str(error), seconds=delay)
            turn.services.queue.put(tx, Job("runs", turn.run.lane, delay))
            return False
    if not isinstance(error, ZerowrightError):
        log.exception("run crashed")
        error = ZerowrightError(
            f"An internal error ({type(error).__name__}). Zerowright's log has the details."
        )
    _rest(turn, "failed", setback(turn.run, error))
    return True


def _rest(turn: Turn, state: State, end: Ending) -> None:
    services = turn.services
    with turn.fenced() as tx:
        run = announce(services, tx, turn.run.id, state, end.notice)
        notify(services, tx, run, end.type, name=f"rest@{run.epoch}")
        announce_line(services, tx, run.lane)
        watches.wake(services, tx, run.pull_lane or run.lane)
