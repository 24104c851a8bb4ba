"""Reads the results of runners that write no JUnit XML: `jest --json`, `go test -json` and `cargo test`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from pydantic import BaseModel, Field, ValidationError

from zerowright.core.text import excerpt
from zerowright.evidence.outcome import CaseResult, CaseStatus
from zerowright.sandbox.base import WORKTREE

Cases = Iterator[tuple[str, CaseResult]]

_STATUSES = {
    **dict.fromkeys(("passed", "pass", "ok"), CaseStatus.PASSED),
    **dict.fromkeys(("failed", "fail", "FAILED"), CaseStatus.FAILED),
    "todo": CaseStatus.EXCUSED,
}
_GO_BUILD_FAILED = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
_CARGO_RESULT = re.compile(r"^test (.+) \.\.\. (ok|FAILED|ignored)\b", re.MULTILINE)
_CARGO_OUTPUT = re.compile(r"^---- (.+) stdout ----$", re.MULTILINE)


def parser_for(start: bytes) -> Callable[[str], Cases] | None:
    """The parser for a report that begins with these bytes. None if it is in none of these formats."""
    if re.match(rb'\{"(Time|Action|ImportPath)"|FAIL\t', start):
        return _go
    if re.match(rb'\{"(numFailedTestSuites|testResults)"', start):
        return _jest
    return _cargo if re.match(rb"\s*running \d+ test", start) else None


class _JestTest(BaseModel):
    suites: list[str] = Field([], alias="ancestorTitles")
    title: str
    status: str
    failures: list[str] | None = Field(None, alias="failureMessages")


class _JestFile(BaseModel):
    name: str = Field(max_length=1000)
    status: str
    message: str = ""
    tests: list[_JestTest] = Field(alias="assertionResults")


class _JestReport(BaseModel):
    files: list[_JestFile] = Field(alias="testResults")


def _jest(text: str) -> Cases:
    try:
        report = _JestReport.model_validate_json(text)
    except ValidationError:
        raise ValueError("it starts as jest's JSON, but is not") from None
    for file in report.files:
        path = file.name.removeprefix(f"{WORKTREE}/")
        if file.status == "failed" and not file.tests:
            yield path, case_result(CaseStatus.UNLOADABLE, PurePosixPath(path).name, path, file.message)
        for test in file.tests:
            name = " > ".join([*test.suites, test.title])
            yield (
                f"{path}::{name}",
                case_result(_status(test.status), name, path, "\n".join(test.failures or [])),
            )


class _GoEvent(BaseModel):
    action: str = Field("", alias="Action")
    package: str = Field("", alias="Package")
    test: str = Field("", alias="Test")
    output: str = Field("", alias="Output")


def _go(text: str) -> Cases:
    outputs: dict[tuple[str, str], list[str]] = defaultdict(list)
    for line in text.split("\n"):
        # Before Go 1.24, a package that does not build gets a line of plain text.
        event = _GoEvent(Output=line)
        with suppress(ValidationError):
            event = _GoEvent.model_validate_json(line)
        outputs[event.package, event.test].append(event.output)
        if not event.test and (failed := _GO_BUILD_FAILED.match(event.output)):
            compiler = "".join(outputs["", ""][-20:])
            yield failed[1], case_result(CaseStatus.UNLOADABLE, failed[1], failed[1], compiler)
        elif event.test and event.action in ("pass", "fail", "skip"):
            output = "".join(outputs.pop((event.package, event.test)))
            case = case_result(_status(event.action), event.test, event.package, output)
            yield f"{event.package}::{event.test}", case
    for (package, test), lines in outputs.items():
        if test:  # The process died while this test was running.
            yield f"{package}::{test}", case_result(CaseStatus.FAILED, test, package, "".join(lines))


def _cargo(text: str) -> Cases:
    _, *parts = _CARGO_OUTPUT.split(text)
    outputs = dict(zip(parts[::2], parts[1::2], strict=True))
    for title, word in _CARGO_RESULT.findall(text):
        title = title.removesuffix(" - should panic")
        # A documentation test is named after its line number, which changes with any edit above it.
        test = re.sub(r" ?\(line \d+\)", "", title)
        output = outputs.pop(title, "").partition("\nfailures:\n")[0]
        yield test, case_result(_status(word), test.rpartition("::")[2], "", output)


def _status(word: str) -> CaseStatus:
    return _STATUSES.get(word, CaseStatus.SKIPPED)


def case_result(status: CaseStatus, name: str, place: str, output: str) -> CaseResult:
    """One result, with the counts that its status implies."""
    if status is CaseStatus.PASSED:
        return CaseResult(status=status, name=name, place=place, passes=1)
    failures = int(status in (CaseStatus.FAILED, CaseStatus.UNLOADABLE))
    return CaseResult(status=status, name=name, place=place, failures=failures, output=excerpt(output, 2000))
