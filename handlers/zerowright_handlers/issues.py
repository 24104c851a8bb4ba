"""A maintainer's `zero` label is an order to resolve the issue."""

from collections.abc import Iterator
from datetime import timedelta

from zerowright.core.events import IssuesEvent
from zerowright.core.intents import Intent, Start
from zerowright.core.order import Order, Thread
from zerowright.core.routing import Facts, Router
from zerowright_handlers.tasks import issue_task

LABEL = "zero"
SAME_MOMENT = timedelta(seconds=5)


def register(router: Router) -> None:
    router.on(IssuesEvent, "opened", when=lambda event: event.issue.has_label(LABEL), handle=start)
    router.on(IssuesEvent, "labeled", when=names_our_label, handle=start)


def names_our_label(event: IssuesEvent) -> bool:
    return event.label is not None and event.label.name.casefold() == LABEL


def start(event: IssuesEvent, facts: Facts) -> Iterator[Intent]:
    # Issue templates apply labels for strangers, so the label alone is no order.
    if event.sender.is_bot or not facts.can_write(event.sender.login):
        return
    issue, now = event.issue, facts.issue(event.issue.number)
    if now.state == "open" and now.has_label(LABEL):
        task = issue_task(issue, facts, approved_at=issue.updated_at)
        thread = Thread(number=issue.number, url=issue.html_url)
        yield Start(
            trigger(event), Order(task=task, by=event.sender.login, repository=event.where, thread=thread)
        )


def trigger(event: IssuesEvent) -> str:
    """An issue created with the label sends `opened` and `labeled`, a moment apart, for one order."""
    issue = event.issue
    moment = issue.created_at if issue.updated_at - issue.created_at < SAME_MOMENT else issue.updated_at
    return f"{event.lane}/label/{moment.timestamp():.0f}"
