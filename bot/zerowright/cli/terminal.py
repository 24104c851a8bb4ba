"""Standard output and error. What is printed is redacted, and cannot move the cursor."""

import json
import sys

from zerowright.core.errors import ZerowrightError
from zerowright.core.redaction import Redacted, Redactor
from zerowright.core.task import without_invisible


def show(text: Redacted, end: str = "\n") -> None:
    print(without_invisible(text), end=end, flush=True)


def show_json(redact: Redactor, document: object) -> None:
    print(json.dumps(redact.within(document), indent=2), flush=True)


def complain(error: ZerowrightError) -> None:
    print(without_invisible(Redactor()(f"error: {error}")), file=sys.stderr)
