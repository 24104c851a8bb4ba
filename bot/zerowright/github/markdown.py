"""Makes other people's text inert on GitHub: it pings nobody, closes nothing and loads nothing."""

import re
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from zerowright.core.redaction.invisible import without_invisible
from zerowright.core.text import backticks, fenced, one_line

WORD_JOINER = "\u2060"

# Neither decodes an entity or an escape, which could spell a secret that the redactor never saw.
_BLOCKS = MarkdownIt("zero").enable(["blockquote", "code", "fence", "heading", "list"]).disable("inline")
_SPANS = MarkdownIt("zero").enable(["backticks", "emphasis"])

_MARKUP = re.compile(r"[\\`*\[\]~|$]|(?<![^\W_])_|_(?![^\W_])")
_ENTITY = re.compile(r"&(?=#|\w+;)")
_BLOCK_START = re.compile(r"^(\d*)(#(?!\d)|[:+=-]|(?<=\d)[.)])")
_AUTOLINK = re.compile(r":(?=//)|(?<=www)\.", re.IGNORECASE)
_JOINS_ON_THE_LEFT = re.compile(r"""(?![(\["'])[!-~]""")
_JOINS_ON_THE_RIGHT = re.compile(r"""[.,;:!?)\]"']*+[!-~]""")
_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=\w)")
# GitHub stops counting at 80 backticks around a span and 255 in a fence. We find our markers in the source.
_UNSAFE_IN_CODE = re.compile("`{40}(?=`)|<!--(?= zerowright)")
_CLOSING = re.compile(
    r"(?<![a-z])(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[\s:*_`~\[(>\\]++"
    r"(?=(?:[\w.\\-]{1,200}+/[\w.\\-]{1,200}+)?#\d|gh-\d|https?\\?://\S{1,300}?/(?:issues|pull)/\d)",
    re.IGNORECASE,
)
_LANGUAGE = re.compile(r"(?!suggestion|mermaid|math|geojson|topojson|stl)[\w+-]{0,20}", re.IGNORECASE)


def plain(text: str) -> str:
    """For titles and commit messages, which are not Markdown but do ping and close."""
    return _closes_nothing(_MENTION.sub("@" + WORD_JOINER, without_invisible(text)))


def text(words: str) -> str:
    """One line, shown as it was written."""
    return _closes_nothing(_starts_no_block(_escape(one_line(without_invisible(words)))))


def code(words: str) -> str:
    words = _literal(one_line(without_invisible(words))) or " "
    ticks = backticks(words, 1)
    return f"{ticks} {words} {ticks}" if "`" in words else f"{ticks}{words}{ticks}"


def block(words: str, language: str = "") -> str:
    return fenced(_literal(without_invisible(words)), language if _LANGUAGE.fullmatch(language) else "")


def prose(markdown: str) -> str:
    """Keeps paragraphs, lists, emphasis and code. Links, images, HTML and headings become text."""
    return _closes_nothing(_blocks(SyntaxTreeNode(_BLOCKS.parse(without_invisible(markdown)))))


def sentence(markdown: str) -> str:
    """Emphasis and code on one line, for a place where a block would break out."""
    return _closes_nothing(_starts_no_block(_spans(one_line(without_invisible(markdown)))))


def quote(markdown: str) -> str:
    """Prose, set apart so that it cannot pass for our own words."""
    return _indent(prose(markdown), "> ", "> ")


def _closes_nothing(words: str) -> str:
    """Also inside code, which becomes plain text when a pull request's body is its commit message."""
    return _CLOSING.sub(r"\g<0>issue ", words)


def _literal(words: str) -> str:
    return _closes_nothing(_UNSAFE_IN_CODE.sub(r"\g<0>" + WORD_JOINER, words))


def _starts_no_block(line: str) -> str:
    return _BLOCK_START.sub(r"\1\\\2", line)


def _escape(words: str, before_markup: bool = False) -> str:
    *rest, last = words.split(" ")
    return " ".join([*map(_escape_word, rest), _escape_word(last, before_markup)])


def _escape_word(word: str, before_markup: bool = False) -> str:
    escaped = _ENTITY.sub("&amp;", word).replace("<", "&lt;").replace(">", "&gt;")
    escaped = _MARKUP.sub(r"\\\g<0>", escaped).replace("@", "@" + WORD_JOINER)
    # A bare address runs on to the next space, and would swallow an escape or the backtick that opens code.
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
        case _:
            return _blocks(node)


def _spans(line: str) -> str:
    (parsed,) = _SPANS.parseInline(line)
    tokens = [token for token in parsed.children or [] if token.content or token.markup]
    _spell_out_emphasis_within_words(tokens)
    runs = [(is_text, list(run)) for is_text, run in groupby(tokens, lambda token: token.type == "text")]
    return "".join(
        _escape("".join(token.content for token in run), before_markup=run is not runs[-1][1])
        if is_text
        else "".join("*" * len(token.markup) if token.nesting else code(token.content) for token in run)
        for is_text, run in runs
    )


def _spell_out_emphasis_within_words(tokens: list[Token]) -> None:
    """Its marks vanish on the page, which would join the halves of a keyword or a secret."""
    texts = ["", *(token.content if token.type == "text" else "" for token in tokens), ""]
    opened = []
    for index, token in enumerate(tokens):
        if token.nesting > 0:
            opened.append(index)
        elif token.nesting < 0:
            start = opened.pop()
            if _JOINS_ON_THE_LEFT.match(texts[start][-1:]) or _JOINS_ON_THE_RIGHT.match(texts[index + 2]):
                tokens[start] = tokens[index] = Token("text", "", 0, content=token.markup)


def _indent(lines: str, first: str, rest: str) -> str:
    return first + lines.replace("\n", "\n" + rest)
