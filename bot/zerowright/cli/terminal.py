"""Standard output and error. What is printed is redacted, and cannot move the cursor."""

import json
import sys
from collections.abc import Mapping, Sequence

from zerowright.core.errors import ZerowrightError
from zerowright.core.redaction.invisible import without_invisible
from zerowright.core.redaction.redactor import Redacted, Redactor
from zerowright.core.text import one_line


def show(text: Redacted, end: str = "\n") -> None:
    print(without_invisible(text), end=end, flush=True)


def show_json(redact: Redactor, document: object) -> None:
    print(json.dumps(redact.json_data(document), indent=2), flush=True)


def show_json_line(redact: Redactor, document: object) -> None:
    print(json.dumps(redact.json_data(document)), flush=True)


def tell(redact: Redactor, text: str) -> None:
    """Prints to standard error. Unlike the log, this is not silenced by a run's live display."""
    print(without_invisible(redact(text)), file=sys.stderr, flush=True)


def show_error(redact: Redactor, error: ZerowrightError) -> None:
    tell(redact, f"error: {error}")


def show_rows(redact: Redactor, rows: Sequence[Mapping[str, object]], as_json: bool) -> None:
    if as_json:
        show_json(redact, list(rows))
    elif rows:
        table = [[heading.upper() for heading in rows[0]]]
        table += [[one_line(redact(_as_text(cell))) for cell in row.values()] for row in rows]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for cells in table:
            show(redact("  ".join(map(str.ljust, cells, widths)).rstrip()))


def _as_text(cell: object) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return "-" if cell in (None, "") else str(cell)
