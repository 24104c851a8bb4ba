"""Evidence: the results of running a repository's checks on a change, and the grade that they give."""

from enum import StrEnum
from typing import ClassVar, Self

from zerowright.core.mutants import Mutants
from zerowright.core.records import Record
from zerowright.core.text import count


class Grade(StrEnum):
    """In order of precedence: a change gets the first that applies."""

    FAILED = "failed"
    UNCHECKED = "unchecked"
    FLAGGED = "flagged"
    PROVEN = "proven"
    CHECKED = "checked"


class Observation(Record):
    """Something that happened to one test, or to a whole check."""

    check: str
    test: str | None = None
    why: str = ""
    output: str = ""
    """The failure's output, shortened for a worker's prompt."""

    @property
    def name(self) -> str:
        return self.test or self.check


class CheckTotals(Record):
    """The exit code, duration and test counts of one run of one check."""

    exit_code: int | None
    """None when it timed out, or when `setup` failed and it never ran."""
    seconds: float
    reported: bool = False
    """Whether it wrote a test report. Without one the counts are zero."""
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    cached: bool = False

    def __str__(self) -> str:
        if self.exit_code is None:
            return "did not finish"
        counts = {"passed": self.passed, "failed": self.failed, "skipped": self.skipped}
        words = [f"{number:,} {word}" for word, number in counts.items() if number]
        if not words or (self.exit_code and not self.failed):
            words.append(f"exit {self.exit_code}")
        return f"{', '.join(words)} ({self.seconds:.1f} s)"


class CheckResult(Record):
    name: str
    command: str
    grade: Grade
    base: CheckTotals
    head: CheckTotals


class Evidence(Record):
    LIMIT: ClassVar[str] = "Code under test can lie to its own runner, so someone must read the change too."

    grade: Grade
    base: str
    head: str
    checks: list[CheckResult] = []
    fixed: list[Observation] = []
    """Tests that fail on base's code and pass on head's."""
    exercised: list[Observation] = []
    """Tests that pass on head, and fail on base's code only because it lacks a name."""
    unused_names: list[str] = []
    """The names that the change defines, and that only its tests use."""
    broken: list[Observation] = []
    weakened: list[Observation] = []
    flaky: list[Observation] = []
    unusable: list[Observation] = []
    """Why the grade is `unchecked`, each with the fix."""
    old_failures: int = 0
    """How many failures base has too."""
    notes: list[str] = []
    """Caveats: what this evidence assumes, or could not tell."""
    mutants: Mutants = Mutants()
    """How the tests did against deliberate faults. It has no bearing on the grade."""

    @property
    def all_notes(self) -> list[str]:
        old = f"Not held against this change: {count(self.old_failures, 'failure')} that base has too."
        return [old, *self.notes] if self.old_failures else self.notes

    @property
    def rerun_command(self) -> str:
        return f"zerowright verify {self.base[:12]} {self.head[:12]}"

    def with_notes(self, notes: list[str]) -> Self:
        return self.model_copy(update={"notes": [*notes, *self.notes]})
