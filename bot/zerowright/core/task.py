"""A run's task, and the removal of text that is hidden from a maintainer who reads it on GitHub."""

import re
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import TypeVar

from zerowright.core import commonmark
from zerowright.core.records import Record
from zerowright.core.redaction.invisible import without_hidden
from zerowright.core.text import count

MAX_CONTEXT_CHARACTERS = 200_000

T = TypeVar("T")

_MARK = "\ue000"
_VISIBLE_TOKENS = {"text", "code_inline", "fence", "code_block"}
_LINK_AS_COMMENT = re.compile(r"^ {0,3}\[[^\]\n]{1,100}\]: *(?:#|<>)[ \t].*$", re.MULTILINE)


class Passage(Record):
    """Context for a task, such as a comment or a CI log."""

    source: str
    """Who wrote it, or where it came from."""
    text: str
    trusted: bool
    is_reply: bool = False
    """It is a worker agent's reply in a thread, which no reviewer may see."""


class Request(Record):
    """An open review thread, or the body of a review that requests changes. The worker answers each."""

    id: str
    """Names the last comment that asks for something, so a thread that someone adds to is a new request."""
    passages: list[Passage]
    url: str = ""
    place: str = ""
    """A thread's `path:line`."""
    thread: int | None = None
    """The id of the thread's first comment, which takes the answer. None for a review's body."""
    finding: str | None = None
    """The key of the finding, if Zerowright started the thread with one."""
    by: list[str] = []
    """The logins of the people to ask for another review once it is answered."""

    @property
    def is_from_person(self) -> bool:
        """False for a thread that holds one of Zerowright's findings, and nothing from a maintainer."""
        return self.finding is None or any(passage.trusted for passage in self.passages)


class Task(Record):
    """What agents are told of the work: an issue, a pull request or a text, with its comments."""

    title: str
    body: str = ""
    context: list[Passage] = []
    instruction: str = ""
    """The text after a slash-command, as it was typed."""
    number: int | None = None
    url: str = ""
    labels: list[str] = []
    requests: list[Request] = []
    left_out: list[str] = []
    """Sentences that say which comments agents were not given, and why."""


def gathered(earlier: Sequence[Request], later: Sequence[Request]) -> list[Request]:
    """Combines the requests of two orders. The later order's count, except in a thread with a command.

    A command in a thread brings in outsiders' comments, and the thread itself even if it is resolved. Only
    that command's order has those, so they are kept.
    """
    commanded = {
        request.thread: request
        for request in earlier
        if request.thread and any(each.trusted and "/zero" in each.text.lower() for each in request.passages)
    }
    merged = [_with_passages_of(commanded.pop(request.thread or 0, None), request) for request in later]
    return [*commanded.values(), *merged]


def _with_passages_of(earlier: Request | None, later: Request) -> Request:
    if earlier is None:
        return later
    texts = {each.text for each in later.passages}
    kept = [each for each in earlier.passages if not each.trusted or each.text in texts]
    passages = {(each.text, each.trusted): each for each in [*kept, *later.passages]}
    return later.model_copy(update={"passages": list(passages.values())})


def newest_that_fit(items: Sequence[T], size: Callable[[T], int]) -> list[T]:
    """The last of `items` that are together within `MAX_CONTEXT_CHARACTERS`, and at least one."""
    fitting = sum(total <= MAX_CONTEXT_CHARACTERS for total in accumulate(map(size, reversed(items))))
    return list(items[-max(fitting, 1) :])


def too_long_note(left_out: int) -> str:
    """The sentence for `Task.left_out` when only the newest comments fit."""
    return f"The conversation is long, so agents were not given {count(left_out, 'older comment')}."


def visible_text(markdown: str | None) -> str:
    """What GitHub shows of a text: no HTML comments outside code, and no characters that hide text."""
    text = (markdown or "").replace("\r\n", "\n").replace(_MARK, "\ufffd")
    return without_hidden(_LINK_AS_COMMENT.sub("", _without_comments(text))).strip()


def _without_comments(text: str) -> str:
    first, *rest = text.split("<!--")
    if not rest:
        return text
    # The parser does not say where inline code is, so number each opener and see which ones show.
    numbered = first + "".join(f"<!--{_MARK}{index}{_MARK}{piece}" for index, piece in enumerate(rest))
    shown = {
        int(index)
        for block in commonmark.parser().parse(numbered)
        for token in block.children or [block]
        if token.type in _VISIBLE_TOKENS
        for index in re.findall(rf"<!--{_MARK}(\d+){_MARK}", token.content)
    }
    kept, hiding = [first], False
    for index, piece in enumerate(rest):
        if index in shown and not hiding:
            kept.append("<!--" + piece)
        else:
            _, closer, after = piece.partition("-->")
            hiding = not closer
            kept.append(after)
    return "".join(kept)
