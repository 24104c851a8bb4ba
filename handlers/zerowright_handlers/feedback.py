"""On Zerowright's own pull request, a maintainer's feedback is an order, with no command.

A review that requests changes starts a fix. Other comments start one only if they arrive during a run that
edits the pull request. The engine gathers all that arrive meanwhile into one next run.
"""

from collections.abc import Iterator

from zerowright.core.errors import ConfigError
from zerowright.core.events import Issue, IssueCommentEvent, PullRequest, RepositoryEvent, ReviewEvent
from zerowright.core.intents import FollowUp, Intent, Start
from zerowright.core.order import Thread
from zerowright.core.routing import Facts, Router
from zerowright.core.task import visible_text
from zerowright_handlers.commands import COMMANDS, parse, parse_from
from zerowright_handlers.parsing import CommandSource


def register(router: Router) -> None:
    router.on(
        ReviewEvent,
        "submitted",
        when=lambda event: _may_be_feedback(event, event.pull_request),
        handle=on_review,
    )
    router.on(
        IssueCommentEvent,
        "created",
        when=lambda event: event.issue.pull_request is not None and _may_be_feedback(event, event.issue),
        handle=on_comment,
    )


def on_review(event: ReviewEvent, facts: Facts) -> Iterator[Intent]:
    if parse_from(event.sender, event.review.body, facts):
        return
    pull, review = facts.pull(event.pull_request.number), event.review
    if not _is_order(event, pull, facts):
        return
    on_lines = [
        each for each in facts.review_comments(pull.number) if each.pull_request_review_id == review.id
    ]
    if any(parse(each.body) for each in on_lines):
        return  # The command says what to do.
    # It may have been dismissed since.
    state = next((each for each in facts.reviews(pull.number) if each.id == review.id), review).state.lower()
    thread = Thread(number=pull.number, url=pull.html_url, subject=f"issues/{pull.number}")
    source = CommandSource(event, f"review/{review.id}", thread, pull.updated_at)
    if state == "changes_requested":
        yield COMMANDS["fix"].to_intent(source, "", facts)
    elif state == "commented":
        yield from _follow_up(source, review.body, facts)


def on_comment(event: IssueCommentEvent, facts: Facts) -> Iterator[Intent]:
    if parse_from(event.sender, event.comment.body, facts):
        return
    pull, comment = facts.pull(event.issue.number), event.comment
    if _is_order(event, pull, facts) and visible_text(comment.body):
        thread = Thread(number=pull.number, url=pull.html_url, subject=f"issues/comments/{comment.id}")
        source = CommandSource(event, f"comment/{comment.id}", thread, comment.created_at)
        yield from _follow_up(source, comment.body, facts)


def _may_be_feedback(event: RepositoryEvent, pull: Issue) -> bool:
    """No bot gives feedback, not even one that the policy lists: two bots could answer each other forever."""
    return pull.user is not None and pull.user.is_bot and not event.sender.is_bot


def _is_order(event: RepositoryEvent, pull: PullRequest, facts: Facts) -> bool:
    if pull.state != "open" or not pull.target(facts.login).ours or not facts.can_write(event.sender.login):
        return False
    try:
        return facts.policy().on_review == "fix"
    except ConfigError:
        return True  # The run says what is wrong with the policy.


def _follow_up(source: CommandSource, body: str | None, facts: Facts) -> Iterator[Intent]:
    text, by = visible_text(body), source.event.sender.login
    asked = text and f"{by} wrote this during an earlier run. If it asks for a change, make that:\n\n{text}"
    if isinstance(start := COMMANDS["fix"].to_intent(source, asked, facts), Start):
        yield FollowUp(start.trigger, start.order)
