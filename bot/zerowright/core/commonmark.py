"""Parses Markdown. markdown-it is imported at its first use: it is slow to import, and seldom needed."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token
    from markdown_it.tree import SyntaxTreeNode


@cache
def parser(*rules: str, inline: bool = True) -> MarkdownIt:
    """A parser with only these rules, or with all of CommonMark's. Without `inline` it finds only blocks."""
    from markdown_it import MarkdownIt

    made = MarkdownIt("zero").enable(rules) if rules else MarkdownIt()
    return for_threads(made if inline else made.disable("inline"))


def for_threads(made: MarkdownIt) -> MarkdownIt:
    """Makes a parser safe to share. It lists its rules at first use, and a thread could see half a list."""
    made.parse("text")
    return made


def block_tokens(text: str, *rules: str) -> list[Token]:
    return parser(*rules, inline=False).parse(text)


def block_tree(text: str, *rules: str) -> SyntaxTreeNode:
    from markdown_it.tree import SyntaxTreeNode

    return SyntaxTreeNode(block_tokens(text, *rules))
