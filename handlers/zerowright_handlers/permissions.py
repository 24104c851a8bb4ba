"""Decides who may give orders, and whether a command still applies to the pull request's head."""

from zerowright.core.errors import ConfigError
from zerowright.core.events import PullRequest, PullRequestEvent, User
from zerowright.core.routing import Facts
from zerowright_handlers.parsing import CommandSource


def may_give_orders(user: User, facts: Facts) -> bool:
    """True for a person with write permission, and for a bot that the policy lists.

    GitHub is asked each time, since a payload's `author_association` is a relationship, not a permission.
    """
    if not user.is_bot:
        return facts.can_write(user.login)
    if user.login == facts.login:
        return False
    try:
        return user.login.lower() in facts.policy().bots
    except ConfigError:
        return False


def refusal_if_head_moved(source: CommandSource, pull: PullRequest, facts: Facts) -> str | None:
    """The reply to give if the head has changed since the command was written. Otherwise None."""
    seen = source.head
    if seen is None:
        # A commit's dates can be forged by its author, but the time of a push comes from GitHub.
        pushed_at = pull.head.repo.pushed_at if pull.head.repo else None
        if pull.head.repo is None or (pushed_at and pushed_at < source.written_at):
            return None
        seen = _head_when_written(source, facts)
    if seen == pull.head.sha:
        return None
    was = f"`{seen[:12]}`" if seen else "a commit that Zerowright never saw"
    return (
        f"The head moved from {was} to `{pull.head.sha[:12]}` after this was written, so nothing was done. "
        "Read the new commit, then give the command again."
    )


def _head_when_written(source: CommandSource, facts: Facts) -> str | None:
    head = None
    for event in sorted(facts.earlier(PullRequestEvent), key=lambda event: event.pull_request.updated_at):
        if event.pull_request.updated_at > source.written_at:
            return head or event.before
        head = event.pull_request.head.sha
    return head
