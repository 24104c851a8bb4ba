"""Escapes untrusted text for GitHub: it mentions nobody, closes no issue, skips no CI and loads no image."""

from __future__ import annotations

import re
from itertools import groupby
from typing import TYPE_CHECKING

from zerowright.core import commonmark
from zerowright.core.redaction.invisible import without_hidden
from zerowright.core.text import backticks, fenced, one_line

if TYPE_CHECKING:
    from markdown_it.token import Token
    from markdown_it.tree import SyntaxTreeNode

WORD_JOINER = "\u2060"

# Neither parser decodes entities or escapes: decoding could produce a secret that the redactor never saw.
_BLOCK_RULES = ["blockquote", "code", "fence", "heading", "list", "table"]
_INLINE_RULES = ["backticks", "emphasis"]

_MARKUP = re.compile(r"[\\`*\[\]~|$]|(?<![^\W_])_|_(?![^\W_])")
_ENTITY = re.compile(r"&(?=#|\w+;)")
_BLOCK_START = re.compile(r"^(\d*)(#(?!\d)|[:+=-]|(?<=\d)[.)])")
_AUTOLINK = re.compile(r":(?=//)|(?<=www)\.", re.IGNORECASE)
_JOINS_ON_THE_LEFT = re.compile(r"""(?![(\["'])[!-~]""")
_JOINS_ON_THE_RIGHT = re.compile(r"""[.,;:!?)\]"']*+[!-~]""")
_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=\w)")
# Long runs of backticks, since GitHub stops counting at 80 around a span and at 255 in a fence.
# And our own markers, since we search for them in the Markdown source, code included.
_UNSAFE_IN_CODE = re.compile("`{40}(?=`)|<!--(?= zerowright)")
_CLOSING_KEYWORD = re.compile(
    r"(?<![a-z])(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[\s:*_`~\[(>\\]++"
    r"(?=(?:[\w.\\-]{1,200}+/[\w.\\-]{1,200}+)?#\d|gh-\d|https?\\?://\S{1,300}?/(?:issues|pull)/\d)",
    re.IGNORECASE,
)
# Each service has tags of its own, and a workflow can test for any, so these are shapes and not a list.
_SKIPS_CI = re.compile(
    r"\[\s*+(?:skip[\s:-][\w\s.,:/-]{1,60}|[\w\s./-]{1,60}[\s:-]skip\s*+)\\?\]"  # [skip azp], [CF-Pages-Skip]
    r"|\[\s*+(?:no[\s_-]*+(?:ci|cd|builds?|tests?)|ci[\s_-]only[\w\s.,:/-]{0,60})\s*+\\?\]"
    r"|(?<![a-z])(?:skip[\s_-]*+ci|ci[\s_-]*+skip|no_ci)(?![a-z])"  # Also without brackets, and ***NO_CI***
    r"|skip-checks\s*+:",
    re.IGNORECASE,
)
_FIRST_LETTER = re.compile(r"s(?=kip)|n(?=o)|c(?=i)", re.IGNORECASE)
_ALIGNMENTS: dict[object, str] = {"text-align:center": ":-:", "text-align:right": "--:"}
_LANGUAGE = re.compile(r"(?!suggestion|mermaid|math|geojson|topojson|stl)[\w+-]{0,20}", re.IGNORECASE)


def plain(text: str) -> str:
    """Escapes a title or commit message. These are not Markdown, but GitHub and CI act on their words."""
    return _disable_keywords(_MENTION.sub("@" + WORD_JOINER, without_hidden(text)))


def text(source: str) -> str:
    """Escapes plain text as one line that is shown as it was written."""
    return _disable_keywords(_escape_block_start(_escape(one_line(without_hidden(source)))))


def code(source: str) -> str:
    """Formats text as an inline code span."""
    source = _escape_in_code(one_line(without_hidden(source))) or " "
    ticks = backticks(source, 1)
    return f"{ticks} {source} {ticks}" if "`" in source else f"{ticks}{source}{ticks}"


def block(source: str, language: str = "") -> str:
    """Formats text as a fenced code block. A language that GitHub acts on, such as `mermaid`, is dropped."""
    language = language if _LANGUAGE.fullmatch(language) else ""
    return fenced(_escape_in_code(without_hidden(source)), language)


def prose(markdown: str) -> str:
    """Keeps paragraphs, lists, tables, emphasis and code. Links, images, HTML and headings become text."""
    return _disable_keywords(_blocks(commonmark.block_tree(without_hidden(markdown), *_BLOCK_RULES)))


def sentence(markdown: str) -> str:
    """Like `prose`, but on one line with only emphasis and code, as for a list item or a table cell."""
    return _disable_keywords(_escape_block_start(_inline(one_line(without_hidden(markdown)))))


def quote(markdown: str) -> str:
    """`prose` in a block quote, so that it cannot be mistaken for Zerowright's own words."""
    return _indent(prose(markdown), "> ", "> ")


def _disable_keywords(source: str) -> str:
    """Turns "fixes #1" into "fixes issue #1", and splits the words of "[skip ci]" with an invisible joiner.

    In code too, since a pull request's body may become a commit message.
    """
    source = _SKIPS_CI.sub(lambda tag: _FIRST_LETTER.sub(r"\g<0>" + WORD_JOINER, tag[0]), source)
    return _CLOSING_KEYWORD.sub(r"\g<0>issue ", source)


def _escape_in_code(source: str) -> str:
    return _disable_keywords(_UNSAFE_IN_CODE.sub(r"\g<0>" + WORD_JOINER, source))


def _escape_block_start(line: str) -> str:
    return _BLOCK_START.sub(r"\1\\\2", line)


def _escape(source: str, before_markup: bool = False) -> str:
    *rest, last = source.split(" ")
    return " ".join([*map(_escape_word, rest), _escape_word(last, before_markup)])


def _escape_word(word: str, before_markup: bool = False) -> str:
    escaped = _ENTITY.sub("&amp;", word).replace("<", "&lt;").replace(">", "&gt;")
    escaped = _MARKUP.sub(r"\\\g<0>", escaped).replace("@", "@" + WORD_JOINER)
    # An autolink extends to the next space, so it would take in an escape or the backtick that opens code.
    return _AUTOLINK.sub(r"\\\g<0>", escaped) if before_markup or escaped != word else word


def _blocks(parent: SyntaxTreeNode) -> str:
    return "\n\n".join(filter(None, map(_block, parent.children)))


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "inline":
            return sentence(node.content)
        case "fence" | "code_block":
            return block(node.content, node.info)
        case "bullet_list":
            return "\n".join(_indent(item, "- ", "  ") for item in map(_blocks, node.children) if item)
        case "ordered_list":
            first = min(int(node.attrs.get("start", 1)), 99_999)
            items = enumerate(map(_blocks, node.children), first)
            return "\n".join(_indent(item, f"{n}. ", " " * len(f"{n}. ")) for n, item in items if item)
        case "table":
            return _table(node)
        case _:
            return _blocks(node)


def _table(table: SyntaxTreeNode) -> str:
    header, *rows = (row.children for section in table.children for row in section.children)
    rule = [_ALIGNMENTS.get(cell.attrs.get("style"), "---") for cell in header]
    lines = [[_blocks(cell).replace("|", "\\|") for cell in row] for row in (header, *rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (lines[0], rule, *lines[1:]))


def _inline(line: str) -> str:
    (parsed,) = commonmark.parser(*_INLINE_RULES).parseInline(line)
    tokens = [token for token in parsed.children or [] if token.content or token.markup]
    _escape_emphasis_within_words(tokens)
    runs = [(is_text, list(run)) for is_text, run in groupby(tokens, lambda token: token.type == "text")]
    return "".join(
        _escape("".join(token.content for token in run), before_markup=run is not runs[-1][1])
        if is_text
        else "".join("*" * len(token.markup) if token.nesting else code(token.content) for token in run)
        for is_text, run in runs
    )


def _escape_emphasis_within_words(tokens: list[Token]) -> None:
    """Its marks would vanish when rendered, which could join the halves of a keyword or a secret."""
    texts = ["", *(token.content if token.type == "text" else "" for token in tokens), ""]
    opened = []
    for index, token in enumerate(tokens):
        if token.nesting > 0:
            opened.append(index)
        elif token.nesting < 0:
            start = opened.pop()
            if _JOINS_ON_THE_LEFT.match(texts[start][-1:]) or _JOINS_ON_THE_RIGHT.match(texts[index + 2]):
                tokens[start] = tokens[index] = token.copy(type="text", nesting=0, content=token.markup)


def _indent(lines: str, first: str, rest: str) -> str:
    return first + lines.replace("\n", "\n" + rest)
