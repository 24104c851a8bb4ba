"""Closing a pull request stops its runs. Opening or changing one starts what the policy asks for."""

from collections.abc import Iterator

from zerowright.core.config.policy import ReviewOptions
from zerowright.core.errors import ConfigError
from zerowright.core.events import AboutPull, PullRequest, PullRequestEvent
from zerowright.core.intents import (
    PULL_CLOSED,
    PULL_MERGED,
    Intent,
    PullClosed,
    PullReopened,
    Start,
    Stop,
    WakeWatch,
)
from zerowright.core.order import Order, Thread
from zerowright.core.routing import Facts, Router
from zerowright_handlers import tasks
from zerowright_handlers.permissions import may_give_orders


def register(router: Router) -> None:
    router.on(PullRequestEvent, "closed", handle=on_closed)
    # These are stored for forks too, since they show which commit a later command was written for.
    router.on(PullRequestEvent, "opened", "reopened", "synchronize", handle=on_changed)
    router.on(PullRequestEvent, "ready_for_review", "unlabeled", handle=on_changed)
    router.on(PullRequestEvent, "reopened", handle=on_reopened)
    router.on(
        PullRequestEvent, "synchronize", "ready_for_review", "converted_to_draft", "edited", handle=wake_watch
    )
    router.on(
        PullRequestEvent,
        "dequeued",
        "auto_merge_disabled",
        when=lambda event: event.reason != "MERGE",
        handle=on_auto_merge_off,
    )


def on_auto_merge_off(event: PullRequestEvent, facts: Facts) -> Iterator[Intent]:
    if event.sender.login != facts.login:
        reason = "it left the merge queue, or auto-merge was turned off"
        yield WakeWatch(event.where, number=event.pull_request.number, cancel=reason)


def wake_watch(event: AboutPull, _facts: Facts) -> Iterator[Intent]:
    yield WakeWatch(event.where, number=event.pull_request.number)


def on_closed(event: PullRequestEvent, facts: Facts) -> Iterator[Intent]:
    if (pull := facts.pull(event.pull_request.number)).state != "open":
        yield PullClosed(event.where, pull.number, pull.head.sha, bool(pull.merged))
        thread = Thread(number=pull.number, url=pull.html_url)
        trigger = f"{event.lane}/closed/{pull.updated_at}"
        yield Stop(
            trigger, event.where, thread, event.sender.login, PULL_MERGED if pull.merged else PULL_CLOSED
        )


def on_reopened(event: PullRequestEvent, facts: Facts) -> Iterator[Intent]:
    if (pull := facts.pull(event.pull_request.number)).state == "open":
        yield PullReopened(event.where, pull.number, pull.head.sha, event.sender.login)


def on_changed(event: PullRequestEvent, facts: Facts) -> Iterator[Intent]:
    if event.pull_request.is_fork or event.sender.login == facts.login:
        return
    try:
        policy = facts.policy()
    except ConfigError:
        return  # Nobody is waiting for a reply. The next order reports what is wrong with the policy.
    graph, review = policy.on_pull_request, policy.review
    # These two actions start a run only if the policy may have skipped the pull request until now.
    may_start = {"ready_for_review": review.skip_drafts, "unlabeled": bool(review.skip_labels)}
    if not graph or not may_start.get(event.action or "", True) or not may_give_orders(event.sender, facts):
        return
    if (pull := facts.pull(event.pull_request.number)).state == "open" and not _is_skipped(pull, review):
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


def _is_skipped(pull: PullRequest, review: ReviewOptions) -> bool:
    author = pull.user.login.lower() if pull.user else ""
    # GitHub shows a bot's name without `[bot]`, and people write `@` before a login.
    skipped = {name.removeprefix("@").removesuffix("[bot]") for name in review.skip_authors}
    return (
        (review.skip_drafts and pull.draft)
        or author.removesuffix("[bot]") in skipped
        or any(map(pull.has_label, review.skip_labels))
    )
