"""A maintainer's `zero` label is an order. Removing it, or closing the issue, stops the work."""

from collections.abc import Iterator
from datetime import timedelta

from zerowright.core.events import IssuesEvent
from zerowright.core.intents import ForgetTriggers, Intent, Start, Stop
from zerowright.core.order import Order, Thread
from zerowright.core.routing import Facts, Router
from zerowright_handlers.gate import may_order
from zerowright_handlers.tasks import issue_task, labelled_graph

LABEL = "zero"
SAME_MOMENT = timedelta(seconds=5)


def register(router: Router) -> None:
    router.on(IssuesEvent, "opened", when=lambda event: event.issue.has_label(LABEL), handle=start)
    router.on(IssuesEvent, "labeled", when=names_our_label, handle=start)
    router.on(IssuesEvent, "unlabeled", when=names_our_label, handle=unlabeled)
    router.on(IssuesEvent, "closed", handle=closed)


def names_our_label(event: IssuesEvent) -> bool:
    return event.label is not None and event.label.name.casefold() == LABEL


def start(event: IssuesEvent, facts: Facts) -> Iterator[Intent]:
    # Issue templates apply labels for strangers, so the label alone is no order.
    if not may_order(event.sender, facts):
        return
    issue, now = event.issue, facts.issue(event.issue.number)
    if now.state == "open" and now.has_label(LABEL):
        yield ForgetTriggers(f"{event.lane}/unlabeled/")
        task = issue_task(issue, facts, approved_at=issue.updated_at)
        thread = Thread(number=issue.number, url=issue.html_url, subject=f"issues/{issue.number}")
        yield Start(
            trigger(event),
            Order(
                task=task,
                by=event.sender.login,
                credit=event.sender.identity,
                repository=event.where,
                thread=thread,
                graph=labelled_graph(issue),
            ),
        )


def unlabeled(event: IssuesEvent, facts: Facts) -> Iterator[Intent]:
    # If it is back already, this news is late, and the run under way may be the new label's.
    if not facts.issue(event.issue.number).has_label(LABEL):
        yield stop(event, "the label was removed")
    yield ForgetTriggers(f"{event.lane}/label/")


def closed(event: IssuesEvent, facts: Facts) -> Iterator[Intent]:
    if facts.issue(event.issue.number).state != "open":
        yield stop(event, "the issue was closed")


def stop(event: IssuesEvent, because: str) -> Stop:
    issue = event.issue
    thread = Thread(number=issue.number, url=issue.html_url)
    return Stop(
        f"{event.lane}/{event.action}/{issue.updated_at}", event.where, thread, event.sender.login, because
    )


def trigger(event: IssuesEvent) -> str:
    """An issue created with the label sends `opened` and `labeled`, a moment apart, for one order."""
    issue = event.issue
    moment = issue.created_at if issue.updated_at - issue.created_at < SAME_MOMENT else issue.updated_at
    return f"{event.lane}/label/{moment.timestamp():.0f}"
