"""Reads the Test Anything Protocol, as tape and AVA print it."""

import re
from collections.abc import Iterator

from zerowright.evidence.outcome import CRASHED, CaseResult, CaseStatus
from zerowright.evidence.reports.native import case_result

START = re.compile(rb"^TAP version \d", re.MULTILINE)

_LINE = re.compile(r"^(?:(not )?ok \d+(?: (- )?(.*))?|# (.*)|1\.\.\d+)$", re.MULTILINE)
_DIRECTIVE = re.compile(r"(?i) *(?<!\\)# (skip|todo)\b.*")
_CANNOT_LOAD = re.compile(r"Uncaught exception in |\S+ exited with a non-zero exit code|SyntaxError: ")


def read_tap(text: str) -> Iterator[tuple[str, CaseResult]]:
    """AVA prints a line for each test. Tape prints a test's name as a comment, then a line an assertion."""
    lines = list(_LINE.finditer(text))
    heading, statuses, start = "", list[CaseStatus](), 0
    for line, end in zip(lines, [*(each.start() for each in lines[1:]), len(text)], strict=False):
        failed, dash, title, comment = line.groups()
        if line[0].startswith(("#", "1")):
            if statuses:
                yield heading, _result(statuses, heading, text[start : line.start()])
            if line[0].startswith("1"):
                return
            is_skipped, heading = comment.startswith("SKIP "), comment.removeprefix("SKIP ")
            statuses, start = [CaseStatus.SKIPPED] * is_skipped, line.start()
        elif dash:
            name = _DIRECTIVE.sub("", title)
            status = CaseStatus.UNLOADABLE if _CANNOT_LOAD.match(name) else _status(failed, title)
            yield name, case_result(status, name.rpartition(" \u203a ")[2], "", text[line.end() : end])
            heading = ""
        else:
            statuses.append(_status(failed, title or ""))
    if heading:
        yield heading, _result([CaseStatus.FAILED], heading, f"{text[start:]}\n{CRASHED}")


def _status(failed: str | None, title: str) -> CaseStatus:
    if directive := _DIRECTIVE.search(title):
        return CaseStatus.SKIPPED if directive[1].lower() == "skip" else CaseStatus.EXCUSED
    return CaseStatus.FAILED if failed else CaseStatus.PASSED


def _result(assertions: list[CaseStatus], name: str, output: str) -> CaseResult:
    status = next(
        (each for each in (CaseStatus.FAILED, CaseStatus.PASSED) if each in assertions), assertions[0]
    )
    return case_result(status, name, "", re.sub(r"(?m)^ok \d.*\n", "", output))
