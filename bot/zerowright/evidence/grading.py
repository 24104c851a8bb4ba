"""From what the runs of each check came to, to a grade. Pure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from zerowright.core.config.policy import POLICY_PATH, Check
from zerowright.core.evidence import CheckResult, Evidence, Grade, Observation
from zerowright.core.text import excerpt, listed
from zerowright.environment.shell_steps import only_lints
from zerowright.evidence import commands
from zerowright.evidence.changed_tests import ChangedTests, lies_in
from zerowright.evidence.comparison import Comparison
from zerowright.evidence.outcome import CaseStatus, CheckOutcome
from zerowright.evidence.problems import NO_PASSING_TEST, WRITE_A_REPORT, why_no_result
from zerowright.evidence.reports import diagnostics
from zerowright.evidence.sides import OutcomesBySide, Side, SideResults, merge_reruns


@dataclass
class Observations:
    broken: list[Observation] = field(default_factory=list)
    unusable: list[Observation] = field(default_factory=list)
    weakened: list[Observation] = field(default_factory=list)
    fixed: list[Observation] = field(default_factory=list)
    exercised: list[Observation] = field(default_factory=list)
    old_failures: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def grade(self) -> Grade:
        rows = (self.broken, self.unusable, self.weakened, self.fixed or self.exercised, True)
        return next(grade for grade, applies in zip(Grade, rows, strict=True) if applies)


def grade(
    base: str, head: str, checks: Sequence[tuple[Check, OutcomesBySide]], changed: ChangedTests
) -> Evidence:
    all_results = [merge_reruns(check, runs) for check, runs in checks]
    verdicts = [_judge(results, changed) for results in all_results]
    everything = [*verdicts, _judge_the_change(all_results, changed)]

    def gathered(kind: str) -> list[Observation]:
        # A failed setup is the same news from every check.
        return list(dict.fromkeys(remark for verdict in everything for remark in getattr(verdict, kind)))

    return Evidence(
        grade=min((verdict.grade for verdict in everything), key=list(Grade).index),
        base=base,
        head=head,
        checks=[
            CheckResult(
                name=check.name,
                command=check.run,
                grade=verdict.grade,
                base=runs[Side.BASE][0].tally(),
                head=results.head.tally(),
            )
            for (check, runs), results, verdict in zip(checks, all_results, verdicts, strict=True)
        ],
        fixed=gathered("fixed"),
        exercised=gathered("exercised"),
        broken=gathered("broken"),
        weakened=gathered("weakened"),
        unusable=gathered("unusable"),
        flaky=[remark for results in all_results for remark in results.flaky],
        old_failures=sum(verdict.old_failures for verdict in verdicts),
        notes=list(dict.fromkeys(note for verdict in everything for note in verdict.notes)),
    )


def sides_to_rerun(check: Check, runs: OutcomesBySide, changed: ChangedTests) -> set[Side]:
    """The sides whose results differ, and must be rerun before that counts."""
    verdict = _judge(merge_reruns(check, runs), changed)
    sides: set[Side] = set()
    if verdict.broken:
        sides |= {Side.BASE, Side.HEAD}
    if verdict.weakened:
        sides |= {Side.BASE, Side.HEAD, Side.OLD_TESTS}
    if verdict.fixed or verdict.exercised:
        sides |= {Side.HEAD, Side.OLD_CODE}
    return {side for side in sides if len(runs.get(side, ())) == 1}


def _judge(results: SideResults, changed: ChangedTests) -> Observations:
    if verdict := _without_a_result(results):
        return verdict
    verdict = (
        _by_exit_status(results, changed) if results.head.tests is None else _by_report(results, changed)
    )
    if results.unsteady:
        verdict.fixed, verdict.exercised = [], []
    if results.base.ending != "exit":
        verdict.notes.append(f"`{results.check.name}` gave no result on base, so no test could be compared.")
    if results.old_code and results.old_code.ending == "setup" and results.base.ending != "setup":
        verdict.notes.append(f"`setup` failed for {Side.OLD_CODE}, so that run could not tell.")
    # A `setup` that compiles the tests is where bent ones show.
    if (old := results.old_tests) and _never_started(old) and not _never_started(results.base):
        verdict.weakened.append(results.remark(None, "cannot start with its original tests", old.output))
    return verdict


def _never_started(outcome: CheckOutcome) -> bool:
    return outcome.ending == "setup" or bool(commands.missing(outcome))


def _without_a_result(results: SideResults) -> Observations | None:
    """The verdict when head gave nothing to compare."""
    base, head = results.base, results.head
    if head.ending == "exit" and head.tests is None and base.tests is not None:
        is_new, what, fix = True, head.refusal or "writes no test report", WRITE_A_REPORT
    elif trouble := why_no_result(head):
        is_new, (what, fix) = _got_further(base, than=head), trouble
    else:
        return None
    name = "setup" if head.ending == "setup" else results.check.name
    if is_new and Side.BASE not in results.unsteady:
        return Observations(
            broken=[Observation(check=name, why=f"{what}, unlike on base", output=excerpt(head.output))]
        )
    why = f"{what}, and base is no better. {fix} in {POLICY_PATH}"
    return Observations(unusable=[Observation(check=name, why=why, output=excerpt(head.output))])


def _got_further(base: CheckOutcome, than: CheckOutcome) -> bool:
    """Whether base got past what stopped the other run."""
    if than.ending == "setup":
        return base.ending != "setup"
    if than.ending == "timeout":
        return base.ending == "exit"
    if than.refusal:
        return base.exit_code == 0 and not base.refusal
    return base.ending == "exit" and base.exit_code not in (126, 127) and not commands.missing(base)


def _by_report(results: SideResults, changed: ChangedTests) -> Observations:
    base, head, tests = results.base, results.head, Comparison(results)
    verdict = Observations(broken=list(tests.broken()))
    if verdict.broken and base.tests is None and base.exit_code != 0:
        why = "has failing tests, and no report from base to say whether they are new. Fix the check on base"
        return Observations(unusable=[results.remark(None, why, base.output)])
    new = {remark.test for remark in verdict.broken}
    verdict.old_failures = sum(case.failures for test, case in head.cases.items() if test not in new)
    if only_lints(results.check):
        return _as_a_whole(results, changed, verdict) if head.fails_as_a_whole else verdict

    verdict.fixed, verdict.exercised = list(tests.fixed()), list(tests.exercised())
    verdict.weakened, verdict.unusable = list(tests.weakened()), list(tests.never_ran(changed))
    old_code, old_tests = results.old_code, results.old_tests
    if old_code and old_code.ending == "timeout" and head.exit_code == 0:
        verdict.fixed.append(results.remark(None, "times out on base's code"))
    if old_tests and base.tally().passed and _collapses(results, old_tests):
        verdict.weakened.append(results.remark(None, "fails with its original tests", old_tests.output))
    if not any(case.passes for case in head.cases.values()):
        why = f"{NO_PASSING_TEST.what}. {NO_PASSING_TEST.fix} in {POLICY_PATH}"
        verdict.unusable.append(results.remark(None, why, head.output))
        if head.exit_code == 5 or base.fails_as_a_whole:  # Pytest's exit code for finding no test.
            return verdict
    elif commands.stopped_early(head):
        why = "stops at an old failure, which could hide a new one. Take `-x` or `--maxfail` out of its `run`"
        verdict.unusable.append(results.remark(None, why))
    elif not verdict.broken and (later := commands.cut_short(results.check, head)):
        why = f"stops at an old failure, so `{later[0]}` never runs. Make that a check of its own"
        verdict.unusable.append(results.remark(None, why))
    return _as_a_whole(results, changed, verdict) if head.fails_as_a_whole else verdict


def _collapses(results: SideResults, outcome: CheckOutcome) -> bool:
    """Whether a suite that reports on base and head goes wrong here in a way that no report shows."""
    if outcome.exit_code == 0:
        return outcome.tests is None
    is_new = outcome.tests is None or not (results.base.fails_as_a_whole or results.head.fails_as_a_whole)
    return is_new and outcome.fails_as_a_whole and commands.failed_in_tests(results.check, outcome)


def _by_exit_status(results: SideResults, changed: ChangedTests) -> Observations:
    check, base, head = results.check, results.base, results.head
    verdict = Observations() if head.exit_code == 0 else _as_a_whole(results, changed, Observations())
    if not commands.runs_tests(check, base, head):
        # It gets no run with base's files, which would show whether the edit matters.
        edited = [path for path in commands.scripts(check) if path in changed.tests and base.exit_code == 0]
        verdict.weakened += [results.remark(path, "is run by the check, and was changed") for path in edited]
        return verdict
    verdict.notes.append(f"`{check.name}` wrote no test report, so it was not compared test by test.")
    must_show_a_pass = head.exit_code != 0 or commands.passed_a_test(base)
    if commands.ran_no_test(head) or (must_show_a_pass and not commands.passed_a_test(head)):
        if verdict.grade is Grade.CHECKED:
            why = f"shows no passing test. {WRITE_A_REPORT} in {POLICY_PATH}"
            verdict.unusable.append(results.remark(None, why, head.output))
        return verdict
    if base.exit_code == 0:
        verdict.weakened += [results.remark(test, "was deleted") for test in changed.removed]
    if (old := results.old_tests) and _fails_more(check, old, than=base):
        verdict.weakened.append(results.remark(None, "fails with its original tests", old.output))
    if (old := results.old_code) and _fails_more(check, old, than=head):
        if commands.could_not_load(old):
            verdict.exercised.append(results.remark(None, "cannot load on base's code", old.output))
        else:
            verdict.fixed.append(results.remark(None, "fails on base's code", old.output))
    return verdict


def _fails_more(check: Check, outcome: CheckOutcome, than: CheckOutcome) -> bool:
    return commands.failed_in_tests(check, outcome) and (
        than.exit_code == 0 or bool(diagnostics.newly_failing(than.output, outcome.output))
    )


def _as_a_whole(results: SideResults, changed: ChangedTests, verdict: Observations) -> Observations:
    """Adds what follows when the check fails on head and no reported test accounts for it."""
    base, head = results.base, results.head
    if base.exit_code == 0 and Side.BASE not in results.unsteady:
        verdict.broken.append(
            results.remark(None, f"exits with {head.exit_code}, unlike on base", head.output)
        )
        return verdict
    if base.exit_code in (0, None):
        new = None
    elif head.tests is None and commands.runs_tests(results.check, base, head):
        new = diagnostics.newly_failing(base.output, head.output)
    else:
        new = diagnostics.introduced(base.output, head.output, changed.moved)
    if new is None:
        why = "fails on both sides, and its output does not tell what is new. Make it pass on base. Or: "
        verdict.unusable.append(results.remark(None, why + WRITE_A_REPORT, head.output))
    elif new:
        verdict.broken.append(
            results.remark(None, "reports problems that base does not have", "\n".join(new))
        )
    else:
        verdict.old_failures += 1
        verdict.notes.append(
            f"`{results.check.name}` fails on base too, and the change adds nothing to that."
        )
    return verdict


def _judge_the_change(all_results: list[SideResults], changed: ChangedTests) -> Observations:
    """What belongs to no single check."""
    verdict = Observations(
        weakened=[
            Observation(check=path, why="has changed test runner settings") for path in changed.settings
        ],
        unusable=list(_unvisited(all_results, changed)),
    )
    if not all_results:
        why = f"none is configured or detected. List your test command under `checks` in {POLICY_PATH}"
        verdict.unusable.append(Observation(check="checks", why=why))
    if changed.in_source:
        verdict.notes.append(
            f"Tests live inside {listed(changed.in_source)}, so the runs that swap "
            "tests between base and head could not tell whether they show the change or were bent. "
            "Read their diff."
        )
    return verdict


def _unvisited(all_results: list[SideResults], changed: ChangedTests) -> Iterator[Observation]:
    """Touched test files that no check ran, where the reports name files well enough to tell."""
    suites = [
        results for results in all_results if commands.runs_tests(results.check, results.base, results.head)
    ]
    if any(results.head.tests is None for results in suites):
        return
    cases = [case for results in suites for case in results.head.cases.values()]
    places = {case.place for case in cases}
    placed = {case.place for case in cases if case.status is CaseStatus.PASSED}
    for path in changed.touched:
        if "" in placed or any(lies_in(place, path) for place in places):
            continue
        alike = [module for module in changed.modules if module.endswith(path[path.rfind(".") :])]
        if any(lies_in(place, module) for place in placed for module in alike):
            why = f"is new or changed, but no check runs it. Add one that does to `checks` in {POLICY_PATH}"
            yield Observation(check="checks", test=path, why=why)
