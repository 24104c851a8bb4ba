"""Executes the next step of the first run in a lane."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import structlog

from zerowright.core.errors import Cancelled, ZerowrightError, from_os_error, is_disk_full
from zerowright.core.graphs.nodes import (
    AgentNode,
    AttemptsNode,
    ChecksNode,
    DeliverNode,
    MergeNode,
    ReviewerNode,
)
from zerowright.core.runs.decide import Halt, Visit
from zerowright.core.runs.notices import Ending, ending_at, error_ending, progress_notice
from zerowright.core.runs.run import RunState
from zerowright.core.runs.steps import Resumed
from zerowright.engine.actions import watches
from zerowright.engine.actions.stop_resume import stop_run
from zerowright.engine.actions.withdrawal import stop_if_withdrawn
from zerowright.engine.outbox.replies import post_replies
from zerowright.engine.outbox.status import notify, offer_slot, set_status, update_queued
from zerowright.engine.queue.jobs import Job, backoff
from zerowright.engine.runs import proposals
from zerowright.engine.runs.base_checks import checking_base
from zerowright.engine.runs.claim import RunClaim, WaitingForOutbox
from zerowright.engine.runs.nodes import agent, attempts, checks, deliver, merge, reviewer, test_author
from zerowright.engine.runs.pinning import pin
from zerowright.engine.services import Services
from zerowright.ledger import runs
from zerowright.ledger.database import UNAVAILABLE
from zerowright.workspace.upkeep import repairing

MAX_PARALLEL_VISITS = 4
MAX_CRASHES = 10
"""How often in a row a worker may die or be restarted during one step, before the run fails."""

log = structlog.get_logger()


def advance(services: Services, lane: str) -> bool:
    """Claims the run and executes one step. Returns whether there may be more to do now."""
    with services.ledger.transaction() as tx:
        run_ids = runs.active_in_lane(tx, lane)
        if not run_ids or not runs.may_start(tx, run_ids[0], services.config.installation_concurrency):
            return False
        is_starting = runs.state_of(tx, run_ids[0]) == "queued"
        crashes = runs.unreleased_claims(tx, run_ids[0])
        run = runs.claim(tx, run_ids[0])
        if run and not run.order.is_inline and is_starting:
            # Two runs that end together wake the same lane, so each run that starts wakes the next.
            offer_slot(services, tx, run.order.account)
    if run is None:
        return len(run_ids) > 1
    claim = RunClaim(services, run)
    with structlog.contextvars.bound_contextvars(run=run.id), claim.held():
        try:
            return _try_step(claim, is_starting, crashes)
        except Cancelled:
            # Retry if the claim still holds: the database was briefly down. A stop queues its own job.
            with services.ledger.transaction() as tx:
                return runs.is_claim_current(tx, run)


def _try_step(claim: RunClaim, is_starting: bool, crashes: int) -> bool:
    run = claim.run
    try:
        if crashes >= MAX_CRASHES:
            raise ZerowrightError(
                f"Zerowright's worker process died or was restarted {crashes} times in a row during this "
                "step. If nobody restarted it, this run or another may need more memory than the machine has."
            )
        is_resuming = is_starting and run.results(Resumed)
        if not (is_resuming and stop_if_withdrawn(claim.services, run, run.changed or run.order.edits_pull)):
            with repairing(claim.services.folder(run.order.home), [run.head] if run.pinned else []):
                _step(claim)
    except WaitingForOutbox:
        return False
    except (Cancelled, *UNAVAILABLE):
        raise
    except Exception as error:
        return _postpone_or_fail(claim, error)
    return True


def _step(claim: RunClaim) -> None:
    run = claim.run
    if run.stopping:
        with claim.fenced() as tx:
            stop_run(claim.services, tx, run, f"Stopped by {run.stopping}.")
    elif run.pinned is None:
        pin(claim)
    elif run.order.proposal:
        if end := proposals.advance(claim):
            _end(claim, *end)
    elif not isinstance(upcoming := run.decision.next, Halt):
        if not run.order.is_inline:
            claim.services.require_allowed(run.order.github)
        claim.set_notice(progress_notice(run, upcoming))
        with checking_base(claim, upcoming):
            _visit_all(claim, upcoming)
    elif deliver.has_undelivered_change(run):
        claim.record(deliver.keep_unfinished_work(claim, upcoming))
    else:
        _end(claim, upcoming.state, ending_at(run, upcoming))


def _visit_all(claim: RunClaim, visits: list[Visit]) -> None:
    """Runs visits in parallel. Each is recorded as it ends, so a crash loses only the unfinished ones."""
    if len(visits) == 1:
        _visit(claim, visits[0])
        return
    # `limits.attempts` bounds the number of attempts already.
    at_once = len(visits) if visits[0].ref.attempt else MAX_PARALLEL_VISITS
    with ThreadPoolExecutor(at_once) as pool:
        futures = [pool.submit(copy_context().run, _visit, claim, visit) for visit in visits]
    for future in futures:
        future.result()


def _visit(claim: RunClaim, visit: Visit) -> None:
    started = time.monotonic()
    match visit.node:
        case AgentNode(role="test_author"):
            step = test_author.run(claim, visit.ref, visit.node)
        case AgentNode() if visit.ref.attempt:
            step = attempts.attempt(claim, visit.ref, visit.node)
        case AgentNode():
            step = agent.run(claim, visit.ref, visit.node)
        case AttemptsNode():
            step = attempts.run(claim, visit.ref)
        case ReviewerNode():
            step = reviewer.run(claim, visit.ref, visit.node)
        case ChecksNode():
            step = checks.run(claim, visit.ref)
        case MergeNode():
            step = merge.run(claim, visit.ref)
        case DeliverNode():
            step = deliver.run(claim, visit.ref, visit.node)
    claim.record(step.model_copy(update={"seconds": time.monotonic() - started}))


def _postpone_or_fail(claim: RunClaim, error: Exception) -> bool:
    with claim.fenced() as tx:
        if (delay := backoff(error, runs.count_attempt(tx, claim.run.id))) is not None:
            log.warning("run postponed", reason=str(error), seconds=delay)
            claim.services.queue.put(tx, Job("runs", claim.run.lane, delay))
            return False
    if isinstance(error, OSError) and is_disk_full(error):
        error = from_os_error(error)
    if not isinstance(error, ZerowrightError):
        log.exception("run crashed")
        name = type(error).__name__
        error = ZerowrightError(f"An internal error ({name}). Zerowright's log has the details.")
    _end(claim, "failed", error_ending(claim.run, error))
    return True


def _end(claim: RunClaim, state: RunState, end: Ending) -> None:
    services = claim.services
    with claim.fenced() as tx:
        run = set_status(services, tx, claim.run.id, state, end.notice)
        post_replies(services, tx, run)
        notify(services, tx, run, end.type, name=f"rest@{run.epoch}")
        update_queued(services, tx, run.lane)
        watches.wake(services, tx, run.pull_lane or run.lane)
