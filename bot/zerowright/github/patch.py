"""Formats a patch as comments, for a pull request from a fork, to which we cannot push."""

from zerowright.core.redaction.redactor import Redacted
from zerowright.github.render import Renderer

PAGE_CHARACTERS = 60_000
MAX_PAGES = 5


def patch_pages(render: Renderer, patch: str) -> list[Redacted]:
    """One body for each comment. Empty if the patch is too long, or if redaction would alter it."""
    chunks = [""]
    for line in patch.removesuffix("\n").split("\n"):
        if len(chunks[-1]) + len(line) >= PAGE_CHARACTERS:
            chunks.append("")
        chunks[-1] += line + "\n"
    blocks = [render.verbatim(chunk, "diff") for chunk in chunks[: MAX_PAGES + 1]]
    if len(blocks) > MAX_PAGES or not all(blocks) or max(map(len, chunks)) > PAGE_CHARACTERS:
        return []
    return [render("patch", block=block, part=n, parts=len(blocks)) for n, block in enumerate(blocks, 1)]
