"""What every tracker does, and how an issue becomes a task."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Protocol, TypeVar

from zerowright.core.errors import ZerowrightError
from zerowright.core.redaction.invisible import without_invisible
from zerowright.core.task import Passage, Task, visible_text
from zerowright.core.text import one_line
from zerowright.sources.address import Address

T = TypeVar("T")

NUMBER = "[0-9]{1,10}"
KEY = f"[A-Za-z][A-Za-z0-9_]*-{NUMBER}"
PAGE_SIZE = 100
MOST_PAGES = 10


@dataclass(frozen=True)
class FetchedIssue:
    task: Task
    url: str
    github: tuple[str, int] | None = None
    """Repository and number, when a pull request from this checkout can close the issue."""


@dataclass(frozen=True)
class TrackerComment:
    author: str | None
    markdown: str | None


class Tracker(Protocol):
    def read(self, link: Address) -> FetchedIssue | None:
        """The issue at `link`. None, with nothing sent, when that is no issue of this tracker."""


class Forge(Tracker, Protocol):
    """A tracker that also hosts repositories."""

    def link(self, remote: Address, number: int) -> Address | None:
        """Where a repository's issue is. None when the repository lives elsewhere."""


def bounded(pages: Iterator[list[T]]) -> list[T]:
    return [item for page in islice(pages, MOST_PAGES) for item in page]


def task(title: str, body: str | None, comments: Iterable[TrackerComment]) -> Task:
    context = [
        Passage(source=f"Comment by {_line(comment.author or 'an unknown author')}", text=text, trusted=False)
        for comment in comments
        if (text := visible_text(comment.markdown))
    ]
    return Task(title=_line(title), body=visible_text(body), context=context)


def from_html(html: str | None) -> str:
    from markdownify import markdownify  # Slow to import, and most tasks are plain text.

    try:
        # An agent reads this, and `unit\_price` is not a name that it can search for.
        return markdownify(
            html or "", heading_style="atx", bullets="-", escape_underscores=False, escape_asterisks=False
        )
    except RecursionError:
        raise ZerowrightError(
            "The issue's HTML is nested too deeply to read. Give its text instead."
        ) from None


def _line(plain: str) -> str:
    """Titles and names are not Markdown, so a reader sees even what looks like an HTML comment."""
    return one_line(without_invisible(plain))
