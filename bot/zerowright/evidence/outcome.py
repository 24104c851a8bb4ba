"""What one run of one check came to."""

from enum import StrEnum
from typing import Literal

from zerowright.core.evidence import CheckTotals
from zerowright.core.records import Record


class CaseStatus(StrEnum):
    """From best to worst."""

    PASSED = "passed"
    EXCUSED = "excused"
    """It is marked as expected to fail."""
    SKIPPED = "skipped"
    FLAKY = "flaky"
    FAILED = "failed"
    UNLOADABLE = "unloadable"
    """No test, but a file of them that the runner could not load."""


class CaseResult(Record):
    """The results that a report holds under one test id. Node's ids name no file, so they often collide."""

    status: CaseStatus
    name: str
    """What stays of the id when the test moves to another file."""
    place: str = ""
    """Its file or module, where the report tells."""
    passes: int = 0
    failures: int = 0
    output: str = ""

    def joined(self, other: "CaseResult") -> "CaseResult":
        worst = max(self, other, key=lambda case: list(CaseStatus).index(case.status))
        counts = {"passes": self.passes + other.passes, "failures": self.failures + other.failures}
        return worst.model_copy(update=counts)


class CheckOutcome(Record):
    ending: Literal["exit", "timeout", "setup"] = "exit"
    exit_code: int | None = None
    seconds: float = 0
    output: str = ""
    tests: dict[str, CaseResult] | None = None
    """None without a readable report."""
    refusal: str = ""
    """Why the report that it wrote was not read."""
    cached: bool = False

    @property
    def cases(self) -> dict[str, CaseResult]:
        return self.tests or {}

    @property
    def fails_as_a_whole(self) -> bool:
        """It did not succeed, and no failing test accounts for that."""
        return self.exit_code != 0 and not any(
            case.failures or case.status is CaseStatus.FLAKY for case in self.cases.values()
        )

    def tally(self) -> CheckTotals:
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
