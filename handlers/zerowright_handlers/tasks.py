"""Builds a task from what a maintainer saw when they gave the order."""

from datetime import datetime

from zerowright.core.events import Comment, Issue
from zerowright.core.routing import Facts
from zerowright.core.task import Passage, Task, visible, without_invisible

MAX_COMMENT_CHARACTERS = 200_000


def issue_task(issue: Issue, facts: Facts, approved_at: datetime) -> Task:
    passages: list[Passage] = []
    room = MAX_COMMENT_CHARACTERS
    # When a thread is too long, its latest words are the ones that count.
    for comment in reversed(facts.comments(issue.number)):
        if passage := _passage(comment, issue, facts, approved_at):
            room -= len(passage.text)
            if room < 0:
                break
            passages.append(passage)
    return Task(title=without_invisible(issue.title), body=visible(issue.body), context=passages[::-1])


def _passage(comment: Comment, issue: Issue, facts: Facts, approved_at: datetime) -> Passage | None:
    author, text = comment.user, visible(comment.body)
    if author is None or author.is_bot or not text:
        return None
    if facts.can_write(author.login):
        return Passage(source=f"{author.login}, a maintainer", text=text, trusted=True)
    # The reporter may not add to the order, or rewrite it, once it is given.
    if issue.user and author.login == issue.user.login and comment.updated_at <= approved_at:
        return Passage(source=f"{author.login}, who opened the issue", text=text, trusted=False)
    return None
