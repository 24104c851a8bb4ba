"""A change as comments, for a fork, to which we cannot push."""

from markupsafe import Markup

from zerowright.core.redaction import Redacted
from zerowright.core.text import fenced
from zerowright.github.render import Renderer

PAGE_CHARACTERS = 60_000
MAX_PAGES = 5


def patch_pages(render: Renderer, patch: str) -> list[Redacted]:
    """None at all when it would not apply as posted: too long, or altered by redaction."""
    pieces = [""]
    for line in patch.removesuffix("\n").split("\n"):
        if len(pieces[-1]) + len(line) >= PAGE_CHARACTERS:
            pieces.append("")
        pieces[-1] += line + "\n"
    if len(pieces) > MAX_PAGES:
        return []
    blocks = [Markup(fenced(piece, "diff")) for piece in pieces]
    pages = [
        render("patch", block=block, part=part, parts=len(blocks)) for part, block in enumerate(blocks, 1)
    ]
    return pages if all(block in page for block, page in zip(blocks, pages, strict=True)) else []
