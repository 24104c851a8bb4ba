"""Moves the run whose turn it is one step on."""

import time

import structlog

from zerowright.core.decide import Halt, Visit, decide
from zerowright.core.ending import Ending, ending, setback
from zerowright.core.errors import Cancelled, ZerowrightError
from zerowright.core.graph import AgentNode, ChecksNode, DeliverNode, ReviewerNode
from zerowright.core.run import State
from zerowright.core.steps import Step
from zerowright.engine.announce import announce, announce_line, notify
from zerowright.engine.jobs import Job, backoff
from zerowright.engine.nodes import agent, checks, deliver, reviewer
from zerowright.engine.pinning import pin
from zerowright.engine.services import Services
from zerowright.engine.turn import Pending, Turn
from zerowright.ledger import runs

log = structlog.get_logger()


def advance(services: Services, lane: str) -> bool:
    with services.ledger.transaction() as tx:
        line = runs.in_line(tx, lane)
        run = runs.claim(tx, line[0]) if line else None
    if run is None:
        return len(line) > 1
    turn = Turn(services, run)
    with structlog.contextvars.bound_contextvars(run=run.id), turn.held():
        try:
            return _take(turn)
        except Cancelled:
            return False


def _take(turn: Turn) -> bool:
    try:
        _step(turn)
    except Pending:
        return False
    except Cancelled:
        raise
    except Exception as error:
        return _recover(turn, error)
    return True


def _step(turn: Turn) -> None:
    run = turn.run
    if run.pinned is None:
        pin(turn)
    elif not isinstance(decision := decide(run.pins, run.steps), Halt):
        for visit in decision:
            started = time.monotonic()
            step = _visit(turn, visit)
            turn.record(step.model_copy(update={"seconds": time.monotonic() - started}))
    elif decision.state != "done" and deliver.would_lose_work(run):
        turn.record(deliver.salvage(turn, decision))
    else:
        _rest(turn, decision.state, ending(run, decision))


def _visit(turn: Turn, visit: Visit) -> Step:
    match visit.node:
        case AgentNode():
            return agent.run(turn, visit, visit.node)
        case ReviewerNode():
            return reviewer.run(turn, visit, visit.node)
        case ChecksNode():
            return checks.run(turn, visit)
        case DeliverNode():
            return deliver.run(turn, visit)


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
    with turn.fenced() as tx:
        notify(turn.services, tx, announce(turn.services, tx, turn.run.id, state, end.notice), end.type)
        announce_line(turn.services, tx, turn.run.lane)
