"""Reads the test report that a check wrote. It is untrusted, since the code under test could write it."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import BinaryIO
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from zerowright.core.text import excerpt
from zerowright.evidence.outcome import CaseResult, CaseStatus
from zerowright.evidence.reports import native
from zerowright.sandbox.base import WORKTREE

MAX_MEGABYTES = 50
MAX_DEPTH = 100
MAX_NAME = 1000

# What pytest and node put where other runners name a suite or a class.
_PLACEHOLDERS = {"", "pytest", "test"}
_GO_BUILD_FAILED = "[build failed]"
_JS_FILE = re.compile(r"\S+\.[cm]?[jt]sx?")


class UnreadableReport(Exception):
    """The report is malformed or over a limit. The message says which."""


def read_report(path: Path) -> dict[str, CaseResult] | None:
    """The results by test id, from JUnit XML or a format in `native`. None if no report was written."""
    try:
        info = path.lstat()
        if not stat.S_ISREG(info.st_mode):
            raise UnreadableReport("its report is not a regular file")
        if info.st_size > MAX_MEGABYTES * 1_000_000:
            raise UnreadableReport(f"its report is over {MAX_MEGABYTES} MB")
        if not info.st_size:
            return None
        tests: dict[str, CaseResult] = {}
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            parse = native.parser_for(file.peek())
            for test, case in parse(file.read().decode(errors="replace")) if parse else _cases(file):
                tests[test] = tests[test].merged_with(case) if test in tests else case
        return tests
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UnreadableReport(f"its report cannot be read ({error.strerror})") from None
    except DefusedXmlException:
        raise UnreadableReport("its report declares XML entities or a DTD") from None
    except (ParseError, LookupError, ValueError) as error:
        raise UnreadableReport(f"its report is not well-formed XML ({error})") from None


def _cases(file: BinaryIO) -> Iterator[tuple[str, CaseResult]]:
    ancestors: list[Element] = []
    for event, element in iterparse(file, ("start", "end"), forbid_dtd=True):
        if event == "start":
            if not ancestors and element.tag not in ("testsuites", "testsuite"):
                raise UnreadableReport("its report is not JUnit XML")
            ancestors.append(element)
            if len(ancestors) > MAX_DEPTH:
                raise UnreadableReport(f"its report nests more than {MAX_DEPTH} deep")
            continue
        ancestors.pop()
        if element.tag == "testcase":
            suites = [suite.get("name", "") for suite in ancestors if suite.tag == "testsuite"]
            yield _case(element, suites)
            element.clear()


def _case(element: Element, suites: list[str]) -> tuple[str, CaseResult]:
    name, classname = _relative(element.get("name", "")), _relative(element.get("classname", ""))
    scopes = [
        part for part in dict.fromkeys([*map(_relative, suites), classname]) if part not in _PLACEHOLDERS
    ]
    if sum(map(len, scopes)) > MAX_NAME:
        raise UnreadableReport(f"its report has suite names of over {MAX_NAME} characters")
    test = "::".join([*(part for part in scopes if part != name), name])
    place = _relative(element.get("file", "")) or ("" if classname in _PLACEHOLDERS else classname)

    skip = element.find("skipped")
    problem = next((child for child in element if child.tag in ("failure", "error")), None)
    # JavaScript runners report a file that declared no test as a test named after the file.
    is_file = bool(_JS_FILE.fullmatch(name)) and set(scopes) <= {name}
    if is_file:
        name = PurePosixPath(name).name

    # Node reports a failing test that is marked `todo` as both failed and skipped.
    if skip is not None and (problem is None or skip.get("type") == "todo"):
        status = CaseStatus.EXCUSED if skip.get("type") in ("pytest.xfail", "todo") else CaseStatus.SKIPPED
        place = place or (name if skip.get("message") == "collection skipped" else "")
        return test, CaseResult(status=status, name=name, place=place, output=_output(skip))
    if problem is None:
        return test, CaseResult(status=CaseStatus.PASSED, name=name, place=place, passes=1)
    status = CaseStatus.UNLOADABLE
    if is_file or problem.get("message") == "collection failure":
        place = test.replace("::", ".")
    elif name == _GO_BUILD_FAILED or (name == "TestMain" and _GO_BUILD_FAILED in (problem.text or "")):
        place = ".".join(scopes)
    else:
        status = CaseStatus.FAILED
    return test, CaseResult(status=status, name=name, place=place, failures=1, output=_output(problem))


def _relative(name: str) -> str:
    return name.removeprefix(f"{WORKTREE}/")


def _output(element: Element) -> str:
    return excerpt((element.text or "").strip() or element.get("message", ""), 2000)
