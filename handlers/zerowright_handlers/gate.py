"""The one gate: who may give orders, and for which commit."""

from zerowright.core.errors import ConfigError
from zerowright.core.events import PullRequest, PullRequestEvent, User
from zerowright.core.routing import Facts
from zerowright_handlers.parsing import CommandSource


def may_order(user: User, facts: Facts) -> bool:
    """GitHub is asked each time. A payload's `author_association` is a relationship, not a permission."""
    if not user.is_bot:
        return facts.can_write(user.login)
    if user.login == facts.login:
        return False
    try:
        return user.login.lower() in facts.policy().bots
    except ConfigError:
        return False


def head_moved(source: CommandSource, pull: PullRequest, facts: Facts) -> str | None:
    """The refusal, when the head is no longer the commit that the speaker can have read."""
    seen = source.head
    if seen is None:
        # A commit's own dates are whatever its author says, but the time of a push is GitHub's.
        pushed_at = pull.head.repo.pushed_at if pull.head.repo else None
        if pull.head.repo is None or (pushed_at and pushed_at < source.at):
            return None
        seen = _head_at(source, facts)
    if seen == pull.head.sha:
        return None
    was = f"`{seen[:12]}`" if seen else "a commit that Zerowright never saw"
    return (
        f"The head moved from {was} to `{pull.head.sha[:12]}` after this was written, so nothing was done. "
        "Read the new commit, then give the order again."
    )


def _head_at(source: CommandSource, facts: Facts) -> str | None:
    head = None
    for event in sorted(facts.earlier(PullRequestEvent), key=lambda event: event.pull_request.updated_at):
        if event.pull_request.updated_at > source.at:
            return head or event.before
        head = event.pull_request.head.sha
    return head
