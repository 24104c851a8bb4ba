"""Closing a pull request stops its runs. Opening or changing one starts what the policy asks for."""

from collections.abc import Iterator

from zerowright.core.errors import ConfigError
from zerowright.core.events import AboutPull, PullRequestEvent
from zerowright.core.intents import Intent, PullClosed, Start, Stop, WakeWatch
from zerowright.core.order import Order, Thread
from zerowright.core.routing import Facts, Router
from zerowright_handlers import tasks
from zerowright_handlers.gate import may_order


def register(router: Router) -> None:
    router.on(PullRequestEvent, "closed", handle=closed)
    # A fork's are stored too: they are the record of which commit a later command was written for.
    router.on(PullRequestEvent, "opened", "reopened", "synchronize", handle=changed)
    router.on(
        PullRequestEvent, "synchronize", "ready_for_review", "converted_to_draft", "edited", handle=look
    )
    router.on(
        PullRequestEvent,
        "dequeued",
        "auto_merge_disabled",
        when=lambda event: event.reason != "MERGE",
        handle=turned_off,
    )


def turned_off(event: PullRequestEvent, facts: Facts) -> Iterator[Intent]:
    if event.sender.login != facts.login:
        yield WakeWatch(
            event.where,
            number=event.pull_request.number,
            cancel="it left the merge queue, or auto-merge was turned off",
        )


def look(event: AboutPull, _facts: Facts) -> Iterator[Intent]:
    yield WakeWatch(event.where, number=event.pull_request.number)


def closed(event: PullRequestEvent, facts: Facts) -> Iterator[Intent]:
    if (pull := facts.pull(event.pull_request.number)).state != "open":
        yield PullClosed(event.where, pull.number, pull.head.sha, bool(pull.merged))
        thread, trigger = (
            Thread(number=pull.number, url=pull.html_url),
            f"{event.lane}/closed/{pull.updated_at}",
        )
        yield Stop(trigger, event.where, thread, event.sender.login, because="the pull request was closed")


def changed(event: PullRequestEvent, facts: Facts) -> Iterator[Intent]:
    if event.pull_request.is_fork or event.sender.login == facts.login:
        return
    try:
        graph = facts.policy().on_pull_request
    except ConfigError:
        return  # Nobody asked. The next order explains what is wrong with the file.
    if (
        graph
        and may_order(event.sender, facts)
        and (pull := facts.pull(event.pull_request.number)).state == "open"
    ):
        order = Order(
            task=tasks.pull_task(pull, facts),
            by=event.sender.login,
            repository=event.where,
            thread=Thread(number=pull.number, url=pull.html_url),
            pull=pull.target(facts.login),
            graph=graph,
            automatic=True,
        )
        yield Start(f"{event.lane}/head/{pull.head.sha}", order)
