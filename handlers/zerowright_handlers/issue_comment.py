"""Runs the command in a new comment on an issue or a pull request. Edited comments are ignored."""

from collections.abc import Iterator

from zerowright.core.events import IssueCommentEvent
from zerowright.core.intents import Intent
from zerowright.core.order import Thread
from zerowright.core.routing import Facts, Router
from zerowright_handlers.commands import parse_from, run_command
from zerowright_handlers.parsing import CommandSource, may_hold_command


def register(router: Router) -> None:
    router.on(
        IssueCommentEvent,
        "created",
        when=lambda event: may_hold_command(event.comment.body),
        handle=on_comment,
    )


def on_comment(event: IssueCommentEvent, facts: Facts) -> Iterator[Intent]:
    issue, comment = event.issue, event.comment
    thread = Thread(number=issue.number, url=issue.html_url, subject=f"issues/comments/{comment.id}")
    on_issue = issue if issue.pull_request is None else None
    source = CommandSource(event, f"comment/{comment.id}", thread, comment.created_at, on_issue)
    return run_command(source, parse_from(event.sender, comment.body, facts), facts)
