"""Finds the slash-command in a comment."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from difflib import get_close_matches

from markdown_it import MarkdownIt

from zerowright.core.events import Issue, RepositoryEvent, ReviewComment
from zerowright.core.order import Repository, Thread

_MARK = "\ue000"
_CANDIDATE = re.compile(r"^[ \t]*/zero(?![^\s])", re.IGNORECASE | re.MULTILINE)
_QUOTING_TAG = re.compile(r"<(/?)(?:blockquote|pre|code)\b", re.IGNORECASE)
_VERB = re.compile(r"[^\S\n]*(\S*)")


@dataclass(frozen=True)
class SlashCommand:
    verb: str
    text: str


@dataclass(frozen=True)
class Typo:
    """`/zero` followed by a word that is not a command."""

    suggestion: str | None


def may_hold_command(body: str | None) -> bool:
    """Whether a line starts with `/zero`. Unlike `parse`, this is quick enough for a route's `when`."""
    return bool(_CANDIDATE.search((body or "").removeprefix("\ufeff")))


def parse(body: str | None, verbs: Collection[str]) -> SlashCommand | Typo | None:
    """Finds the first command in a comment. Everything after its verb is its text."""
    body = (body or "").removeprefix("\ufeff")
    start = next(_command_offsets(body), None) if _CANDIDATE.search(body) else None
    if start is None:
        return None
    word = _VERB.match(body, start)
    assert word
    verb = word[1].lower().rstrip(".,:;!?") or "help"
    if verb not in verbs:
        return Typo(next(iter(get_close_matches(verb[:40], verbs, n=1)), None))
    return SlashCommand(verb, body[word.end() :].strip())


def _command_offsets(body: str) -> Iterator[int]:
    """The end offset of each `/zero` that starts a line, outside quotes, code and HTML comments."""
    # The Markdown parser gives no offsets for inline text, so each candidate is marked with its own.
    body = body.replace(_MARK, "?")
    marked = _CANDIDATE.sub(lambda found: f"{found[0]}{_MARK}{found.end()}{_MARK}", body)
    depth = 0
    for block in MarkdownIt().parse(marked):
        for token in block.children or [block]:
            if token.tag == "blockquote":
                depth += token.nesting
            elif token.type.startswith("html_"):
                opened = sum(-1 if closes else 1 for closes in _QUOTING_TAG.findall(token.content))
                depth = max(0, depth + opened)
            elif token.type == "text" and not depth:
                yield from map(int, re.findall(rf"/zero{_MARK}(\d+){_MARK}", token.content, re.IGNORECASE))


@dataclass(frozen=True)
class CommandSource:
    """Where and when a command was given: in a comment, in a review, or with a button."""

    event: RepositoryEvent
    key: str
    """Identifies the command within its thread, as in `comment/345`."""
    thread: Thread
    written_at: datetime
    issue: Issue | None = None
    """The issue as it was when the command was written. None on a pull request."""
    head: str | None = None
    """The pull request's head commit as the sender saw it, if GitHub says."""
    on_lines: list[ReviewComment] = field(default_factory=list)
    """The comments on lines of the diff that hold the command."""

    @property
    def origin(self) -> tuple[str, Repository, Thread, str]:
        """The trigger, repository, thread and sender: the first arguments of every `OnThread` intent."""
        return f"{self.event.lane}/{self.key}", self.event.where, self.thread, self.event.sender.login
