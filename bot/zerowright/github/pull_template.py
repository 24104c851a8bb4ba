"""Fills in a repository's pull request template.

The host fills in the issue, the summary of the change and where the test results are. The worker answers
the other headings. Nobody ticks a box.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from zerowright.core import commonmark
from zerowright.core.task import visible_text
from zerowright.github.description import summary_section

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

_PATH = re.compile(r"(\.github/|docs/)?pull_request_template(\.md|\.txt)?", re.IGNORECASE)
_LABEL = re.compile(r"\*\*.*(?:\*\*|:)(?= *$)|.{1,80}:\Z", re.MULTILINE)
_ABOUT_TESTS = re.compile(r"\b(test|verif|validat)", re.IGNORECASE)
_ABOUT_CHANGE = re.compile(
    r"\b(summary|descri|overview|changes?\b|solution|what\b.*\bdo(es)?\b)", re.IGNORECASE
)
_ABOUT_ONE_SIDE = re.compile(r"\b(types?|kind|breaking|release|user.facing|current|problem)\b", re.IGNORECASE)
_BOX = re.compile(r"^([ \t>]*+(?:(?:[-*+]|\d+[.)])[ \t]++)+)\[[ xX]\]", re.MULTILINE)
_EMPTY_ITEMS = re.compile(r"(?<=\n\n)(?:[-*+][ \t]*+(?:\n|\Z))++(?=\n|\Z)")
# GitHub closes no issue that is named in code, so the first two alternatives skip that.
_CODE_OR_ISSUE_BLANK = re.compile(
    r"(?s:```.*?```)|`[^`\n]*`"
    r"|\b((?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?) +#(?:\w+|[ \t]*[(<\[{][^\n]{0,40}?[)>\]}]+)?",
    re.IGNORECASE,
)
_EVIDENCE = "The checks that Zerowright ran, and their results, are under **Evidence** above."


@dataclass(frozen=True)
class _Section:
    heading: str
    last_line: int
    """Where its heading and its instructions end, so that the answer follows them."""


def template_path(paths: Iterable[str]) -> str | None:
    """The pull request template that GitHub would use: that in `.github/`, then the root, then `docs/`."""
    found = filter(_PATH.fullmatch, paths)
    return min(found, key=lambda path: (not path.startswith(".github/"), "/" in path), default=None)


def open_headings(template: str) -> list[str]:
    """The headings that the host has no answer for."""
    sections = _sections(_cleaned(template))
    answered = _hosts_answers(sections)
    return [section.heading for section in sections if section not in answered]


def filled_template(template: str, issue: int | None, answers: Mapping[str, str] = {}) -> str:
    """`answers` are the worker's, by heading, as Markdown that is safe to post."""
    text = _cleaned(template)
    lines = _CODE_OR_ISSUE_BLANK.sub(lambda found: _with_issue(found, issue), text).split("\n")
    sections = _sections(text)
    hosts, workers = _hosts_answers(sections), {_key(heading): each for heading, each in answers.items()}
    quoted = {each: workers[_key(each.heading)] for each in sections if _key(each.heading) in workers}
    for section, answer in (quoted | hosts).items():
        lines[section.last_line] += f"\n\n{answer}\n"
    closes = f"Closes #{issue}" if issue and not _has_issue_blank(text) else ""
    footer = _footer(has_quotes=bool(quoted.keys() - hosts.keys()), has_boxes=bool(_BOX.search(text)))
    return re.sub(r"\n{3,}", "\n\n", "\n\n".join(filter(None, [closes, "\n".join(lines), footer])))


def _cleaned(template: str) -> str:
    return _EMPTY_ITEMS.sub("", _BOX.sub(r"\1[ ]", visible_text(template))).strip()


def _sections(text: str) -> list[_Section]:
    """The sections that take prose: not those that hold boxes, or the blank for the issue."""
    lines, blocks = text.split("\n"), commonmark.block_tree(text).children
    starts = [index for index, block in enumerate(blocks) if _heading(block)]
    sections = []
    for start, end in pairwise([*starts, len(blocks)]):
        first, *body = blocks[start:end]
        whole = "\n".join(line for block in (first, *body) for line in lines[slice(*block.map or (0, 0))])
        if (_BOX.search(whole) or _has_issue_blank(whole)) and not _is_about_change(_heading(first)):
            continue
        last = first
        for block in body:
            if block.type != "paragraph" or _has_issue_blank(block.children[0].content):
                break
            last = block
        assert last.map
        sections.append(_Section(_heading(first), last.map[1] - 1))
    return sections


def _heading(block: "SyntaxTreeNode") -> str:
    """The text of a heading, or of a line that serves as one. Empty for any other block."""
    if block.type == "heading":
        return block.children[0].content
    label = _LABEL.match(block.children[0].content) if block.type == "paragraph" else None
    return label[0] if label else ""


def _hosts_answers(sections: list[_Section]) -> dict[_Section, str]:
    # Only the host speaks of test results, under however many headings ask for them.
    answers = {section: _EVIDENCE for section in sections if _ABOUT_TESTS.search(section.heading)}
    place = next((section for section in sections if _is_about_change(section.heading)), None)
    return answers | ({place: summary_section("")} if place else {})


def _is_about_change(heading: str) -> bool:
    is_narrower = _ABOUT_ONE_SIDE.search(heading) or _ABOUT_TESTS.search(heading)
    return bool(_ABOUT_CHANGE.search(heading)) and not is_narrower


def _has_issue_blank(text: str) -> bool:
    return any(found[1] for found in _CODE_OR_ISSUE_BLANK.finditer(text))


def _with_issue(found: re.Match[str], issue: int | None) -> str:
    if not found[1]:
        return found[0]
    return f"{found[1]} #{issue}" if issue else f"{found[1]} no issue"


def _key(heading: str) -> str:
    return " ".join(re.findall(r"\w+", heading.casefold()))


def _footer(has_quotes: bool, has_boxes: bool) -> str:
    notes = ["An AI agent wrote the quoted answers when this pull request was opened."] * has_quotes
    notes += ["Zerowright ticks no box: they are for a person to confirm."] * has_boxes
    return f"<sub>{' '.join(notes)}</sub>" if notes else ""
