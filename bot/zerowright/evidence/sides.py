"""The four sides on which a check runs, and the merging of a side's reruns into one outcome."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations

from zerowright.core.config.policy import Check
from zerowright.core.evidence import Observation
from zerowright.core.text import excerpt
from zerowright.evidence.outcome import CaseResult, CaseStatus, CheckOutcome


class Side(StrEnum):
    """A combination of code and test files. The last two swap the test files between base and head."""

    BASE = "base"
    HEAD = "head"
    OLD_CODE = "head's tests on base's code"
    OLD_TESTS = "base's tests on head's code"


OutcomesBySide = Mapping[Side, Sequence[CheckOutcome]]
"""Each side's outcome, followed by that of its rerun if it had one. Base and head are always present."""


@dataclass(frozen=True)
class SideResults:
    """One check's outcome on each side, with reruns merged. A side that was not run is None."""

    check: Check
    base: CheckOutcome
    head: CheckOutcome
    old_code: CheckOutcome | None
    old_tests: CheckOutcome | None
    flaky_sides: set[Side]
    """The sides on which the check as a whole ended differently when it was rerun."""
    flaky: list[Observation]

    @property
    def head_fails_outside_tests(self) -> bool:
        """Whether head's exit code shows a failure that no failed test explains.

        If base exits with 0 although tests fail, as Maven is told to, then failed tests explain no exit code.
        """
        ignores_failed_tests = self.base.exit_code == 0 and self.base.has_failure
        return self.head.fails_outside_tests or (ignores_failed_tests and self.head.exit_code != 0)

    def about_test(self, test: str | None, why: str, output: str = "") -> Observation:
        return Observation(check=self.check.name, test=test, why=why, output=excerpt(output))

    def about_check(self, why: str, output: str = "") -> Observation:
        return self.about_test(None, why, output)


def merge_reruns(check: Check, outcomes: OutcomesBySide) -> SideResults:
    """Merges each side's outcomes into one, and lists the tests that were flaky between them."""
    random_ids = _random_ids(outcomes)
    stable = {side: [_with_stable_ids(each, random_ids) for each in outcomes[side]] for side in outcomes}
    merged = {side: _merge(stable[side]) for side in outcomes}
    flaky_sides = {side for side in outcomes if len(set(map(_completeness, outcomes[side]))) > 1}
    why = "gave different results on the same code"
    flaky = {
        test: Observation(check=check.name, test=test, why=why, output=case.output)
        for outcome in merged.values()
        for test, case in outcome.cases.items()
        if case.status is CaseStatus.FLAKY
    }
    return SideResults(
        check,
        merged[Side.BASE],
        merged[Side.HEAD],
        merged.get(Side.OLD_CODE),
        merged.get(Side.OLD_TESTS),
        flaky_sides,
        [*flaky.values(), *([Observation(check=check.name, why=why)] if flaky_sides else [])],
    )


def id_stem(test: str) -> str:
    """A test's id without its parameters, or without the numbers in it."""
    stem, bracket, _ = test.partition("[")
    return f"{stem}[…]" if bracket else re.sub(r"\b(0x)?[0-9a-f]{4,}\b|\d+", "…", test)


def _random_ids(outcomes: OutcomesBySide) -> set[str]:
    """The ids whose parameters differ between runs of the same test files, as random values do."""
    random_ids: set[str] = set()
    for sides in ((Side.BASE, Side.OLD_TESTS), (Side.HEAD, Side.OLD_CODE)):
        reports = [outcome.cases.keys() for side in sides for outcome in outcomes.get(side, ())]
        for one, other in combinations(reports, 2):
            if one == other:
                continue
            stems = set(map(id_stem, one - other)) & set(map(id_stem, other - one))
            random_ids |= {test for test in one ^ other if id_stem(test) in stems}
    return random_ids


def _with_stable_ids(outcome: CheckOutcome, random_ids: set[str]) -> CheckOutcome:
    if outcome.cases.keys().isdisjoint(random_ids):
        return outcome
    tests: dict[str, CaseResult] = {}
    for test, case in outcome.cases.items():
        if test in random_ids:
            test, case = id_stem(test), case._replace(name=id_stem(case.name))
        tests[test] = tests[test].merged_with(case) if test in tests else case
    return outcome.model_copy(update={"tests": tests})


def _completeness(outcome: CheckOutcome) -> tuple[bool, ...]:
    """Whether the run finished, wrote a report, and had no failure that the report leaves out."""
    return outcome.ending == "exit", outcome.tests is not None, not outcome.fails_outside_tests


def _merge(outcomes: list[CheckOutcome]) -> CheckOutcome:
    """The most complete of the outcomes, with each test on which they disagree marked as flaky."""
    best = max(outcomes, key=lambda outcome: (_completeness(outcome), outcome.exit_code == 0))
    reports = [outcome.tests for outcome in outcomes if outcome.tests is not None]
    if all(report is best.tests for report in reports):
        return best
    tests: dict[str, CaseResult] = {}
    for test in {test: None for report in reports for test in report}:
        cases = [report[test] for report in reports if test in report]
        tests[test] = min(cases, key=lambda case: (case.failures, -case.passes))
        fails_or_is_absent = len(cases) < len(reports) and cases[0].failures
        if len({bool(case.failures) for case in cases}) > 1 or fails_or_is_absent:
            output = max((case.output for case in cases), key=len)
            tests[test] = tests[test]._replace(status=CaseStatus.FLAKY, passes=0, failures=0, output=output)
    return best.model_copy(update={"tests": tests})
