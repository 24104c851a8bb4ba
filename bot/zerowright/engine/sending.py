"""Sends the outbox, each lane in order."""

import time

import structlog

from zerowright.core.errors import RetryLater, ZerowrightError
from zerowright.core.run import ACTIVE
from zerowright.engine.commits import restored_mirror
from zerowright.engine.jobs import Job, backoff
from zerowright.engine.outbox import Effect, Envelope, Notify
from zerowright.engine.services import Services
from zerowright.github.writes import Attempt, Made
from zerowright.ledger import outbox, pacing, runs
from zerowright.ledger.database import UNAVAILABLE
from zerowright.ledger.outbox import Letter
from zerowright.workspace.mirror import Mirror

IN_FLIGHT_SECONDS = 10
"""GitHub may work on a dead worker's request for this long. To look for its result sooner could miss it."""

log = structlog.get_logger()


def send_next(services: Services, lane: str) -> bool:
    with services.ledger.transaction() as tx:
        letter = outbox.first_pending(tx, lane)
        if letter is None:
            return False
        if (wait := letter.not_before - time.time()) > 0:
            services.queue.put(tx, Job("outbox", lane, wait))
            return False
        envelope = Envelope.model_validate_json(letter.effect)
        installation = (
            None if isinstance(envelope.effect, Notify) else envelope.effect.repository.installation
        )
        if envelope.awaited and letter.run and runs.state_of(tx, letter.run) not in ACTIVE:
            # Resuming the run sends it after all.
            outbox.mark_failed(tx, letter, services.redact("The run was stopped."))
            return True
        if installation and (wait := pacing.wait_for(tx, installation)):
            outbox.postpone(tx, letter, wait)
            services.queue.put(tx, Job("outbox", lane, wait))
            return False
        outbox.count_attempt(tx, letter, IN_FLIGHT_SECONDS)
    services.lease.check()
    made, failure = Made(), None
    try:
        made = _perform(services, letter, envelope.effect)
    except UNAVAILABLE:
        raise
    except Exception as error:
        failure = error
        unexpected = not isinstance(error, ZerowrightError)
        log.warning("not sent", run=letter.run, letter=letter.key, reason=str(error), exc_info=unexpected)

    with services.ledger.transaction() as tx:
        if failure is None:
            outbox.mark_sent(tx, letter, made.model_dump_json())
        elif (delay := backoff(failure, letter.attempts + 1)) is None:
            outbox.mark_failed(tx, letter, services.redact(str(failure)))
        else:
            outbox.postpone(tx, letter, delay, services.redact(str(failure)))
            services.queue.put(tx, Job("outbox", lane, delay))
            if installation and isinstance(failure, RetryLater) and failure.seconds:
                pacing.hold(tx, installation, delay)
            return False
        if envelope.awaited:
            services.queue.put(tx, Job("runs", lane))
    return True


def _perform(services: Services, letter: Letter, effect: Effect) -> Made:
    if isinstance(effect, Notify):
        if effect.sink not in services.sinks:
            raise ZerowrightError(f"The sink `{effect.sink}` is no longer configured.")
        services.sinks[effect.sink].sink.send(effect.notification, letter.key)
        return Made()

    def mirror() -> Mirror:
        assert letter.run
        with services.ledger.transaction() as tx:
            run = runs.load(tx, letter.run)
        return restored_mirror(services, run)

    made = Made.model_validate_json(letter.result) if letter.result else None
    repo = services.repo(effect.repository)
    return effect.perform(Attempt(repo, mirror, letter.key, made, unsure=letter.attempts > 0))
