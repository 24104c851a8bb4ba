"""The buttons on a run's page. A press acts once, and only on the run as the person saw it."""

from dataclasses import dataclass
from typing import Literal

from zerowright.core.errors import ZerowrightError
from zerowright.core.runs.run import ACTIVE, Run
from zerowright.core.runs.steps import Resumed
from zerowright.engine.actions import watches
from zerowright.engine.actions.approval import accept_grade
from zerowright.engine.outbox.post import post_in_lane
from zerowright.engine.run_client import apply_command
from zerowright.engine.services import Services
from zerowright.github import writes
from zerowright.ledger import runs, triggers
from zerowright.ledger.database import Transaction

Button = Literal["approve", "resume", "stop"]


class Outdated(ZerowrightError):
    """The run, or its pull request, is no longer as the page showed it."""


@dataclass(frozen=True)
class Press:
    button: Button
    by: str
    note: str
    seen: str | None
    """The `situation` that the page showed. None from a program that saw no page."""
    form: str
    """Names one showing of the form, so that a double click is one press."""


def situation(run: Run) -> str:
    """Changes when there is something else to decide. A run that only moves on can still be stopped."""
    if run.state in ACTIVE:
        return f"active-{len(run.results(Resumed))}"
    return f"{run.state}-{len(run.steps)}"


def offered(run: Run) -> list[Button]:
    applies: dict[Button, bool] = {
        "approve": run.awaits_approval or awaits_acceptance(run),
        "resume": run.resumable,
        "stop": run.state in (*ACTIVE, "waiting"),
    }
    return [button for button in applies if applies[button] and not run.order.is_inline]


def awaits_acceptance(run: Run) -> bool:
    """Whether the run has ended on a pull request, with a grade that only a person can accept."""
    is_published = run.state == "done" and run.published_commit and not run.fate
    return bool(is_published) and run.grade_needs_approval


def press(services: Services, run: Run, pressed: Press) -> None:
    """Does what the button says, or raises `Outdated` having done nothing."""
    accepts = pressed.button == "approve" and awaits_acceptance(run)
    if accepts:
        _require_head_of_open_pull(services, run)
    trigger, seen = f"{run.id}/{pressed.form}/{pressed.button}", pressed.seen or situation(run)
    with services.ledger.transaction() as tx:
        run = runs.load_locked(tx, run.id)
        if not triggers.record_once(tx, trigger):
            return
        if seen != situation(run) or pressed.button not in offered(run):
            raise Outdated("The run has changed since you saw it.")
        if accepts:
            _accept(services, tx, run, pressed.by, trigger)
        else:
            # As `/zero stop` does, and unlike `zerowright stop`, the button does not wait for the node.
            command = "kill" if pressed.button == "stop" else pressed.button
            apply_command(services, tx, run, command, pressed.by, pressed.note)


def _require_head_of_open_pull(services: Services, run: Run) -> None:
    pull = services.repo(run.order.github).pull(_pull_number(run))
    if pull.state != "open":
        raise Outdated(f"Pull request #{pull.number} is no longer open.")
    if pull.head.sha != run.head:
        raise Outdated(f"Pull request #{pull.number} has moved on to `{pull.head.sha[:12]}` since this run.")


def _accept(services: Services, tx: Transaction, run: Run, by: str, trigger: str) -> None:
    number = _pull_number(run)
    lane = run.order.github.lane(number)
    thread_runs = runs.for_thread(tx, lane)
    latest = next(each for each in thread_runs if each.published_commit == run.head)
    if latest.id != run.id:
        raise Outdated(f"A later run, `{latest.id}`, has judged this commit again.")
    reply = services.redact(accept_grade(services, tx, run, thread_runs, by, number))
    comment = writes.PostComment(repository=run.order.github, number=number, body=reply)
    post_in_lane(services.queue, tx, lane, f"{trigger}/reply", comment)
    watches.wake(services, tx, lane)


def _pull_number(run: Run) -> int:
    pull = run.delivery and run.delivery.pull
    assert pull, "a grade is accepted on a pull request"
    return pull.number
