"""One submitted review is one order, however many of its comments hold a command.

GitHub announces the review and each of its comments apart, in any order. Every announcement reads
the whole review and names it as the trigger, so the first one acts and the rest are duplicates.
"""

from collections.abc import Iterator

from zerowright.core.events import AboutPull, Review, ReviewComment, ReviewCommentEvent, ReviewEvent
from zerowright.core.intents import Intent
from zerowright.core.order import Thread
from zerowright.core.routing import Facts, Router
from zerowright_handlers import tasks
from zerowright_handlers.commands import parse, run_command
from zerowright_handlers.parsing import CommandSource, SlashCommand, Typo
from zerowright_handlers.pull_request import look


def register(router: Router) -> None:
    router.on(ReviewEvent, "submitted", when=lambda event: bool(parse(event.review.body)), handle=in_body)
    router.on(
        ReviewEvent,
        "submitted",
        "dismissed",
        when=lambda event: event.review.state.lower() != "commented",
        handle=look,
    )
    router.on(
        ReviewCommentEvent, "created", when=lambda event: bool(parse(event.comment.body)), handle=inline
    )


def in_body(event: ReviewEvent, facts: Facts) -> Iterator[Intent]:
    return _order(event, event.review, None, facts)


def inline(event: ReviewCommentEvent, facts: Facts) -> Iterator[Intent]:
    unknown = Review(id=event.comment.pull_request_review_id or event.comment.id)
    review = next(
        (each for each in facts.reviews(event.pull_request.number) if each.id == unknown.id), unknown
    )
    return _order(event, review, event.comment, facts)


def _order(
    event: AboutPull, review: Review, announced: ReviewComment | None, facts: Facts
) -> Iterator[Intent]:
    body, head = review.body, review.commit_id or event.pull_request.head.sha
    pull = event.pull_request
    everything = {each.id: each for each in [*facts.review_comments(pull.number), *filter(None, [announced])]}
    own = [
        each for each in everything.values() if each.pull_request_review_id == review.id or each == announced
    ]
    commanding = [each for each in own if parse(each.body)]
    thread = Thread(number=pull.number, url=pull.html_url, subject=f"issues/{pull.number}")
    if not parse(body):
        first = commanding[0]
        thread = thread.model_copy(update={"subject": f"pulls/comments/{first.id}", "reply_to": first.thread})
    # A command in the body is about the whole review; one on a line is about that line's thread.
    context = [
        passage
        for comment in (own if parse(body) else commanding)
        for passage in tasks.inline_context(comment, list(everything.values()), facts)
    ]
    source = CommandSource(event, f"review/{review.id}", thread, pull.updated_at, head=head, context=context)
    return run_command(source, _combined([parse(body), *(parse(each.body) for each in commanding)]), facts)


def _combined(said: list[SlashCommand | Typo | None]) -> SlashCommand | Typo | None:
    commands = [each for each in said if isinstance(each, SlashCommand)]
    if not commands:
        return next(filter(None, said), None)
    # A fix is reviewed as well, so it can stand for the others.
    verb = "fix" if any(each.verb == "fix" for each in commands) else commands[0].verb
    return SlashCommand(verb, "\n\n".join(each.text for each in commands if each.verb == verb and each.text))
