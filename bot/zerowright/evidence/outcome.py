"""What one run of one check came to."""

from enum import StrEnum
from typing import Literal

from zerowright.core.evidence import Tally
from zerowright.core.model import Record


class Status(StrEnum):
    """From best to worst."""

    PASSED = "passed"
    EXCUSED = "excused"
    """It is marked as expected to fail."""
    SKIPPED = "skipped"
    FLAKY = "flaky"
    FAILED = "failed"
    UNLOADABLE = "unloadable"
    """No test, but a file of them that the runner could not load."""


class Case(Record):
    """The results that a report holds under one test id. Node's ids name no file, so they often collide."""

    status: Status
    name: str
    """What stays of the id when the test moves to another file."""
    place: str = ""
    """Its file or module, where the report tells."""
    passes: int = 0
    failures: int = 0
    output: str = ""

    def joined(self, other: "Case") -> "Case":
        worst = max(self, other, key=lambda case: list(Status).index(case.status))
        counts = {"passes": self.passes + other.passes, "failures": self.failures + other.failures}
        return worst.model_copy(update=counts)


class Outcome(Record):
    ending: Literal["exit", "timeout", "setup"] = "exit"
    exit_code: int | None = None
    seconds: float = 0
    output: str = ""
    tests: dict[str, Case] | None = None
    """None without a readable report."""
    refusal: str = ""
    """Why the report that it wrote was not read."""
    cached: bool = False

    @property
    def cases(self) -> dict[str, Case]:
        return self.tests or {}

    @property
    def fails_as_a_whole(self) -> bool:
        """It did not succeed, and no failing test accounts for that."""
        return self.exit_code != 0 and not any(
            case.failures or case.status is Status.FLAKY for case in self.cases.values()
        )

    def tally(self) -> Tally:
        cases = self.cases.values()
        return Tally(
            exit_code=self.exit_code,
            seconds=self.seconds,
            reported=self.tests is not None,
            passed=sum(case.passes for case in cases),
            failed=sum(case.failures for case in cases),
            skipped=sum(case.status in (Status.SKIPPED, Status.EXCUSED) for case in cases),
            cached=self.cached,
        )


def excerpt(text: str, limit: int = 4000) -> str:
    """The last whole lines that fit. A line cut in two could leave half a secret for the redactor to miss."""
    text = text.strip()
    if len(text) <= limit:
        return text
    return f"[earlier output left out]\n{text[-limit - 1 :].partition(chr(10))[2]}".rstrip()
