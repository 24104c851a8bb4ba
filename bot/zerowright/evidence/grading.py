"""Grades a change from the outcomes of its checks. Nothing here does I/O."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from zerowright.core.config.policy import POLICY_PATH, Check
from zerowright.core.evidence import CheckResult, Evidence, Grade, Observation
from zerowright.core.text import excerpt, quoted_names
from zerowright.environment.shell_steps import only_lints
from zerowright.evidence import commands
from zerowright.evidence.blame import account_for_needs
from zerowright.evidence.changed_tests import ChangedTests
from zerowright.evidence.comparison import USES_A_NEW_NAME, Comparison
from zerowright.evidence.observations import Observations
from zerowright.evidence.outcome import CaseStatus, CheckOutcome
from zerowright.evidence.places import PathIndex
from zerowright.evidence.problems import NO_PASSING_TEST, WRITE_A_REPORT, why_no_result
from zerowright.evidence.reports import diagnostics
from zerowright.evidence.sides import OutcomesBySide, Side, SideResults, merge_reruns

MAX_OUTPUTS = 50
"""How many observations in a list keep their output. Evidence is read again at each later step of a run."""


def grade(
    base: str,
    head: str,
    checks: Sequence[tuple[Check, OutcomesBySide]],
    changed: ChangedTests,
    services: Sequence[str] = (),
) -> Evidence:
    """Builds the evidence for a change. Its grade is the first in `Grade` that any check gets."""
    all_results = [merge_reruns(check, outcomes) for check, outcomes in checks]
    per_check = [_observe_check(results, changed, services) for results in all_results]
    everything = [*per_check, _observe_change(all_results, changed)]

    def gather(kind: str) -> list[Observation]:
        # Without duplicates, since every check reports a failed `setup` in the same words.
        observed = (each for found in everything for each in getattr(found, kind))
        return _with_few_outputs({(each.check, each.test, each.why): each for each in observed}.values())

    return Evidence(
        grade=min((found.grade for found in everything), key=list(Grade).index),
        base=base,
        head=head,
        checks=[
            CheckResult(
                name=check.name,
                command=check.run,
                grade=found.grade,
                base=outcomes[Side.BASE][0].totals(),
                head=results.head.totals(),
            )
            for (check, outcomes), results, found in zip(checks, all_results, per_check, strict=True)
        ],
        fixed=gather("fixed"),
        exercised=gather("exercised"),
        unused_names=sorted(changed.new_names.unused),
        broken=gather("broken"),
        weakened=gather("weakened"),
        unusable=gather("unusable"),
        flaky=_with_few_outputs(each for results in all_results for each in results.flaky),
        old_failures=sum(found.old_failures for found in per_check),
        notes=list(dict.fromkeys(note for found in everything for note in found.notes)),
    )


def _with_few_outputs(observations: Iterable[Observation]) -> list[Observation]:
    found = list(observations)
    return found[:MAX_OUTPUTS] + [each.model_copy(update={"output": ""}) for each in found[MAX_OUTPUTS:]]


def differences(
    check: Check, outcomes: OutcomesBySide, changed: ChangedTests, services: Sequence[str] = ()
) -> Observations:
    """What one check's outcomes so far show about the change."""
    return _observe_check(merge_reruns(check, outcomes), changed, services)


def sides_to_rerun(outcomes: OutcomesBySide, found: Observations) -> set[Side]:
    """The sides to run a second time, to confirm that the `differences` between them are not flaky."""
    sides: set[Side] = set()
    if found.broken:
        sides |= {Side.BASE, Side.HEAD}
    if found.weakened:
        sides |= {Side.BASE, Side.HEAD, Side.OLD_TESTS}
    if found.fixed or found.exercised:
        sides |= {Side.HEAD, Side.OLD_CODE}
    return {side for side in sides if len(outcomes.get(side, ())) == 1}


def _observe_check(results: SideResults, changed: ChangedTests, services: Sequence[str]) -> Observations:
    found = _compare_sides(results, changed)
    account_for_needs(results, found, services, changed)
    return found


def _compare_sides(results: SideResults, changed: ChangedTests) -> Observations:
    if found := _when_head_has_no_result(results):
        return found
    compare = _by_exit_status if results.head.tests is None else _by_report
    found = compare(results, changed)
    if results.base.ending != "exit":
        found.notes.append(f"`{results.check.name}` gave no result on base, so no test could be compared.")
    if (old := results.old_code) and old.ending == "setup" and results.base.ending != "setup":
        if commands.could_not_load(old) and results.head.exit_code == 0:
            found.exercised.append(results.about_check("cannot load on base's code", old.output))
        else:
            found.notes.append(f"`setup` failed for {Side.OLD_CODE}, so that run could not tell.")
    # If `setup` compiles the tests, then original tests that no longer fit the code fail there.
    if (old := results.old_tests) and _never_started(old) and not _never_started(results.base):
        found.weakened.append(results.about_check("cannot start with its original tests", old.output))
    if results.flaky_sides:
        found.fixed, found.exercised = [], []
    return found


def _never_started(outcome: CheckOutcome) -> bool:
    return outcome.ending == "setup" or bool(commands.missing_programs(outcome))


def _when_head_has_no_result(results: SideResults) -> Observations | None:
    """The observations for a check that gave no result on head. None if it gave one."""
    base, head = results.base, results.head
    if head.ending == "exit" and head.tests is None and base.tests is not None:
        is_new, what, fix = True, head.refusal or "writes no test report", WRITE_A_REPORT
    elif problem := why_no_result(head):
        is_new, (what, fix) = _got_further(base, than=head), problem
    else:
        return None
    name = "setup" if head.ending == "setup" else results.check.name
    output = excerpt(head.output)
    if is_new and Side.BASE not in results.flaky_sides:
        return Observations(broken=[Observation(check=name, why=f"{what}, unlike on base", output=output)])
    why = f"{what}, and base is no better. {fix} in {POLICY_PATH}"
    return Observations(unusable=[Observation(check=name, why=why, output=output)])


def _got_further(base: CheckOutcome, than: CheckOutcome) -> bool:
    """Whether base got past what stopped the other run."""
    if than.ending == "setup":
        return base.ending != "setup"
    if than.ending == "timeout":
        return base.ending == "exit"
    if than.refusal:
        return base.exit_code == 0 and not base.refusal
    return base.ending == "exit" and base.exit_code not in (126, 127) and not commands.missing_programs(base)


def _by_report(results: SideResults, changed: ChangedTests) -> Observations:
    base, head, tests = results.base, results.head, Comparison(results, changed)
    found = Observations(broken=list(tests.broken()))
    if found.broken and base.tests is None and base.exit_code != 0:
        why = "has failing tests, and no report from base to say whether they are new. Fix the check on base"
        return Observations(unusable=[results.about_check(why, base.output)])
    new = {each.test for each in found.broken}
    found.old_failures = sum(case.failures for test, case in head.cases.items() if test not in new)
    if only_lints(results.check.run):
        return _by_output(results, changed, found) if results.head_fails_outside_tests else found

    found.fixed, found.exercised = list(tests.fixed()), list(tests.exercised())
    found.weakened, found.unusable = list(tests.weakened()), list(tests.never_ran())
    old_code, old_tests = results.old_code, results.old_tests
    if old_code and old_code.ending == "timeout" and head.exit_code == 0:
        found.fixed.append(results.about_check("times out on base's code"))
    if old_tests and base.totals().passed and _fails_unreported(results, old_tests):
        found.weakened.append(results.about_check("fails with its original tests", old_tests.output))
    if not any(case.passes for case in head.cases.values()):
        why = f"{NO_PASSING_TEST.what}. {NO_PASSING_TEST.fix} in {POLICY_PATH}"
        found.unusable.append(results.about_check(why, head.output))
        if head.exit_code == 5 or base.fails_outside_tests:  # Pytest's exit code for finding no test.
            return found
    elif not found.broken and (stopped := _why_stopped_early(results.check, head)):
        found.unusable.append(results.about_check(stopped))
    return _by_output(results, changed, found) if results.head_fails_outside_tests else found


def _why_stopped_early(check: Check, head: CheckOutcome) -> str | None:
    """Says how an old failure keeps a part of the check from running, and the fix. None if it all ran."""
    if commands.stopped_early(head):
        return (
            "stops at an old failure, which could hide a new one. Take `-x` or `--maxfail` out of its `run`"
        )
    if crashed := head.crashed_tests:
        return (
            f"crashes in `{crashed[0]}`, as on base, so the tests after it never run. Fix or skip that test"
        )
    if later := commands.steps_not_reached(check, head):
        return f"stops at an old failure, so `{later[0]}` never runs. Make that a check of its own"
    return None


def _fails_unreported(results: SideResults, outcome: CheckOutcome) -> bool:
    """Whether a run with swapped tests failed outside any reported test, or wrote no report."""
    if outcome.exit_code == 0:
        return outcome.tests is None
    failed_already = results.base.fails_outside_tests or results.head.fails_outside_tests
    is_new = outcome.tests is None or not failed_already
    return is_new and outcome.fails_outside_tests and commands.failed_in_tests(results.check, outcome)


def _by_exit_status(results: SideResults, changed: ChangedTests) -> Observations:
    check, base, head = results.check, results.base, results.head
    found = Observations() if head.exit_code == 0 else _by_output(results, changed, Observations())
    if not commands.runs_tests(check, base, head):
        # Only suites are run with base's test files, so nothing shows whether an edited script matters.
        scripts = commands.scripts_run_by(check) if base.exit_code == 0 else []
        why = "is run by the check, and was changed"
        found.weakened += [results.about_test(path, why) for path in scripts if path in changed.tests]
        return found
    found.notes.append(f"`{check.name}` wrote no test report, so it was not compared test by test.")
    must_show_a_pass = head.exit_code != 0 or commands.passed_a_test(base)
    if commands.ran_no_test(head) or (must_show_a_pass and not commands.passed_a_test(head)):
        if found.grade is Grade.CHECKED:
            why = f"shows no passing test. {WRITE_A_REPORT} in {POLICY_PATH}"
            found.unusable.append(results.about_check(why, head.output))
        return found
    if base.exit_code == 0:
        found.weakened += [results.about_test(test, "was deleted") for test in changed.removed]
    if (old := results.old_tests) and _fails_more(check, old, than=base):
        found.weakened.append(results.about_check("fails with its original tests", old.output))
    if (old := results.old_code) and _fails_more(check, old, than=head):
        if commands.could_not_load(old):
            found.exercised.append(results.about_check("cannot load on base's code", old.output))
        elif changed.new_names.explain(old.output):
            found.exercised.append(results.about_check(USES_A_NEW_NAME, old.output))
        else:
            found.fixed.append(results.about_check("fails on base's code", old.output))
    return found


def _fails_more(check: Check, outcome: CheckOutcome, than: CheckOutcome) -> bool:
    return commands.failed_in_tests(check, outcome) and (
        than.exit_code == 0 or bool(diagnostics.newly_failing(than.output, outcome.output))
    )


def _by_output(results: SideResults, changed: ChangedTests, found: Observations) -> Observations:
    """Adds to `found` what the check's output shows, when it fails on head and no reported test failed."""
    base, head = results.base, results.head
    if base.exit_code == 0 and Side.BASE not in results.flaky_sides:
        found.broken.append(results.about_check(f"exits with {head.exit_code}, unlike on base", head.output))
        return found
    if (new := _new_problems(results, changed)) is None:
        why = "fails on both sides, and its output does not tell what is new. Make it pass on base"
        why += f". Or: {WRITE_A_REPORT}" if head.tests is None else ""
        found.unusable.append(results.about_check(why, head.output))
    elif new:
        found.broken.append(results.about_check("reports problems that base does not have", "\n".join(new)))
    else:
        found.old_failures += 1
        found.notes.append(f"`{results.check.name}` fails on base too, and the change adds nothing to that.")
    return found


def _new_problems(results: SideResults, changed: ChangedTests) -> list[str] | None:
    """The lines of head's output that report a problem that base's does not. None if that cannot be told."""
    check, base, head = results.check, results.base, results.head
    if base.exit_code in (0, None):
        return None
    is_suite = commands.runs_tests(check, base, head)
    if is_suite and head.tests is None:
        return diagnostics.newly_failing(base.output, head.output)
    new = diagnostics.new_diagnostics(base.output, head.output, changed.moved)
    if not (is_suite and new):
        return new
    # A test runner names files in its progress and in its table of coverage too, and those are no problems.
    from_linter = diagnostics.with_line_numbers(new) if commands.has_a_linter(check) else []
    return from_linter or None


def _observe_change(all_results: list[SideResults], changed: ChangedTests) -> Observations:
    """The observations that belong to no single check."""
    settings = [Observation(check=path, why="has changed test runner settings") for path in changed.settings]
    found = Observations(weakened=settings, unusable=list(_test_files_not_run(all_results, changed)))
    if not all_results:
        why = f"none is configured or detected. List your test command under `checks` in {POLICY_PATH}"
        found.unusable.append(Observation(check="checks", why=why))
    if unswapped := [path for path in changed.in_source if path not in changed.swapped_in_source]:
        found.notes.append(
            f"Tests live inside {quoted_names(unswapped)}, so the runs that swap "
            "tests between base and head could not tell whether they show the change or were weakened. "
            "Read their diff."
        )
    return found


def _test_files_not_run(all_results: list[SideResults], changed: ChangedTests) -> Iterator[Observation]:
    """The changed test files that no check ran, if the reports name files well enough to tell."""
    suites = [each for each in all_results if commands.runs_tests(each.check, each.base, each.head)]
    if not changed.touched or any(results.head.tests is None for results in suites):
        return
    cases = [case for results in suites for case in results.head.cases.values()]
    passed_places = {case.place for case in cases if case.status is CaseStatus.PASSED}
    if "" in passed_places:
        return
    modules = PathIndex(changed.modules)
    reported = modules.holding(case.place for case in cases)
    languages = {PurePosixPath(path).suffix for path in modules.holding(passed_places)}
    for path in changed.touched:
        if path not in reported and PurePosixPath(path).suffix in languages:
            why = f"is new or changed, but no check runs it. Add one that does to `checks` in {POLICY_PATH}"
            yield Observation(check="checks", test=path, why=why)
