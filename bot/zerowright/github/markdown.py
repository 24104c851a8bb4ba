"""Makes other people's text inert on GitHub: it pings nobody, closes nothing and loads nothing."""

import re

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from zerowright.core.task import without_invisible
from zerowright.core.text import backticks, fenced, one_line

WORD_JOINER = "\u2060"

_PARSER = MarkdownIt("commonmark", {"html": False})
_MARKUP = re.compile(r"[\\`*\[\]~|$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d*)([#+=-]|(?<=\d)[.)])")
_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=\w)")
_CLOSING = re.compile(
    r"(?<![a-z])(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[\s:*_`~\[(>\\]++"
    r"(?=(?:[\w.-]{1,100}/[\w.-]{1,100})?#\d|gh-\d|https?://\S{1,300}?/(?:issues|pull)/\d)",
    re.IGNORECASE,
)
_LANGUAGE = re.compile(r"(?!suggestion|mermaid|math|geojson|topojson|stl)[\w+-]{0,20}", re.IGNORECASE)


def plain(text: str) -> str:
    """For titles and commit messages, which are not Markdown but do ping and close."""
    return _closes_nothing(_MENTION.sub("@" + WORD_JOINER, without_invisible(text)))


def text(words: str) -> str:
    """One line, shown as it was written."""
    return _closes_nothing(_escape(one_line(without_invisible(words))))


def code(words: str) -> str:
    words = _closes_nothing(one_line(without_invisible(words))) or " "
    ticks = backticks(words, 1)
    return f"{ticks} {words} {ticks}" if "`" in words else f"{ticks}{words}{ticks}"


def block(words: str, language: str = "") -> str:
    return fenced(_closes_nothing(without_invisible(words)), language)


def prose(markdown: str) -> str:
    """Keeps paragraphs, lists, emphasis and code. Links, images, HTML and headings become text."""
    return _closes_nothing(_blocks(SyntaxTreeNode(_PARSER.parse(without_invisible(markdown)))))


def quote(markdown: str) -> str:
    """Prose, set apart so that it cannot pass for our own words."""
    return _indent(prose(markdown), "> ", "> ")


def _closes_nothing(words: str) -> str:
    """Also inside code, which becomes plain text when a pull request's body is its commit message."""
    return _CLOSING.sub(r"\g<0>issue ", words)


def _escape(words: str) -> str:
    words = words.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    words = _BLOCK_START.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", words))
    return _MENTION.sub("@" + WORD_JOINER, words)


def _blocks(parent: SyntaxTreeNode, gap: str = "\n\n") -> str:
    return gap.join(filter(None, map(_block, parent.children)))


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "paragraph" | "heading":
            return _inline(node)
        case "fence" | "code_block":
            return fenced(node.content, node.info if _LANGUAGE.fullmatch(node.info) else "")
        case "bullet_list":
            return "\n".join(_indent(_blocks(item), "- ", "  ") for item in node.children)
        case "ordered_list":
            items = enumerate(node.children, 1)
            return "\n".join(_indent(_blocks(item), f"{n}. ", " " * len(f"{n}. ")) for n, item in items)
        case _:
            return _blocks(node)


def _inline(node: SyntaxTreeNode) -> str:
    # Entities are decoded by now, and may have spelled what was taken out before.
    inner = "".join(map(_inline, node.children))
    match node.type:
        case "text":
            return _escape(re.sub(r"\s+", " ", without_invisible(node.content)))
        case "code_inline":
            return code(node.content)
        case "softbreak" | "hardbreak":
            return " "
        case "em":
            return f"*{inner}*"
        case "strong":
            return f"**{inner}**"
        case "link" | "image" if node.markup != "autolink":
            target = str(node.attrs.get("href") or node.attrs.get("src") or "")
            return f"{inner} ({code(target)})"
        case _:
            return inner


def _indent(lines: str, first: str, rest: str) -> str:
    return first + lines.replace("\n", "\n" + rest)
