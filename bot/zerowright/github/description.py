"""The body of Zerowright's pull request: the receipt, a summary of the change, and the filled-in template.

Each new receipt replaces the last. The summary gains an entry for each push, so it keeps the criteria
and whatever a person wrote in it. Text above the receipt and below the divider is never touched.
"""

import re
from itertools import product
from typing import NamedTuple, get_args

from zerowright.core.notification import Readiness, mark_of
from zerowright.github.render import MAX_BODY

END_OF_RECEIPT = "<!-- zerowright: the text above is replaced at each new verdict -->"

_DIVIDER = f"\n{END_OF_RECEIPT}\n"
_START, _END = "<!-- zerowright: summary -->", "<!-- zerowright: end of summary -->"
_OPENINGS = "|".join(rf"{mark_of(each)} \*\*{each}: " for each in get_args(Readiness))
_VERDICT_LINE = re.compile(rf"^(?:{_OPENINGS}).*\n?", re.MULTILINE)
_EVIDENCE_LEFT_OUT = "\n\nThe evidence does not fit in this description. The check `zero` has it."


class _Parts(NamedTuple):
    before: str
    summary: str
    after: str


def summary_section(summary: str, commit: str = "") -> str:
    """The summary between its hidden markers. With `commit`, it is marked as the entry for that push."""
    entry = f"<!-- zerowright: {commit[:12]} -->\n{summary}" if summary and commit else summary
    return f"{_START}\n{entry}\n\n{_END}"


def first_body(receipt: str, description: str) -> str:
    """A new pull request's body. The summary goes where the description has a place for it."""
    return updated_body(f"{_DIVIDER}\n{description}", receipt)


def updated_body(old: str, receipt: str) -> str:
    """The body with a new receipt. To fit GitHub's limit, it omits the new entry, the evidence or both."""
    top, divider, rest = old.replace("\r\n", "\n").partition(_DIVIDER)
    top, rest = (top, rest) if divider else ("", top)
    verdict, entry, evidence = _split(receipt) or _Parts(receipt, "", "")
    above, below = _split(top), _split(rest)
    old_summary = next((parts.summary for parts in (below, above) if parts), "")
    has_entry = entry.partition("\n")[0] in old_summary
    new_summary = old_summary if has_entry else f"{old_summary}\n\n{entry}".strip()
    persons_text = _without_verdict(above.before).strip() if above else ""

    def body(evidence: str, summary: str) -> str:
        # The receipt keeps its markers either way: they show where a person's text above it ends.
        description = f"{below.before}{summary_section(summary)}{below.after}" if below else rest
        ours = f"{verdict}{summary_section('' if below else summary)}{evidence}\n{_DIVIDER}{description}"
        return f"{persons_text}\n\n{ours}" if persons_text else ours

    bodies = [body(*each) for each in product((evidence, _EVIDENCE_LEFT_OUT), (new_summary, old_summary))]
    return next((each for each in bodies if len(each) <= MAX_BODY), bodies[-1])


def _without_verdict(text: str) -> str:
    """Removes the last verdict line, which is Zerowright's. A person may have written one like it above."""
    lines = list(_VERDICT_LINE.finditer(text))
    return text[: lines[-1].start()] + text[lines[-1].end() :] if lines else text


def _split(text: str) -> _Parts | None:
    """Splits the text at the summary's markers. None if it has none."""
    before, _, remainder = text.partition(_START)
    summary, found, after = remainder.partition(_END)
    return _Parts(before, summary.strip(), after) if found else None
