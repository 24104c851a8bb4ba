"""A change as comments, for a fork, to which we cannot push."""

from zerowright.core.redaction.redactor import Redacted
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
    blocks = [render.verbatim(piece, "diff") for piece in pieces[: MAX_PAGES + 1]]
    if len(blocks) > MAX_PAGES or not all(blocks) or max(map(len, pieces)) > PAGE_CHARACTERS:
        return []
    return [
        render("patch", block=block, part=part, parts=len(blocks)) for part, block in enumerate(blocks, 1)
    ]
