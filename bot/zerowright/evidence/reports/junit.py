"""Reads the JUnit XML that a check wrote. Code under test could have written it, so it is untrusted."""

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
_FILLERS = {"", "pytest", "test"}
_GO_UNBUILT = "[build failed]"
_SCRIPT = re.compile(r"\S+\.[cm]?[jt]sx?")


class UnreadableReport(Exception):
    """Its message says why the report was not read."""


def read_report(path: Path) -> dict[str, CaseResult] | None:
    """Each test by its id, or None when no report was written."""
    try:
        found = path.lstat()
        if not stat.S_ISREG(found.st_mode):
            raise UnreadableReport("its report is not a regular file")
        if found.st_size > MAX_MEGABYTES * 1_000_000:
            raise UnreadableReport(f"its report is over {MAX_MEGABYTES} MB")
        if not found.st_size:
            return None
        tests: dict[str, CaseResult] = {}
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            read = native.reader(file.peek())
            for test, case in read(file.read().decode(errors="replace")) if read else _cases(file):
                tests[test] = tests[test].joined(case) if test in tests else case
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
    name, owner = _relative(element.get("name", "")), _relative(element.get("classname", ""))
    within = [part for part in dict.fromkeys([*map(_relative, suites), owner]) if part not in _FILLERS]
    if sum(map(len, within)) > MAX_NAME:
        raise UnreadableReport(f"its report has suite names of over {MAX_NAME} characters")
    test = "::".join([*(part for part in within if part != name), name])
    place = _relative(element.get("file", "")) or ("" if owner in _FILLERS else owner)

    skip = element.find("skipped")
    problem = next((child for child in element if child.tag in ("failure", "error")), None)
    # JavaScript runners report a file that declared no test as a test named after the file.
    is_file = bool(_SCRIPT.fullmatch(name)) and set(within) <= {name}
    if is_file:
        name = PurePosixPath(name).name

    # Node reports a failing test that is marked `todo` as both failed and skipped.
    if skip is not None and (problem is None or skip.get("type") == "todo"):
        status = CaseStatus.EXCUSED if skip.get("type") in ("pytest.xfail", "todo") else CaseStatus.SKIPPED
        place = place or (name if skip.get("message") == "collection skipped" else "")
        return test, CaseResult(status=status, name=name, place=place, output=_words(skip))
    if problem is None:
        return test, CaseResult(status=CaseStatus.PASSED, name=name, place=place, passes=1)
    status = CaseStatus.UNLOADABLE
    if is_file or problem.get("message") == "collection failure":
        place = test.replace("::", ".")
    elif name == _GO_UNBUILT or (name == "TestMain" and _GO_UNBUILT in (problem.text or "")):
        place = ".".join(within)
    else:
        status = CaseStatus.FAILED
    return test, CaseResult(status=status, name=name, place=place, failures=1, output=_words(problem))


def _relative(name: str) -> str:
    return name.removeprefix(f"{WORKTREE}/")


def _words(element: Element) -> str:
    return excerpt((element.text or "").strip() or element.get("message", ""), 2000)
