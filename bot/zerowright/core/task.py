"""A run's task, and the removal of text that is hidden from a maintainer who reads it on GitHub."""

import re

from markdown_it import MarkdownIt

from zerowright.core.records import Record
from zerowright.core.redaction.invisible import without_invisible

_MARK = "\ue000"
_VISIBLE_TOKENS = {"text", "code_inline", "fence", "code_block"}
_LINK_AS_COMMENT = re.compile(r"^ {0,3}\[[^\]\n]{1,100}\]: *(?:#|<>)[ \t].*$", re.MULTILINE)


class Passage(Record):
    """Context for a task, such as a comment or a CI log."""

    source: str
    """Who wrote it, or where it came from."""
    text: str
    trusted: bool


class Task(Record):
    title: str
    body: str = ""
    context: list[Passage] = []
    instruction: str = ""
    """The text after a slash-command, as it was typed."""


def visible_text(markdown: str | None) -> str:
    """What GitHub shows of a text: no HTML comments outside code, and no invisible characters."""
    text = (markdown or "").replace("\r\n", "\n").replace(_MARK, "\ufffd")
    return without_invisible(_LINK_AS_COMMENT.sub("", _without_comments(text))).strip()


def _without_comments(text: str) -> str:
    first, *rest = text.split("<!--")
    if not rest:
        return text
    # The parser does not say where inline code is, so number each opener and see which ones show.
    numbered = first + "".join(f"<!--{_MARK}{index}{_MARK}{piece}" for index, piece in enumerate(rest))
    shown = {
        int(index)
        for block in MarkdownIt().parse(numbered)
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
