"""Adds a maintainer's rule to the text of `AGENTS.md`, and changes nothing else in it."""

import re
import textwrap

from zerowright.core import commonmark
from zerowright.core.text import one_line

RULES_PATH = "AGENTS.md"
MAX_RULE = 2_000
HEADING = "Rules from maintainers"

_BULLET = re.compile(r"^[-*+] +")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def with_rule(content: bytes, rule: str) -> bytes:
    """The file with `rule` as the last list item under `HEADING`. Unchanged if it has the rule already."""
    text, item = content.decode(errors="surrogateescape"), _as_item(rule)
    lines = _LINE.findall(text)
    tokens = commonmark.block_tokens(text.removeprefix("\ufeff"))
    blocks = [each.map for each in tokens if each.type in ("list_item_open", "paragraph_open") and each.map]
    if any(_gist("".join(lines[start:end])) == _gist(item) for start, end in blocks):
        return content
    headings = [
        (token.map[0], tokens[index + 1].content.casefold())
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.map and not token.level
    ]
    start = next((line for line, title in headings if title == HEADING.casefold()), None)
    end = next((line for line, _ in headings if start is not None and line > start), len(lines))
    while end and not lines[end - 1].strip():
        end -= 1
    before, after = "".join(lines[:end]), "".join(lines[end:])
    added = f"{item}\n" if start is not None else "\n" * bool(before) + f"## {HEADING}\n\n{item}\n"
    if before and not before.endswith("\n"):
        added = f"\n{added}"
    added = added.replace("\n", "\r\n") if "\r\n" in text else added
    return (before + added + after).encode(errors="surrogateescape")


def _as_item(rule: str) -> str:
    """Every line is indented under one bullet, so that a heading or an open fence ends with the rule."""
    lines = rule.strip().splitlines()
    text = _BULLET.sub("", lines[0]) if len(lines) == 1 else "\n".join(lines)
    escape = "\\" if re.match(r"\s*-[-\s]*$", text.partition("\n")[0]) else ""  # `- --` is a horizontal line.
    return f"- {escape}{textwrap.indent(text, '  ').lstrip()}"


def _gist(block: str) -> str:
    return _BULLET.sub("", one_line(block.removeprefix("\ufeff"))).rstrip(".").casefold()
