"""The four runs of one check and their reruns, settled into one result for each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations

from zerowright.core.evidence import Remark
from zerowright.core.policy import Check
from zerowright.evidence.outcome import Case, Outcome, Status, excerpt


class Side(StrEnum):
    BASE = "base"
    HEAD = "head"
    OLD_CODE = "head's tests on base's code"
    OLD_TESTS = "base's tests on head's code"


Runs = Mapping[Side, Sequence[Outcome]]
"""Each side's result, then its rerun if it had one. Base and head are always there."""


@dataclass(frozen=True)
class Trial:
    check: Check
    base: Outcome
    head: Outcome
    old_code: Outcome | None
    old_tests: Outcome | None
    unsteady: set[Side]
    """Where the check as a whole ended differently when it was rerun."""
    flaky: list[Remark]

    def remark(self, test: str | None, why: str, output: str = "") -> Remark:
        return Remark(check=self.check.name, test=test, why=why, output=excerpt(output))


def settle(check: Check, runs: Runs) -> Trial:
    volatile = _volatile_ids(runs)
    settled = {side: _merged([_renamed(run, volatile) for run in runs[side]]) for side in runs}
    unsteady = {side for side in runs if len(set(map(_health, runs[side]))) > 1}
    why = "gave different results on the same code"
    flaky = {
        test: Remark(check=check.name, test=test, why=why, output=case.output)
        for outcome in settled.values()
        for test, case in outcome.cases.items()
        if case.status is Status.FLAKY
    }
    return Trial(
        check,
        settled[Side.BASE],
        settled[Side.HEAD],
        settled.get(Side.OLD_CODE),
        settled.get(Side.OLD_TESTS),
        unsteady,
        [*flaky.values(), *([Remark(check=check.name, why=why)] if unsteady else [])],
    )


def family(test: str) -> str:
    """A test's id without its parameters."""
    stem, bracket, _ = test.partition("[")
    return f"{stem}[…]" if bracket else re.sub(r"\b(0x)?[0-9a-f]{4,}\b|\d+", "…", test)


def _volatile_ids(runs: Runs) -> set[str]:
    """Ids that give way to others of their family between runs of the same test files, as random ones do."""
    volatile: set[str] = set()
    for sides in ((Side.BASE, Side.OLD_TESTS), (Side.HEAD, Side.OLD_CODE)):
        for one, other in combinations([run.cases.keys() for side in sides for run in runs.get(side, ())], 2):
            families = set(map(family, one - other)) & set(map(family, other - one))
            volatile |= {test for test in one ^ other if family(test) in families}
    return volatile


def _renamed(outcome: Outcome, volatile: set[str]) -> Outcome:
    if volatile.isdisjoint(outcome.cases):
        return outcome
    tests: dict[str, Case] = {}
    for test, case in outcome.cases.items():
        if test in volatile:
            test, case = family(test), case.model_copy(update={"name": family(case.name)})
        tests[test] = tests[test].joined(case) if test in tests else case
    return outcome.model_copy(update={"tests": tests})


def _health(outcome: Outcome) -> tuple[bool, ...]:
    return outcome.ending == "exit", outcome.tests is not None, not outcome.fails_as_a_whole


def _merged(samples: list[Outcome]) -> Outcome:
    """The healthiest sample, in which each test that the samples disagree on is flaky."""
    best = max(samples, key=_health)
    reports = [sample.tests for sample in samples if sample.tests is not None]
    if len(reports) < 2:
        return best
    tests: dict[str, Case] = {}
    for test in {test: None for report in reports for test in report}:
        cases = [report[test] for report in reports if test in report]
        tests[test] = min(cases, key=lambda case: (case.failures, -case.passes))
        if len({bool(case.failures) for case in cases}) > 1 or (
            len(cases) < len(reports) and cases[0].failures
        ):
            output = max((case.output for case in cases), key=len)
            update = {"status": Status.FLAKY, "passes": 0, "failures": 0, "output": output}
            tests[test] = tests[test].model_copy(update=update)
    return best.model_copy(update={"tests": tests})
