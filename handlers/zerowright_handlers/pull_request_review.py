"""Runs the command in a submitted review. A review is one order, however many commands it holds.

GitHub sends separate webhooks for the review and for each of its comments, in any order. Each of them reads
the whole review and uses it as the trigger, so the first one acts and the rest are duplicates.
"""

from collections.abc import Iterator
from functools import partial

from zerowright.core.events import AboutPull, Review, ReviewComment, ReviewCommentEvent, ReviewEvent
from zerowright.core.intents import Intent
from zerowright.core.order import Thread
from zerowright.core.routing import Facts, Router
from zerowright_handlers.commands import parse_from, run_command
from zerowright_handlers.parsing import CommandSource, SlashCommand, Typo, may_hold_command
from zerowright_handlers.permissions import may_give_orders
from zerowright_handlers.pull_request import wake_watch


def register(router: Router) -> None:
    router.on(
        ReviewEvent, "submitted", when=lambda event: may_hold_command(event.review.body), handle=on_review
    )
    router.on(
        ReviewEvent,
        "submitted",
        "dismissed",
        when=lambda event: event.review.state.lower() != "commented",
        handle=wake_watch,
    )
    router.on(
        ReviewCommentEvent,
        "created",
        when=lambda event: may_hold_command(event.comment.body),
        handle=on_review_comment,
    )


def on_review(event: ReviewEvent, facts: Facts) -> Iterator[Intent]:
    if parse_from(event.sender, event.review.body, facts):
        yield from _run_review_command(event, event.review, None, facts)


def on_review_comment(event: ReviewCommentEvent, facts: Facts) -> Iterator[Intent]:
    if not parse_from(event.sender, event.comment.body, facts):
        return
    placeholder = Review(id=event.comment.pull_request_review_id or event.comment.id)
    reviews = facts.reviews(event.pull_request.number)
    review = next((each for each in reviews if each.id == placeholder.id), placeholder)
    yield from _run_review_command(event, review, event.comment, facts)


def _run_review_command(
    event: AboutPull, review: Review, new_comment: ReviewComment | None, facts: Facts
) -> Iterator[Intent]:
    body, head = review.body, review.commit_id or event.pull_request.head.sha
    pull, parse = event.pull_request, partial(parse_from, event.sender, facts=facts)
    # An outsider is refused whatever the rest of the review holds.
    others = facts.review_comments(pull.number) if may_give_orders(event.sender, facts) else []
    by_id = {each.id: each for each in [*others, *filter(None, [new_comment])]}
    on_pull = list(by_id.values())
    in_review = [each for each in on_pull if each.pull_request_review_id == review.id or each == new_comment]
    with_command = [each for each in in_review if parse(each.body)]
    thread = Thread(number=pull.number, url=pull.html_url, subject=f"issues/{pull.number}")
    if not parse(body):
        first = with_command[0]
        thread = thread.model_copy(update={"subject": f"pulls/comments/{first.id}", "reply_to": first.thread})
    source = CommandSource(
        event, f"review/{review.id}", thread, pull.updated_at, head=head, on_lines=with_command
    )
    return run_command(source, _combined([parse(body), *(parse(each.body) for each in with_command)]), facts)


def _combined(parsed: list[SlashCommand | Typo | None]) -> SlashCommand | Typo | None:
    commands = [each for each in parsed if isinstance(each, SlashCommand)]
    if not commands:
        return next(filter(None, parsed), None)
    # `fix` takes precedence, since its result is reviewed too.
    verb = "fix" if any(each.verb == "fix" for each in commands) else commands[0].verb
    return SlashCommand(verb, "\n\n".join(each.text for each in commands if each.verb == verb and each.text))
