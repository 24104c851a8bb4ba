"""Runs one check on each side of a change, with as few tests as give the same answer."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial

from zerowright.core.config.policy import Check
from zerowright.environment.environments import Environments
from zerowright.environment.fingerprint import digest
from zerowright.evidence import commands
from zerowright.evidence.changed_tests import ChangedTests
from zerowright.evidence.grading import differences, sides_to_rerun
from zerowright.evidence.outcome import CaseResult, CaseStatus, CheckOutcome
from zerowright.evidence.parallel import side_by_side
from zerowright.evidence.problems import failing_tests
from zerowright.evidence.runner import Runner
from zerowright.evidence.selection import TestFiles, function_names, unit_of
from zerowright.evidence.sides import OutcomesBySide, Side

_SAME_CODE = {Side.OLD_CODE: Side.BASE, Side.OLD_TESTS: Side.HEAD}

_Cases = Mapping[str, CaseResult]


class _NeedsWholeSuite(Exception):
    """A run of some test files disagreed with an earlier run: a test is flaky, or depends on others."""


class CheckRuns:
    """One check's outcomes for one change. Sides that have the same git tree share them, errors included."""

    def __init__(
        self, runner: Runner, check: Check, commits: Mapping[Side, str], changed: ChangedTests
    ) -> None:
        self._runner, self._check, self._commits, self._changed = runner, check, commits, changed
        self._environments: Environments = runner.environments
        self._trees = {side: self._environments.mirror.tree(commit) for side, commit in commits.items()}
        self._found: dict[str, list[CheckOutcome]] = {}
        self._may_select = True
        self._held: dict[Side, _Cases] | None = None

    def collect(self) -> OutcomesBySide:
        self._run_first(Side.BASE, Side.HEAD)
        self._confirm_cached_failure()
        whole = {tree: outcomes[:1] for tree, outcomes in self._found.items()}
        try:
            return self._compare()
        except _NeedsWholeSuite:
            self._found, self._may_select = whole, False
            return self._compare()

    def _compare(self) -> OutcomesBySide:
        services = self._environments.policy.services
        while True:
            # This is in the loop because head may finish only when it is rerun.
            if self._needs_swapped_runs():
                self._run_first(Side.OLD_CODE, Side.OLD_TESTS)
            outcomes = {side: self._found[tree] for side, tree in self._trees.items() if tree in self._found}
            found = differences(self._check, outcomes, self._changed, services)
            if not (due := sides_to_rerun(outcomes, found)):
                return outcomes
            differing = found.broken + found.weakened + found.fixed + found.exercised
            tests = {each.test or "" for each in differing}
            files = self._files_of(tests)
            reruns = [
                partial(self._rerun, side, tests, files, refresh=bool(found.broken))
                for side in self._distinct(due)
            ]
            if found.broken:
                # One at a time, in case running side by side is what made it fail.
                for rerun in reruns:
                    rerun()
            else:
                side_by_side(self._environments, reruns)

    def _needs_swapped_runs(self) -> bool:
        """Whether the check is a test suite, and finished on head."""
        exited = [outcome for outcome in self._found[self._trees[Side.HEAD]] if outcome.ending == "exit"]
        finished = [outcome for outcome in exited if not commands.missing_programs(outcome)]
        return bool(finished) and commands.runs_tests(
            self._check, *self._found[self._trees[Side.BASE]], *finished
        )

    def _run_first(self, *sides: Side) -> None:
        due = self._distinct([side for side in sides if self._trees[side] not in self._found])
        held = self._tests_in_changed_files() if _SAME_CODE.keys() & due and self._swaps_alone() else {}

        def run(side: Side) -> None:
            part = self._from_changed_files(side, held[_SAME_CODE[side]]) if held else None
            self._found[self._trees[side]] = [part or self._run(side)]

        side_by_side(self._environments, [partial(run, side) for side in due])

    def _swaps_alone(self) -> bool:
        """Whether swapping the changed test files leaves the results of all others as they were."""
        changed = self._changed
        is_shared = changed.swapped_in_source or changed.patches_imports
        return self._may_select and not is_shared and self._tests.stand_alone(changed.tests)

    def _tests_in_changed_files(self) -> dict[Side, _Cases]:
        """The tests that these files hold on base and on head. Empty unless both can be told."""
        if self._held is None:
            base, head = side_by_side(
                self._environments,
                [partial(self._tests_in, self._changed_files, side) for side in (Side.BASE, Side.HEAD)],
            )
            self._held = {} if base is None or head is None else {Side.BASE: base, Side.HEAD: head}
        return self._held

    def _from_changed_files(self, side: Side, replaced: _Cases) -> CheckOutcome | None:
        """A swapped side's outcome from its changed test files. The others ran on the same code already."""
        whole = self._first(_SAME_CODE[side])
        if whole.fails_outside_tests:
            return None
        tests = _without(whole.cases, replaced)
        part = self._run_files(side, self._changed_files, like=whole)
        if part.tests is None or part.fails_outside_tests:
            return None
        if tests.keys() & part.tests and not self._shares_ids:  # It ran a file that cannot be left out.
            return None
        for test, case in part.tests.items():
            tests[test] = tests[test].merged_with(case) if test in tests else case
        exit_code = part.exit_code or int(any(case.failures for case in tests.values()))
        return part.model_copy(update={"tests": tests, "exit_code": exit_code})

    def _rerun(self, side: Side, tests: set[str], files: Collection[str], *, refresh: bool) -> None:
        if not files:
            again = self._run(side, rerun=True, refresh=refresh)
        elif self._repeats(side, tests, files, refresh=refresh):
            again = self._first(side)
        else:
            raise _NeedsWholeSuite
        self._found[self._trees[side]].append(again)

    def _repeats(self, side: Side, tests: set[str], files: Collection[str], *, refresh: bool) -> bool:
        """Whether running these tests again, which `files` hold, gives the results that they first gave."""
        first = self._first(side)
        names = function_names(first.cases[test] for test in tests if test in first.cases)
        again = self._run_files(side, files, like=first, only=names, rerun=True, refresh=refresh)
        return _agree(first, again, tests | again.cases.keys())

    def _tests_in(self, files: Collection[str], side: Side) -> _Cases | None:
        """The tests that these files hold, or None if that cannot be told."""
        first = self._first(side)
        if not self._shares_ids and (units := self._tests.units_by_test(first)):
            selected = set(map(unit_of, files))
            return {test: first.cases[test] for test, unit in units.items() if unit in selected}
        if not (first.tests and self._tests.others(files, like=first)):
            return None
        # Where a report names no files, or tests share an id, a run of these alone shows their tests.
        alone = self._run_files(side, files, like=first)
        return alone.cases if _agree(first, alone, alone.cases) else None

    @property
    def _shares_ids(self) -> bool:
        """Whether several tests have one id. They may be in different files, and the report names one."""
        firsts = (self._first(side) for side in (Side.BASE, Side.HEAD))
        return any(case.passes + case.failures > 1 for first in firsts for case in first.cases.values())

    def _confirm_cached_failure(self) -> None:
        """Sees base fail afresh, once for each change: its cause may be gone, and it would excuse head."""
        base, cache = self._first(Side.BASE), self._environments.repo_cache
        if not base.has_failure or self._trees[Side.BASE] == self._trees[Side.HEAD]:
            return
        if base.cached and cache.get(f"confirmed:{self._comparison_key()}") is None:
            files = self._files_of(tests := set(failing_tests(base)))
            if not (files and self._repeats(Side.BASE, tests, files, refresh=True)):
                self._found[self._trees[Side.BASE]] = [self._run(Side.BASE, refresh=True)]
                self._held = None  # It was worked out from the run that this one replaces.
        cache.put(f"confirmed:{self._comparison_key()}", "yes")

    def _comparison_key(self) -> str:
        """Names the two runs being compared. A run's duration tells it from another of the same tree."""
        return digest([(self._trees[side], self._first(side).seconds) for side in (Side.BASE, Side.HEAD)])

    def _files_of(self, tests: Collection[str]) -> set[str]:
        """The files that hold these tests. Empty if they cannot be run apart from the rest."""
        firsts = [outcomes[0] for outcomes in self._found.values()]
        if not self._may_select or any(each.tests is None or each.fails_outside_tests for each in firsts):
            return set()
        units = self._tests.units_by_test(self._first(Side.BASE)) | self._tests.units_by_test(
            self._first(Side.HEAD)
        )
        if not units:
            held = {test for each in self._tests_in_changed_files().values() for test in each}
            return self._changed_files if held and held.issuperset(tests) else set()
        wanted = {units.get(test) for test in tests}
        files = {path for path in self._tests.paths if unit_of(path) in wanted}
        # A Go module is often one package, and there choosing tests by name still saves most of the run.
        saves_time = wanted != set(units.values()) or any(path.endswith(".go") for path in files)
        return files if saves_time and None not in wanted else set()

    def _run_files(
        self,
        side: Side,
        files: Collection[str],
        *,
        like: CheckOutcome,
        only: Sequence[str] = (),
        rerun: bool = False,
        refresh: bool = False,
    ) -> CheckOutcome:
        present = self._tests.paths.intersection(self._environments.mirror.files(self._commits[side]))
        if set(map(unit_of, files)).isdisjoint(map(unit_of, present)):
            return CheckOutcome(exit_code=0, tests={})
        left_out = self._tests.others(files, like=like)
        return self._run(side, left_out, only, rerun=rerun, refresh=refresh)

    def _run(
        self,
        side: Side,
        left_out: Sequence[str] = (),
        only: Sequence[str] = (),
        *,
        rerun: bool = False,
        refresh: bool = False,
    ) -> CheckOutcome:
        confirms = self._comparison_key() if rerun else ""
        decides_grade = (refresh and side is Side.BASE) or (rerun and side is Side.OLD_CODE)
        environments = self._installed_like_head if decides_grade else None
        return self._runner.outcome(
            self._commits[side],
            self._check,
            side,
            left_out=left_out,
            only=only,
            confirms=confirms,
            refresh=refresh,
            environments=environments,
            same_code=self._commits[_SAME_CODE[side]] if side in _SAME_CODE else None,
        )

    def _first(self, side: Side) -> CheckOutcome:
        return self._found[self._trees[side]][0]

    def _distinct(self, sides: Collection[Side]) -> list[Side]:
        """The first of the sides for each tree."""
        by_tree: dict[str, Side] = {}
        for side in Side:
            if side in sides:
                by_tree.setdefault(self._trees[side], side)
        return list(by_tree.values())

    @cached_property
    def _installed_like_head(self) -> Environments:
        """Base's kept `install` may be days older than head's, and hold other versions of dependencies."""
        return self._environments.installed_alike(self._commits[Side.BASE], self._commits[Side.HEAD])

    @cached_property
    def _changed_files(self) -> set[str]:
        """The changed test files, those that import them, and those that any of these import."""
        return self._tests.needed_by(self._tests.paths & self._tests.with_importers(self._changed.tests))

    @cached_property
    def _tests(self) -> TestFiles:
        commits = [self._commits[Side.BASE], self._commits[Side.HEAD]]
        return TestFiles(self._environments.mirror, self._check, commits)


def _agree(first: CheckOutcome, part: CheckOutcome, tests: Collection[str]) -> bool:
    """Whether a run of some files gave these tests the results of the first run."""

    def is_same(before: CaseResult | None, after: CaseResult | None) -> bool:
        if before is None or after is None:
            return before is after
        # Tests in other files may have the same id, and pass.
        is_alike = (after.status, after.failures) == (before.status, before.failures)
        return is_alike and after.passes <= before.passes

    if part.tests is None or part.fails_outside_tests:
        return False
    return all(is_same(first.cases.get(test), part.tests.get(test)) for test in tests)


def _without(cases: _Cases, removed: _Cases) -> dict[str, CaseResult]:
    """What remains of a run without some of its files. `removed` holds all failures under each of its ids."""
    kept = {test: case for test, case in cases.items() if test not in removed}
    for test, case in removed.items():
        if passes := cases[test].passes - case.passes:
            kept[test] = CaseResult(CaseStatus.PASSED, case.name, cases[test].place, passes=passes)
    return kept
