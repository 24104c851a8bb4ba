"""Sends the outbox, each lane in order."""

import time

import structlog

from zerowright.core.errors import RetryLater, ZerowrightError
from zerowright.core.runs.run import ACTIVE
from zerowright.engine.commits import restored_mirror
from zerowright.engine.outbox.post import Effect, Notify, OutboxPayload
from zerowright.engine.queue.jobs import Job, backoff
from zerowright.engine.services import Services
from zerowright.github.writes import WriteAttempt, WriteResult
from zerowright.ledger import outbox, rate_limits, runs
from zerowright.ledger.database import UNAVAILABLE
from zerowright.ledger.outbox import OutboxEntry
from zerowright.workspace.mirror import Mirror

IN_FLIGHT_SECONDS = 10
"""How long GitHub may take over a dead worker's request. A retry waits this long, to see its result."""

log = structlog.get_logger()


def send_next(services: Services, lane: str) -> bool:
    """Sends the lane's oldest pending entry. Returns whether there may be more to send now."""
    with services.ledger.transaction() as tx:
        entry = outbox.first_pending(tx, lane)
        if entry is None:
            return False
        if (wait := entry.not_before - time.time()) > 0:
            services.queue.put(tx, Job("outbox", lane, wait))
            return False
        payload = OutboxPayload.model_validate_json(entry.effect)
        effect = payload.effect
        installation = None if isinstance(effect, Notify) else effect.repository.installation
        if payload.awaited and entry.run and runs.state_of(tx, entry.run) not in ACTIVE:
            # Resuming the run sends it after all.
            outbox.mark_failed(tx, entry, services.redact("The run was stopped."))
            return True
        if installation and (wait := rate_limits.reserve_write(tx, installation)):
            outbox.postpone(tx, entry, wait)
            services.queue.put(tx, Job("outbox", lane, wait))
            return False
        outbox.count_attempt(tx, entry, IN_FLIGHT_SECONDS)
    services.lease.check()
    result, failure = WriteResult(), None
    try:
        result = _perform(services, entry, effect)
    except UNAVAILABLE:
        raise
    except Exception as error:
        failure = error
        unexpected = not isinstance(error, ZerowrightError)
        log.warning("not sent", run=entry.run, entry=entry.key, reason=str(error), exc_info=unexpected)

    with services.ledger.transaction() as tx:
        if failure is None:
            outbox.mark_sent(tx, entry, result.model_dump_json())
        elif (delay := backoff(failure, entry.attempts + 1)) is None:
            outbox.mark_failed(tx, entry, services.redact(str(failure)))
        else:
            outbox.postpone(tx, entry, delay, services.redact(str(failure)))
            services.queue.put(tx, Job("outbox", lane, delay))
            if installation and isinstance(failure, RetryLater) and failure.seconds:
                rate_limits.pause_writes(tx, installation, delay)
            return False
        if payload.awaited:
            services.queue.put(tx, Job("runs", lane))
    return True


def _perform(services: Services, entry: OutboxEntry, effect: Effect) -> WriteResult:
    if isinstance(effect, Notify):
        if effect.sink not in services.sinks:
            raise ZerowrightError(f"The sink `{effect.sink}` is no longer configured.")
        services.sinks[effect.sink].sink.send(effect.notification, entry.key)
        return WriteResult()

    def mirror() -> Mirror:
        assert entry.run
        with services.ledger.transaction() as tx:
            run = runs.load(tx, entry.run)
        return restored_mirror(services, run)

    result = WriteResult.model_validate_json(entry.result) if entry.result else None
    repo = services.repo(effect.repository)
    return effect.perform(WriteAttempt(repo, mirror, entry.key, result, is_retry=entry.attempts > 0))
