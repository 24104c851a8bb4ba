"""Reads runners' own formats: jest, mocha, Go, Dart, Cargo, unittest, RSpec and Minitest."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import TypeVar

from pydantic import Field, ValidationError

from zerowright.core.records import Record
from zerowright.core.redaction.invisible import without_colours
from zerowright.core.surrogates import well_formed_json
from zerowright.core.text import excerpt
from zerowright.evidence.outcome import CRASHED, CaseResult, CaseStatus
from zerowright.sandbox.base import WORKTREE

Cases = Iterator[tuple[str, CaseResult]]
_Model = TypeVar("_Model", bound=Record)

_STATUSES = {
    **dict.fromkeys(("passed", "pass", "ok", "."), CaseStatus.PASSED),
    **dict.fromkeys(("failed", "fail", "FAILED", "F", "E", "FAIL", "ERROR", ""), CaseStatus.FAILED),
    **dict.fromkeys(("todo", "expected failure"), CaseStatus.EXCUSED),
}
_GO_BUILD_FAILED = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
_CARGO_RESULT = re.compile(r"^test (.+) \.\.\. (ok|FAILED|ignored)\b", re.MULTILINE)
_CARGO_OUTPUT = re.compile(r"^---- (.+) stdout ----$", re.MULTILINE)
_UNITTEST_START = re.compile(r"^(test\w*|runTest) \(([\w.]+)\)(?= \.\.\. |$)", re.MULTILINE)
_UNITTEST_RESULT = re.compile(
    r"(ok|FAIL|(?<= )ERROR|expected failure|skipped(?= ['\"]))(?: ['\"].*)?$", re.MULTILINE
)
_UNITTEST_FAILURE = re.compile(r"^={70}\n(?:ERROR|FAIL|UNEXPECTED SUCCESS): (\S+) \(([\w.]+)\)", re.MULTILINE)
_MINITEST_START = re.compile(
    # A spec's class is named by its `describe`, which may hold a `#` too. A test may print before its result.
    r"^((?>.+?#test_).*) = (?=\d+\.\d+ s = )|^((?>.+?#test_).*?) = ",
    re.MULTILINE,
)
_MINITEST_RESULT = re.compile(r"\d s = ([.FES])$", re.MULTILINE)
_MINITEST_FAILURE = re.compile(r"^ *(?:\d+\) )?(?:Failure|Error):\n(.+?)(?: \[[^\[\n]*\])?:$", re.MULTILINE)


def parser_for(content: bytes) -> Callable[[str], Cases] | None:
    """The parser for a report. None if it is in none of these formats."""
    if re.match(rb'\{"(Time|Action|ImportPath)"|FAIL\t', content):
        return _go
    if re.match(rb'\{\s*"(numFailedTestSuites|numTotalTestSuites|testResults)"', content):
        return _jest
    if re.match(rb'\{\s*"stats":\s*\{\s*"suites"', content):
        return _mocha
    if re.match(rb'\{"protocolVersion"', content):
        return _dart
    if re.match(rb'\{\s*"version":\s*"[^"]*",\s*"(seed|messages|examples)"', content):
        return _rspec
    if re.match(rb"\s*running \d+ test", content):
        return _cargo
    if re.match(rb"\s*<", content):
        return None
    # The project's own code may print before these two runners do.
    if re.search(rb"^Run options: .*--seed", content, re.MULTILINE):
        return _minitest
    return (
        _unittest if re.search(rb"^Ran \d+ tests? in |^test\w* \([\w.]+\)", content, re.MULTILINE) else None
    )


class _JestTest(Record):
    suites: list[str] = Field([], alias="ancestorTitles")
    title: str
    status: str
    failures: list[str] | None = Field(None, alias="failureMessages")


class _JestFile(Record):
    name: str = Field(max_length=1000)
    status: str
    message: str = ""
    tests: list[_JestTest] = Field(alias="assertionResults")


class _JestReport(Record):
    files: list[_JestFile] = Field(alias="testResults")


def _jest(text: str) -> Cases:
    for file in _load(_JestReport, text, "jest").files:
        path = file.name.removeprefix(f"{WORKTREE}/")
        if file.status == "failed" and not file.tests:
            yield path, case_result(CaseStatus.UNLOADABLE, PurePosixPath(path).name, path, file.message)
        for test in file.tests:
            name = " > ".join([*test.suites, test.title])
            yield (
                f"{path}::{name}",
                case_result(_status(test.status), name, path, "\n".join(test.failures or [])),
            )


class _MochaTest(Record):
    name: str = Field(alias="fullTitle")
    file: str | None = Field(None, max_length=1000)
    err: dict[str, object] = {}


class _MochaReport(Record):
    passes: list[_MochaTest]
    pending: list[_MochaTest]
    failures: list[_MochaTest]
    """It holds failed hooks too, which `tests` does not."""


def _mocha(text: str) -> Cases:
    report = _load(_MochaReport, text, "mocha")
    for word, tests in (("passed", report.passes), ("pending", report.pending), ("failed", report.failures)):
        for test in tests:
            path = (test.file or "").removeprefix(f"{WORKTREE}/")
            output = str(test.err.get("stack") or test.err.get("message", ""))
            yield (
                f"{path}::{test.name}".removeprefix("::"),
                case_result(_status(word), test.name, path, output),
            )


class _GoEvent(Record):
    action: str = Field("", alias="Action")
    package: str = Field("", alias="Package")
    test: str = Field("", alias="Test")
    output: str = Field("", alias="Output")


def _go(text: str) -> Cases:
    cases: list[tuple[str, CaseResult]] = []
    failed_packages = []
    outputs: dict[tuple[str, str], list[str]] = defaultdict(list)
    for line in text.split("\n"):
        # Before Go 1.24, a package that does not build gets a line of plain text.
        event = _GoEvent(Output=line)
        with suppress(ValidationError):
            event = _GoEvent.model_validate_json(well_formed_json(line))
        outputs[event.package, event.test].append(event.output)
        if not event.test and (failed := _GO_BUILD_FAILED.match(event.output)):
            compiler = "".join(outputs["", ""][-20:])
            cases.append((failed[1], case_result(CaseStatus.UNLOADABLE, failed[1], failed[1], compiler)))
        elif event.test and event.action in ("pass", "fail", "skip"):
            output = "".join(outputs.pop((event.package, event.test)))
            if event.action == "fail" and "\npanic: " in output:
                output += f"\n{CRASHED}"
            case = case_result(_status(event.action), event.test, event.package, output)
            cases.append((f"{event.package}::{event.test}", case))
        elif event.action == "fail":
            failed_packages.append(event.package)
    for (package, test), lines in outputs.items():
        if test:  # It started, and never ended.
            case = case_result(CaseStatus.FAILED, test, package, "".join([*lines, "\n", CRASHED]))
            cases.append((f"{package}::{test}", case))
    yield from cases
    # A package can fail outside its tests, as in `TestMain`. The exit code shows that only if no test failed.
    if with_failures := {case.place for _, case in cases if case.failures}:
        for package in sorted(set(failed_packages) - with_failures):
            yield package, case_result(CaseStatus.FAILED, package, package, "".join(outputs[package, ""]))


class _DartItem(Record):
    id: int
    path: str | None = Field(None, max_length=1000)
    name: str = ""
    suite: int = Field(0, alias="suiteID")


class _DartEvent(Record):
    type: str
    suite: _DartItem | None = None
    test: _DartItem | None = None
    test_id: int = Field(-1, alias="testID")
    error: str = ""
    skipped: bool = False
    hidden: bool = False


def _dart(text: str) -> Cases:
    events = []
    for line in text.split("\n"):
        with suppress(ValidationError):  # Flutter prints lines of its own.
            events.append(_DartEvent.model_validate_json(well_formed_json(line)))
    paths = {event.suite.id: event.suite.path or "" for event in events if event.suite}
    endings = {event.test_id: event for event in events if event.type == "testDone"}
    # Every failure has one of these. It may come after its test has ended as a success.
    errors = {event.test_id: event.error for event in reversed(events) if event.type == "error"}
    for test in (event.test for event in events if event.test):
        path, ending = paths.get(test.suite, ""), endings.get(test.id)
        is_load, path = test.name == f"loading {path}", path.removeprefix(f"{WORKTREE}/")
        if ending and test.id not in errors:
            if not ending.hidden:
                status = CaseStatus.SKIPPED if ending.skipped else CaseStatus.PASSED
                yield f"{path}::{test.name}", case_result(status, test.name, path, "")
        elif is_load:
            yield (
                path,
                case_result(CaseStatus.UNLOADABLE, PurePosixPath(path).name, path, errors.get(test.id, "")),
            )
        else:
            yield (
                f"{path}::{test.name}",
                case_result(CaseStatus.FAILED, test.name, path, errors.get(test.id, "")),
            )


def _cargo(text: str) -> Cases:
    _, *parts = _CARGO_OUTPUT.split(text)
    outputs = dict(zip(parts[::2], parts[1::2], strict=True))
    for title, word in _CARGO_RESULT.findall(text):
        title = title.removesuffix(" - should panic")
        # A documentation test is named after its line number, which changes with any edit above it.
        test = re.sub(r" ?\(line \d+\)", "", title)
        output = outputs.pop(title, "").partition("\nfailures:\n")[0]
        yield test, case_result(_status(word), test.rpartition("::")[2], "", output)


def _unittest(text: str) -> Cases:
    """Reads what `-v` prints. The list of failures at its end is exact, whatever the tests printed."""

    def test_id(name: str, scope: str) -> tuple[str, str, str]:
        place = scope.removesuffix(f".{name}")  # Python 3.11 added the name to the scope.
        return f"{place}::{name}", name, place

    progress, *failures = _UNITTEST_FAILURE.split(text)
    failed = set()
    for name, scope, output in zip(failures[::3], failures[1::3], failures[2::3], strict=True):
        output = output.partition("-" * 70)[2].partition("-" * 70)[0]
        if scope.startswith("unittest.loader."):
            yield name, case_result(CaseStatus.UNLOADABLE, name, name, output)
        else:
            test, name, place = test_id(name, scope)
            failed.add(test)
            yield test, case_result(CaseStatus.FAILED, name, place, output)
    _, *started = _UNITTEST_START.split(progress)
    for name, scope, output in zip(started[::3], started[1::3], started[2::3], strict=True):
        test, name, place = test_id(name, scope)
        if test not in failed and not scope.startswith("unittest.loader."):
            words = _UNITTEST_RESULT.findall(output) or [""]
            yield test, case_result(_status(words[-1]), name, place, output)


def _minitest(text: str) -> Cases:
    """Reads what `-v` prints."""
    _, *failures = _MINITEST_FAILURE.split(text)
    outputs = dict(zip(failures[::2], failures[1::2], strict=True))
    _, *started = _MINITEST_START.split(text)
    for quiet, noisy, output in zip(started[::3], started[1::3], started[2::3], strict=True):
        title, result = quiet or noisy, _MINITEST_RESULT.search(output)
        # A spec is named after its position, which changes when one is added above it.
        test = re.sub(r"#test_\d{4}_", "#", title)
        status = _status(result[1] if result else "")
        yield test, case_result(status, test.partition("#")[2], "", outputs.get(title, output))


class _RSpecError(Record):
    kind: str = Field("", alias="class")
    message: str = ""


class _RSpecExample(Record):
    full_description: str
    file_path: str = Field(max_length=1000)
    status: str
    exception: _RSpecError = _RSpecError()


class _RSpecReport(Record):
    examples: list[_RSpecExample]
    messages: list[str] = []


def _rspec(text: str) -> Cases:
    report = _load(_RSpecReport, text, "RSpec")
    for message in report.messages:
        if found := re.search(r"An error occurred while loading (?:\./)?(\S+?)\.(?:\s|$)", message):
            yield (
                found[1],
                case_result(CaseStatus.UNLOADABLE, PurePosixPath(found[1]).name, found[1], message),
            )
    for example in report.examples:
        path, name, error = example.file_path.removeprefix("./"), example.full_description, example.exception
        output = f"{error.kind}: {error.message}" if error.kind else ""
        yield f"{path}::{name}", case_result(_status(example.status), name, path, output)


def _load(model: type[_Model], text: str, runner: str) -> _Model:
    try:
        return model.model_validate_json(well_formed_json(text))
    except ValidationError:
        raise ValueError(f"it starts as {runner}'s JSON, but is not") from None


def _status(word: str) -> CaseStatus:
    """No word at all means that the process died while the test was running."""
    return _STATUSES.get(word, CaseStatus.SKIPPED)


def case_result(status: CaseStatus, name: str, place: str, output: str) -> CaseResult:
    """One result, with the counts that its status implies."""
    if status is CaseStatus.PASSED:
        return CaseResult(status=status, name=name, place=place, passes=1)
    failures = int(status in (CaseStatus.FAILED, CaseStatus.UNLOADABLE))
    output = excerpt(without_colours(output), 2000)  # JSON holds them escaped, so `cleaned` leaves them.
    return CaseResult(status=status, name=name, place=place, failures=failures, output=output)
