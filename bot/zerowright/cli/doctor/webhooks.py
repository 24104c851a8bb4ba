"""The checks for webhooks that never arrived, could not be handled, or have no worker to handle them."""

import time
from collections.abc import Iterator
from http import HTTPStatus
from itertools import takewhile

from zerowright.cli.doctor import registration
from zerowright.cli.doctor.base import Components, Diagnosis
from zerowright.core.text import count, quoted_names
from zerowright.engine.cleanup import DAY
from zerowright.engine.queue.lease import DEAD_SECONDS
from zerowright.github.registration import DeliveryAttempt
from zerowright.ledger import deliveries, statistics, workers
from zerowright.ledger.database import Ledger

RECENT_DAYS = 3
"""As long as GitHub keeps its own list of deliveries."""
WAIT_SECONDS = 90
POLL_SECONDS = 2

_START_WORKER = "Start `zerowright worker`, or `zerowright serve` without --no-worker, on this database."


def undelivered(components: Components) -> Iterator[Diagnosis]:
    page, ledger = components.app().settings_url, components.ledger.or_none()
    # GitHub pings a new App before any server knows its secret.
    latest = registration.latest_attempts(components.api())
    attempts = [each for each in latest if each.event != "ping" or _arrived(each)]
    # Missed webhooks are recovered oldest first, so all those before a stored one were seen too.
    lost = list(takewhile(lambda each: not (_arrived(each) or _is_stored(each, ledger)), attempts))
    if lost:
        cause, fix = _cause_and_fix(lost[0], page)
        summary = f"GitHub could not deliver {count(len(lost), 'webhook')}, and none came since: {cause}."
        fix += f"\nThen redeliver one at {page}/advanced, to see it arrive."
        yield Diagnosis("problem", summary, fix)
    elif not attempts:
        yield Diagnosis("ok", "GitHub has had no event to deliver lately.")
    elif attempts[0].was_accepted or (_arrived(attempts[0]) and _is_stored(attempts[0], ledger)):
        yield Diagnosis("ok", "GitHub's last one arrived.")
    elif _arrived(attempts[0]):
        summary = f"GitHub's last one got the answer {attempts[0].status_code}, not Zerowright's 202."
        fix = f"Unless a relay answers for this server, correct the webhook URL at {page}."
        yield Diagnosis("warning", summary, fix)
    else:
        cause, _ = _cause_and_fix(attempts[0], page)
        yield Diagnosis("ok", f"GitHub's last one failed ({cause}), and has been recovered.")


def unhandled(components: Components) -> Iterator[Diagnosis]:
    with components.ledger().transaction() as tx:
        rows = deliveries.with_errors(tx, since=time.time() - RECENT_DAYS * DAY)
    failed, waiting = ([row for row in rows if row["state"] == state] for state in ("failed", "pending"))
    if failed:
        events = quoted_names(dict.fromkeys(str(row["event"]) for row in failed))
        fix = (
            f"Fix the cause, then run `zerowright deliveries --replay {failed[0]['id']}`.\n"
            "`zerowright deliveries` lists each, with its error."
        )
        summary = f"{count(len(failed), 'webhook')} arrived and could not be handled: {events}."
        yield Diagnosis("problem", summary, fix, output=str(failed[0]["error"]))
    elif waiting:
        summary = f"{count(len(waiting), 'webhook')} will be tried again."
        fix = "`zerowright deliveries` lists each, with its error."
        yield Diagnosis("warning", summary, fix, output=str(waiting[0]["error"]))
    else:
        yield Diagnosis("ok", f"None failed in the last {RECENT_DAYS} days.")


def workers_alive(components: Components) -> Iterator[Diagnosis]:
    with components.ledger().transaction() as tx:
        alive = workers.count_alive(tx, DEAD_SECONDS)
        waiting = sum(depth for depth, _ in statistics.queues(tx).values())
    if waiting and not alive:
        yield Diagnosis("problem", f"None is running, for {count(waiting, 'waiting job')}.", _START_WORKER)
    else:
        yield Diagnosis("ok", f"{alive} running, for {count(waiting, 'waiting job')}.")


def follow_closed_issue(components: Components, repository_id: int, number: int) -> Diagnosis:
    """Waits for the webhook of an issue that was just closed: in GitHub's log, and then in the ledger."""
    api, page, ledger = components.api(), components.app().settings_url, components.ledger()

    def find_attempt() -> DeliveryAttempt | None:
        for each in registration.latest_attempts(api):
            is_alike = (each.event, each.action, each.repository_id) == ("issues", "closed", repository_id)
            if is_alike and registration.payload_of(api, each).get("issue", {}).get("number") == number:
                return each
        return None

    if (attempt := next(filter(None, (find_attempt() for _ in _polls())), None)) is None:
        fix = (
            f"See that the webhook is active at {page}, and that the App subscribes to `issues`.\n"
            f"GitHub can also be late: look at {page}/advanced."
        )
        return Diagnosis("problem", f"GitHub logged none for the issue in {WAIT_SECONDS} s.", fix)
    if not _arrived(attempt):
        cause, fix = _cause_and_fix(attempt, page)
        return Diagnosis("problem", f"GitHub could not deliver it: {cause}.", fix)
    for _ in _polls():
        with ledger.transaction() as tx:
            state, error = deliveries.state_and_error(tx, attempt.guid)
        if not state:
            summary = f"The webhook URL answered {attempt.status_code}, but it is not in this database."
            fix = (
                "Run this with the server's variables and ZERO_HOME. If you did, see that the webhook URL\n"
                f"at {page} leads to this server, and that any relay between them runs."
            )
            return Diagnosis("problem", summary, fix)
        if error:
            fix = "Fix the cause that it names. The server's log has more."
            return Diagnosis("problem", "It arrived, and could not be handled.", fix, output=error)
        if state == "done":
            return Diagnosis("ok", "GitHub delivered it, the server stored it, and a worker handled it.")
    return Diagnosis("problem", f"It arrived, and no worker handled it in {WAIT_SECONDS} s.", _START_WORKER)


def _polls() -> Iterator[None]:
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(POLL_SECONDS)


def _arrived(attempt: DeliveryAttempt) -> bool:
    """Whether some server took it. Unlike `was_accepted`, that may be a relay or a wrong host."""
    return HTTPStatus.OK <= attempt.status_code < HTTPStatus.MULTIPLE_CHOICES


def _is_stored(attempt: DeliveryAttempt, ledger: Ledger | None) -> bool:
    if ledger is None:
        return False
    with ledger.transaction() as tx:
        return deliveries.is_stored(tx, attempt.guid)


def _cause_and_fix(attempt: DeliveryAttempt, page: str) -> tuple[str, str]:
    """Why an attempt failed, and the fix."""
    address = f"the webhook URL at {page} leads to `zerowright serve`, and ends in /webhook"
    match attempt.status_code:
        case HTTPStatus.UNAUTHORIZED:
            fix = f"Give the server's ZERO_WEBHOOK_SECRET and the webhook secret at {page} the same value."
            return "the server refused the signature with 401", fix
        case 0 | HTTPStatus.BAD_GATEWAY | HTTPStatus.GATEWAY_TIMEOUT:
            return f"the server was unreachable, {attempt.status}", f"See that it runs, and that {address}."
        case code if code >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return f"the answer was {code}", "See that the server and its database run, and read its log."
        case code:
            return f"the answer was {code}", f"See that {address}."
