"""Compares a check's reports test by test."""

import re
from collections import defaultdict
from collections.abc import Iterator

from zerowright.core.evidence import Observation
from zerowright.evidence.changed_tests import ChangedTests, lies_in
from zerowright.evidence.commands import could_not_load
from zerowright.evidence.outcome import CaseResult, CaseStatus, CheckOutcome
from zerowright.evidence.sides import SideResults, family

# Pytest names a parameter such as a list by its row, `items3`, which a row added above it changes.
_ROW = re.compile(r"(?<=[A-Za-z_])\d+(?=[-\]])")


class Comparison:
    def __init__(self, results: SideResults) -> None:
        self._trial = results
        self._base, self._head = results.base.cases, results.head.cases
        self._now = _moves(self._base, self._head)
        self._before = {self._now.get(test, test): case for test, case in self._base.items()}
        """Base's results under head's ids."""
        self._flaky = {remark.test for remark in results.flaky}

    def broken(self) -> Iterator[Observation]:
        unloadable = _unloadable(self._trial.base)
        originals = self._trial.old_tests.cases if self._trial.old_tests else {}
        for test, case in self._head.items():
            before = self._before.get(test)
            if case.failures <= (before.failures if before else 0):
                continue
            if before is None and case.place and test in originals and _among(case, unloadable):
                continue  # It was there on base, where its whole file failed.
            if before and before.status is CaseStatus.FLAKY:
                continue
            if case.status is CaseStatus.UNLOADABLE:
                # Node's report does not say why, but its output does.
                why, output = "cannot load", f"{self._trial.head.output}\n{case.output}"
            else:
                why, output = "fails, and did not on base" if before else "is new, and fails", case.output
            yield self._trial.remark(test, why, output)

    def fixed(self) -> Iterator[Observation]:
        old_code = self._trial.old_code.cases if self._trial.old_code else {}
        for test, case in self._passing().items():
            old = old_code.get(test)
            if old and old.status is CaseStatus.FAILED and old.failures > case.failures:
                yield self._trial.remark(test, "fails on base's code", old.output)

    def exercised(self) -> Iterator[Observation]:
        old_code = self._trial.old_code
        if old_code is None or old_code.ending != "exit" or old_code.exit_code == 0:
            return
        hopeless = {case.place for case in _unloadable(self._trial.head)}
        unloadable = [file for file in _unloadable(old_code) if file.place not in hopeless]
        # A conftest.py that cannot load leaves no report, and jest leaves such a file out of its own.
        unreported = old_code.fails_as_a_whole and could_not_load(old_code)
        found: dict[str, str] = {}
        for test, case in self._passing().items():
            if old := old_code.cases.get(test):
                if old.status is CaseStatus.UNLOADABLE:
                    found[test] = old.output
            elif unreported:
                found[test] = old_code.output
            elif file := _among(case, unloadable):
                found[test] = file.output
        # Old tests that share a file with new ones show nothing new.
        for test in [test for test in found if test not in self._before] or found:
            yield self._trial.remark(test, "cannot load on base's code", found[test])

    def weakened(self) -> Iterator[Observation]:
        old_tests = self._trial.old_tests
        unloadable = _unloadable(old_tests) if old_tests else []
        # Tests that went down with their file are not deleted: the file is reported as broken.
        crashed = [
            case
            for test, case in self._head.items()
            if case.status is CaseStatus.UNLOADABLE and test not in self._before
        ]
        for test, before in self._base.items():
            if not before.passes:
                continue
            after = self._head.get(self._now.get(test, test))
            original = old_tests.cases.get(test) if old_tests else None
            if after is None:
                if not _among(before, crashed):
                    yield self._trial.remark(test, "was deleted, or no longer runs")
            elif after.status is CaseStatus.FLAKY or after.failures > before.failures:
                continue
            elif after.passes < before.passes:
                why = "was deleted" if after.status is CaseStatus.PASSED else "is now skipped"
                yield self._trial.remark(test, why, after.output)
            elif original and original.failures > before.failures:
                yield self._trial.remark(test, "fails in its original form", original.output)
            elif original and original.passes < before.passes and original.status is not CaseStatus.FLAKY:
                yield self._trial.remark(test, "is skipped in its original form", original.output)
            elif original is None and (file := _among(before, unloadable)):
                yield self._trial.remark(test, "cannot load in its original form", file.output)
            elif original is None and old_tests and old_tests.tests is not None and test not in self._now:
                yield self._trial.remark(test, "does not run in its original form", old_tests.output)

    def never_ran(self, changed: ChangedTests) -> Iterator[Observation]:
        """The tests that the change touches and that gave no result on head."""
        fix = "Make `setup` provide what it needs"
        ran = {family(test) for test, case in self._head.items() if case.status is not CaseStatus.SKIPPED}
        idle = {
            test: case
            for test, case in self._head.items()
            if case.status is CaseStatus.UNLOADABLE
            or (case.status is CaseStatus.SKIPPED and family(test) not in ran)
        }
        working = {case.place for test, case in self._head.items() if test not in idle}
        dead = [path for path in changed.touched if not any(lies_in(place, path) for place in working)]
        for test, case in idle.items():
            before = self._before.get(test)
            in_dead_file = any(lies_in(case.place, path) for path in dead)
            if case.status is CaseStatus.UNLOADABLE:
                if before and in_dead_file:
                    yield self._trial.remark(
                        test, f"is changed, but loads on neither side. {fix}", case.output
                    )
            elif (in_dead_file and not before.passes) if before else changed.tests or changed.in_source:
                yield self._trial.remark(test, f"is new or changed, but was skipped. {fix}", case.output)

    def _passing(self) -> dict[str, CaseResult]:
        return {test: case for test, case in self._head.items() if case.passes and test not in self._flaky}


def _moves(base: dict[str, CaseResult], head: dict[str, CaseResult]) -> dict[str, str]:
    """Pairs each id that vanished with a new one of the same name, best with one that ended the same way."""
    moves: dict[str, str] = {}
    for same_ending in (True, False):
        arrivals: dict[object, list[str]] = defaultdict(list)
        for test in sorted(head.keys() - base.keys() - set(moves.values()), reverse=True):
            arrivals[_ROW.sub("", head[test].name), same_ending and head[test].status].append(test)
        for test in sorted(base.keys() - head.keys() - moves.keys()):
            if candidates := arrivals[_ROW.sub("", base[test].name), same_ending and base[test].status]:
                moves[test] = candidates.pop()
    return moves


def _unloadable(outcome: CheckOutcome) -> list[CaseResult]:
    return [case for case in outcome.cases.values() if case.status is CaseStatus.UNLOADABLE]


def _among(case: CaseResult, files: list[CaseResult]) -> CaseResult | None:
    """The one of `files` that holds this test. Any may, when the report gives the test no place."""
    return next((file for file in files if not case.place or lies_in(case.place, file.place)), None)
