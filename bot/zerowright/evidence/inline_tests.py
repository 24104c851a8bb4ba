"""Swaps the tests that a Rust source file holds for those of another version of the file."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_FOR_TESTS = re.compile(r"#\[(?:cfg\((?:all\((?:[^()]*,)?)?test[,)]|(?:\w+::)*(?:test|rstest|test_case)\b)")
_TEST_FILE_MODULE = re.compile(r"(?:\w+_)?tests?")
_MAX_DEPTH = 50

_Scope = tuple[str, ...]
"""The headers of the modules and `impl` blocks that an item is in."""


class _Item(NamedTuple):
    start: int
    end: int


class _Layout:
    """Where a file's test-only items are, with their attributes and comments, and where each scope ends."""

    def __init__(self, text: str) -> None:
        from ast_grep_py import SgRoot  # Only a change to Rust needs it.

        self.text = text
        self.items: dict[tuple[_Scope, str], _Item] = {}
        self.ends: dict[_Scope, int] = {(): len(text)}
        self._read(SgRoot(text, "rust").root(), ())

    def text_of(self, key: tuple[_Scope, str]) -> str:
        return self.text[slice(*self.items[key])] if key in self.items else ""

    def _read(self, block: "SgNode", scope: _Scope) -> None:
        seen: Counter[str] = Counter()
        for node, before in _items_in(block):
            name, body = node.field("name"), node.field("body")
            header = (
                f"{node.kind()} {name.text()}" if name else " ".join(node.text().partition("{")[0].split())
            )
            seen[header] += 1
            label = f"{header} {seen[header]}"
            if any(_FOR_TESTS.match("".join(each.text().split())) for each in before):
                # A module in a file of its own is swapped only if that file is.
                in_own_file = node.kind() == "mod_item" and body is None
                if not in_own_file or (name and _TEST_FILE_MODULE.fullmatch(name.text())):
                    self.items[scope, label] = _Item(before[0].range().start.index, node.range().end.index)
            elif body and node.kind() in ("mod_item", "impl_item") and len(scope) < _MAX_DEPTH:
                self.ends[(*scope, label)] = body.range().end.index - 1
                self._read(body, (*scope, label))


def with_tests_of(code: str, other: str) -> str | None:
    """`code` with the test-only items of `other`. None if one of them has no module to go into."""
    ours, theirs = _Layout(code), _Layout(other)
    edits = [(*item, theirs.text_of(key)) for key, item in ours.items.items()]
    for key in theirs.items:
        if key not in ours.items:
            if (end := ours.ends.get(key[0])) is None:
                return None
            edits.append((end, end, f"\n{theirs.text_of(key)}\n"))
    parts, position = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        parts += [code[position:start], text]
        position = end
    return "".join([*parts, code[position:]])


def _items_in(block: "SgNode") -> Iterator[tuple["SgNode", list["SgNode"]]]:
    """Each item with the attributes and comments above it, which the syntax tree has as its siblings."""
    before: list[SgNode] = []
    for node in block.children():
        is_comment = node.kind().endswith("comment") and not node.text().startswith(("//!", "/*!"))
        if is_comment or node.kind() == "attribute_item":
            before.append(node)
        else:
            yield node, before
            before = []
