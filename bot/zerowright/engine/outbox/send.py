"""Sends the outbox, each lane in order."""

import time
from collections.abc import Callable
from contextlib import ExitStack

import structlog

from zerowright.core.errors import RetryLater, ZerowrightError
from zerowright.core.runs.run import ACTIVE, Run
from zerowright.engine.commits import restored_mirror
from zerowright.engine.outbox.pacing import PROGRESS_ENDS, Pacing, pace
from zerowright.engine.outbox.post import Effect, Notify, OutboxPayload
from zerowright.engine.outbox.status import offer_slot
from zerowright.engine.queue.jobs import Job, backoff
from zerowright.engine.services import Services
from zerowright.github.writes import PostComment, PushBranch, SignCommit, WriteAttempt, WriteResult
from zerowright.ledger import outbox, rate_limits, runs
from zerowright.ledger.database import UNAVAILABLE, Transaction
from zerowright.ledger.outbox import OutboxEntry
from zerowright.workspace.mirror import Mirror
from zerowright.workspace.upkeep import repairing

IN_FLIGHT_SECONDS = 10
"""How long GitHub may take over a dead worker's request. A retry waits this long, to see its result."""

WithdrawalCheck = Callable[[Services, Run, bool], bool]
"""`actions.withdrawal.stop_if_withdrawn`, which this package may not import."""

log = structlog.get_logger()


def send_next(services: Services, lane: str, stop_if_withdrawn: WithdrawalCheck) -> bool:
    """Sends the lane's oldest pending entry. Returns whether there may be more to send now."""
    with services.ledger.transaction() as tx:
        if (entry := outbox.first_pending(tx, lane)) is None:
            return False
        payload = OutboxPayload.model_validate_json(entry.effect)
        wait = max(0, entry.not_before - time.time())
        may_be_in_flight = wait and entry.attempts
        is_stopped = payload.awaited and entry.run and runs.state_of(tx, entry.run) not in ACTIVE
        if is_stopped and not may_be_in_flight:
            # Resuming the run sends it after all.
            outbox.mark_failed(tx, entry, services.redact("The run was stopped."))
            return True
        pacing = Pacing() if wait else pace(tx, entry, payload)
        if pacing.drop:
            outbox.drop(tx, entry)
            return True
        if pacing.wait:
            outbox.postpone(tx, entry, wait := pacing.wait, services.redact(rate_limits.LIMIT_REACHED))
        elif not wait:
            outbox.count_attempt(tx, entry, IN_FLIGHT_SECONDS)
    if not wait:
        services.lease.check()
        wait = _attempt(services, entry, payload, pacing.ends_progress, stop_if_withdrawn)
    if wait:
        # A run that waits for GitHub frees its slot. Offering that takes the account's lock, so it is done
        # in a new transaction, which holds no lock on the entry.
        with services.ledger.transaction() as tx:
            services.queue.put(tx, Job("outbox", lane, wait))
            if not isinstance(payload.effect, Notify) and payload.effect.repository.installation:
                offer_slot(services, tx, payload.effect.repository.account)
    return not wait


def _attempt(
    services: Services,
    entry: OutboxEntry,
    payload: OutboxPayload,
    ends_progress: bool,
    stop_if_withdrawn: WithdrawalCheck,
) -> float:
    """Sends the entry and records what happened. Returns the seconds until the lane can go on."""
    effect = payload.effect
    if ends_progress and isinstance(effect, PostComment):
        effect = effect.model_copy(update={"body": f"{effect.body}\n\n{PROGRESS_ENDS}"})
    try:
        pushes = isinstance(effect, PushBranch | SignCommit)
        is_withdrawn = payload.awaited and stop_if_withdrawn(services, _run_of(services, entry), pushes)
        result = None if is_withdrawn else _perform(services, entry, effect)
    except UNAVAILABLE:
        raise
    except Exception as error:
        return _postpone_or_fail(services, entry, payload, error)
    with services.ledger.transaction() as tx:
        if result is None:  # It stays pending, and the next call finds that its run has stopped.
            outbox.postpone(tx, entry, 0)
            return 0
        outbox.mark_sent(
            tx, entry, result.model_copy(update={"ends_progress": ends_progress}).model_dump_json()
        )
        if payload.awaited and not _awaits_the_next_too(tx, entry):
            services.queue.put(tx, Job("runs", entry.lane))
    return 0


def _awaits_the_next_too(tx: Transaction, entry: OutboxEntry) -> bool:
    """Whether the entry's run also waits for the lane's next entry, so that waking it now is no use."""
    following = outbox.first_pending(tx, entry.lane)
    if following is None or following.run != entry.run:
        return False
    return OutboxPayload.model_validate_json(following.effect).awaited


def _postpone_or_fail(
    services: Services, entry: OutboxEntry, payload: OutboxPayload, error: Exception
) -> float:
    unexpected = not isinstance(error, ZerowrightError)
    log.warning("not sent", run=entry.run, entry=entry.key, reason=str(error), exc_info=unexpected)
    effect, reason = payload.effect, str(error)
    with services.ledger.transaction() as tx:
        if (delay := backoff(error, entry.attempts + 1)) is None:
            outbox.mark_failed(tx, entry, services.redact(reason))
            if payload.awaited:
                services.queue.put(tx, Job("runs", entry.lane))
            return 0
        installation = None if isinstance(effect, Notify) else effect.repository.installation
        if installation and isinstance(error, RetryLater) and error.seconds:
            rate_limits.pause_writes(tx, installation, delay)
            reason = f"{rate_limits.LIMIT_REACHED} {reason}"
        outbox.postpone(tx, entry, delay, services.redact(reason))
    return delay


def _run_of(services: Services, entry: OutboxEntry) -> Run:
    assert entry.run
    with services.ledger.transaction() as tx:
        return runs.load(tx, entry.run)


def _perform(services: Services, entry: OutboxEntry, effect: Effect) -> WriteResult:
    if isinstance(effect, Notify):
        if effect.sink not in services.sinks:
            raise ZerowrightError(f"The sink `{effect.sink}` is no longer configured.")
        services.sinks[effect.sink].sink.send(effect.notification, entry.key)
        return WriteResult()

    def mirror() -> Mirror:
        run = _run_of(services, entry)
        stack.enter_context(repairing(services.folder(run.order.home)))
        return restored_mirror(services, run)

    result = WriteResult.model_validate_json(entry.result) if entry.result else None
    repo = services.repo(effect.repository)
    with ExitStack() as stack:
        return effect.perform(WriteAttempt(repo, mirror, entry.key, result, is_retry=entry.attempts > 0))
