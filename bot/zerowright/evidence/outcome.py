"""The result of running one check once. It is cached, so its fields must keep their names and order."""

from enum import StrEnum
from typing import Literal, NamedTuple

from pydantic import SkipValidation

from zerowright.core.evidence import CheckTotals
from zerowright.core.records import Record

CRASHED = "The test process died during this test, so the tests after it did not run."
"""Ends the `output` of such a test. A long output loses its start."""


class CaseStatus(StrEnum):
    """How a test ended, from best to worst."""

    PASSED = "passed"
    EXCUSED = "excused"
    """The test is marked as expected to fail, as with `xfail` or `todo`."""
    SKIPPED = "skipped"
    FLAKY = "flaky"
    FAILED = "failed"
    UNLOADABLE = "unloadable"
    """This entry is a test file that the runner could not load."""


class CaseResult(NamedTuple):
    """The results that a report holds under one test id. Node's ids name no file, so they often collide.

    It is a tuple because a report can hold hundreds of thousands, and a model takes five times the memory.
    """

    status: CaseStatus
    name: str
    """The part of the id that stays the same when the test moves to another file."""
    place: str = ""
    """The test's file or module, if the report gives it."""
    passes: int = 0
    failures: int = 0
    output: str = ""

    def merged_with(self, other: "CaseResult") -> "CaseResult":
        """The worse of two results with the same id, holding the counts of both."""
        worst = max(self, other, key=lambda case: list(CaseStatus).index(case.status))
        return worst._replace(passes=self.passes + other.passes, failures=self.failures + other.failures)


class CheckOutcome(Record):
    ending: Literal["exit", "timeout", "setup"] = "exit"
    """`setup` means that the policy's `setup` failed, so the check never ran."""
    exit_code: int | None = None
    seconds: float = 0
    output: str = ""
    tests: SkipValidation[dict[str, CaseResult] | None] = None
    """The results by test id. None if there is no readable report."""
    refusal: str = ""
    """Why the check's report could not be read."""
    cached: bool = False

    @property
    def cases(self) -> dict[str, CaseResult]:
        return self.tests or {}

    @property
    def unloadable_files(self) -> list[CaseResult]:
        return [case for case in self.cases.values() if case.status is CaseStatus.UNLOADABLE]

    @property
    def crashed_tests(self) -> list[str]:
        return [test for test, case in self.cases.items() if case.failures and case.output.endswith(CRASHED)]

    @property
    def has_failure(self) -> bool:
        """A command such as `pytest | tee log` exits with 0 although a test fails."""
        return self.exit_code != 0 or any(case.failures for case in self.cases.values())

    @property
    def fails_outside_tests(self) -> bool:
        """Whether the check failed although its report shows no failed or flaky test."""
        return self.exit_code != 0 and not any(
            case.failures or case.status is CaseStatus.FLAKY for case in self.cases.values()
        )

    def totals(self) -> CheckTotals:
        cases = self.cases.values()
        return CheckTotals(
            exit_code=self.exit_code,
            seconds=self.seconds,
            reported=self.tests is not None,
            passed=sum(case.passes for case in cases),
            failed=sum(case.failures for case in cases),
            skipped=sum(case.status in (CaseStatus.SKIPPED, CaseStatus.EXCUSED) for case in cases),
            cached=self.cached,
        )
