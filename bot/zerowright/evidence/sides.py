"""The four runs of one check and their reruns, settled into one result for each."""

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
    BASE = "base"
    HEAD = "head"
    OLD_CODE = "head's tests on base's code"
    OLD_TESTS = "base's tests on head's code"


OutcomesBySide = Mapping[Side, Sequence[CheckOutcome]]
"""Each side's result, then its rerun if it had one. Base and head are always there."""


@dataclass(frozen=True)
class SideResults:
    check: Check
    base: CheckOutcome
    head: CheckOutcome
    old_code: CheckOutcome | None
    old_tests: CheckOutcome | None
    unsteady: set[Side]
    """Where the check as a whole ended differently when it was rerun."""
    flaky: list[Observation]

    def remark(self, test: str | None, why: str, output: str = "") -> Observation:
        return Observation(check=self.check.name, test=test, why=why, output=excerpt(output))


def merge_reruns(check: Check, runs: OutcomesBySide) -> SideResults:
    volatile = _volatile_ids(runs)
    settled = {side: _merged([_renamed(run, volatile) for run in runs[side]]) for side in runs}
    unsteady = {side for side in runs if len(set(map(_health, runs[side]))) > 1}
    why = "gave different results on the same code"
    flaky = {
        test: Observation(check=check.name, test=test, why=why, output=case.output)
        for outcome in settled.values()
        for test, case in outcome.cases.items()
        if case.status is CaseStatus.FLAKY
    }
    return SideResults(
        check,
        settled[Side.BASE],
        settled[Side.HEAD],
        settled.get(Side.OLD_CODE),
        settled.get(Side.OLD_TESTS),
        unsteady,
        [*flaky.values(), *([Observation(check=check.name, why=why)] if unsteady else [])],
    )


def family(test: str) -> str:
    """A test's id without its parameters."""
    stem, bracket, _ = test.partition("[")
    return f"{stem}[…]" if bracket else re.sub(r"\b(0x)?[0-9a-f]{4,}\b|\d+", "…", test)


def _volatile_ids(runs: OutcomesBySide) -> set[str]:
    """Ids that give way to others of their family between runs of the same test files, as random ones do."""
    volatile: set[str] = set()
    for sides in ((Side.BASE, Side.OLD_TESTS), (Side.HEAD, Side.OLD_CODE)):
        for one, other in combinations([run.cases.keys() for side in sides for run in runs.get(side, ())], 2):
            families = set(map(family, one - other)) & set(map(family, other - one))
            volatile |= {test for test in one ^ other if family(test) in families}
    return volatile


def _renamed(outcome: CheckOutcome, volatile: set[str]) -> CheckOutcome:
    if volatile.isdisjoint(outcome.cases):
        return outcome
    tests: dict[str, CaseResult] = {}
    for test, case in outcome.cases.items():
        if test in volatile:
            test, case = family(test), case.model_copy(update={"name": family(case.name)})
        tests[test] = tests[test].joined(case) if test in tests else case
    return outcome.model_copy(update={"tests": tests})


def _health(outcome: CheckOutcome) -> tuple[bool, ...]:
    return outcome.ending == "exit", outcome.tests is not None, not outcome.fails_as_a_whole


def _merged(samples: list[CheckOutcome]) -> CheckOutcome:
    """The healthiest sample, in which each test that the samples disagree on is flaky."""
    best = max(samples, key=_health)
    reports = [sample.tests for sample in samples if sample.tests is not None]
    if len(reports) < 2:
        return best
    tests: dict[str, CaseResult] = {}
    for test in {test: None for report in reports for test in report}:
        cases = [report[test] for report in reports if test in report]
        tests[test] = min(cases, key=lambda case: (case.failures, -case.passes))
        if len({bool(case.failures) for case in cases}) > 1 or (
            len(cases) < len(reports) and cases[0].failures
        ):
            output = max((case.output for case in cases), key=len)
            update = {"status": CaseStatus.FLAKY, "passes": 0, "failures": 0, "output": output}
            tests[test] = tests[test].model_copy(update=update)
    return best.model_copy(update={"tests": tests})
