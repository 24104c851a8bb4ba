"""Finds the slash-command in a comment."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from difflib import get_close_matches

from markdown_it import MarkdownIt

from zerowright.core.events import Issue, RepositoryEvent
from zerowright.core.order import Repository, Thread
from zerowright.core.task import Passage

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
    nearest: str | None


def parse(body: str | None, verbs: Collection[str]) -> SlashCommand | Typo | None:
    """The first command alone counts. Its text is all that follows it."""
    body = (body or "").removeprefix("\ufeff")
    start = next(_spoken(body), None) if _CANDIDATE.search(body) else None
    if start is None:
        return None
    word = _VERB.match(body, start)
    assert word
    verb = word[1].lower().rstrip(".,:;!?") or "help"
    if verb not in verbs:
        return Typo(next(iter(get_close_matches(verb[:40], verbs, n=1)), None))
    return SlashCommand(verb, body[word.end() :].strip())


def _spoken(body: str) -> Iterator[int]:
    """Where each `/zero` ends that starts a line, and is neither quoted, code nor hidden."""
    # The parser does not say where inline text stands, so each candidate carries its own offset.
    numbered = _CANDIDATE.sub(
        lambda found: f"{found[0]}{_MARK}{found.end()}{_MARK}", body.replace(_MARK, "?")
    )
    depth = 0
    for block in MarkdownIt().parse(numbered):
        for token in block.children or [block]:
            if token.tag == "blockquote":
                depth += token.nesting
            elif token.type.startswith("html_"):
                depth = max(
                    0, depth + sum(-1 if closes else 1 for closes in _QUOTING_TAG.findall(token.content))
                )
            elif token.type == "text" and not depth:
                yield from map(int, re.findall(rf"/zero{_MARK}(\d+){_MARK}", token.content, re.IGNORECASE))


@dataclass(frozen=True)
class CommandSource:
    event: RepositoryEvent
    name: str
    """Tells it from all else that was said on the thread, as in `comment/345`."""
    thread: Thread
    at: datetime
    issue: Issue | None = None
    """As it stood then. None on a pull request."""
    head: str | None = None
    """The pull request's head as the speaker saw it, where GitHub tells us."""
    context: list[Passage] = field(default_factory=list)

    @property
    def origin(self) -> tuple[str, Repository, Thread, str]:
        """What every intent about a thread begins with."""
        return f"{self.event.lane}/{self.name}", self.event.where, self.thread, self.event.sender.login
