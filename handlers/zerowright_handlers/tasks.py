"""Builds a task from what a maintainer saw when they gave the order."""

import re
from datetime import datetime

from zerowright.core.events import Comment, Issue, PullRequest, ReviewComment
from zerowright.core.redaction.invisible import without_invisible
from zerowright.core.routing import Facts
from zerowright.core.task import Passage, Task, visible_text

MAX_COMMENT_CHARACTERS = 200_000
MAX_LINKED_ISSUES = 5
ADDRESS_REVIEWS = "Address the open findings and review threads."

_LINKED_ISSUE = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d{1,9})\b", re.IGNORECASE)


def issue_task(issue: Issue, facts: Facts, approved_at: datetime) -> Task:
    """The issue with its maintainers' comments, and those that its author wrote up to `approved_at`."""
    passages: list[Passage] = []
    characters_left = MAX_COMMENT_CHARACTERS
    # If the comments are too long, the newest are kept.
    for comment in reversed(facts.comments(issue.number)):
        if passage := _comment_passage(comment, issue, facts, approved_at):
            characters_left -= len(passage.text)
            if characters_left < 0:
                break
            passages.append(passage)
    return Task(title=without_invisible(issue.title), body=visible_text(issue.body), context=passages[::-1])


def labelled_graph(issue: Issue) -> str | None:
    """The NAME of a `zero:NAME` label, if there is one."""
    names = (label.name.casefold() for label in issue.labels)
    return next((name.removeprefix("zero:").strip() for name in names if name.startswith("zero:")), None)


def pull_task(pull: PullRequest, facts: Facts) -> Task:
    """The pull request's title and body, with the issues that it says it closes."""
    body = visible_text(pull.body)
    numbers = list(dict.fromkeys(_LINKED_ISSUE.findall(body)))[:MAX_LINKED_ISSUES]
    linked = [
        Passage(
            source=f"issue {issue.number}, which it is to resolve",
            text=f"{without_invisible(issue.title)}\n\n{visible_text(issue.body)}".strip(),
            trusted=issue.user is not None and facts.can_write(issue.user.login),
        )
        for issue in filter(None, (facts.find_issue(int(number)) for number in numbers))
    ]
    # The body of our own pull request holds the worker's summary, which no reviewer may see.
    return Task(
        title=without_invisible(pull.title),
        body="" if pull.target(facts.login).ours else body,
        context=linked,
    )


def with_open_threads(task: Task, pull: PullRequest, facts: Facts) -> Task:
    """Adds what maintainers wrote in unresolved threads. Our findings reach the worker from the ledger."""
    passages = [
        Passage(
            source=f"{comment.login}, on {thread.path}:{thread.line or '?'}",
            text=visible_text(comment.body),
            trusted=True,
        )
        for thread in facts.threads(pull.number)
        if not thread.resolved
        for comment in thread.comments
        if comment.login and not comment.login.endswith("[bot]") and facts.can_write(comment.login)
    ]
    return task.model_copy(update={"context": [*task.context, *passages]})


def inline_context(comment: ReviewComment, all_comments: list[ReviewComment], facts: Facts) -> list[Passage]:
    """The diff hunk that a review comment is on, and its thread up to that comment."""
    lines = "-".join(str(line) for line in (comment.start_line, comment.line) if line)
    place = f"{comment.path}:{lines}" if lines else comment.path
    thread = [each for each in all_comments if each.thread == comment.thread and each.id <= comment.id]
    return [
        Passage(source=f"the diff at {place}", text=comment.diff_hunk[-4_000:], trusted=False),
        *(
            Passage(
                source=f"{each.user.login if each.user else 'a deleted account'}, on {place}",
                text=visible_text(each.body),
                trusted=each.user is not None and not each.user.is_bot and facts.can_write(each.user.login),
            )
            for each in thread
            if each == comment or each.updated_at <= comment.updated_at
        ),
    ]


def _comment_passage(comment: Comment, issue: Issue, facts: Facts, approved_at: datetime) -> Passage | None:
    author, text = comment.user, visible_text(comment.body)
    if author is None or author.is_bot or not text:
        return None
    if facts.can_write(author.login):
        return Passage(source=f"{author.login}, a maintainer", text=text, trusted=True)
    # The reporter may not add to the order, or rewrite it, once it is given.
    if issue.user and author.login == issue.user.login and comment.updated_at <= approved_at:
        return Passage(source=f"{author.login}, who opened the issue", text=text, trusted=False)
    return None
