"""From what the runs of each check came to, to a grade. Pure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from zerowright.core.evidence import CheckResult, Evidence, Grade, Remark
from zerowright.core.policy import POLICY_PATH, Check
from zerowright.evidence import commands, diagnostics
from zerowright.evidence.baseline import NO_PASSING_TEST, WRITE_A_REPORT, obstacle
from zerowright.evidence.comparison import Comparison
from zerowright.evidence.layout import Layout, lies_in
from zerowright.evidence.outcome import Outcome, Status, excerpt
from zerowright.evidence.trial import Runs, Side, Trial, settle


@dataclass
class Verdict:
    broken: list[Remark] = field(default_factory=list)
    unusable: list[Remark] = field(default_factory=list)
    weakened: list[Remark] = field(default_factory=list)
    fixed: list[Remark] = field(default_factory=list)
    exercised: list[Remark] = field(default_factory=list)
    old_failures: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def grade(self) -> Grade:
        rows = (self.broken, self.unusable, self.weakened, self.fixed or self.exercised, True)
        return next(grade for grade, applies in zip(Grade, rows, strict=True) if applies)


def grade(base: str, head: str, checks: Sequence[tuple[Check, Runs]], layout: Layout) -> Evidence:
    trials = [settle(check, runs) for check, runs in checks]
    verdicts = [_judge(trial, layout) for trial in trials]
    everything = [*verdicts, _judge_the_change(trials, layout)]

    def gathered(kind: str) -> list[Remark]:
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
                head=trial.head.tally(),
            )
            for (check, runs), trial, verdict in zip(checks, trials, verdicts, strict=True)
        ],
        fixed=gathered("fixed"),
        exercised=gathered("exercised"),
        broken=gathered("broken"),
        weakened=gathered("weakened"),
        unusable=gathered("unusable"),
        flaky=[remark for trial in trials for remark in trial.flaky],
        old_failures=sum(verdict.old_failures for verdict in verdicts),
        notes=list(dict.fromkeys(note for verdict in everything for note in verdict.notes)),
    )


def doubts(check: Check, runs: Runs, layout: Layout) -> set[Side]:
    """The sides whose results differ, and must be rerun before that counts."""
    verdict = _judge(settle(check, runs), layout)
    sides: set[Side] = set()
    if verdict.broken:
        sides |= {Side.BASE, Side.HEAD}
    if verdict.weakened:
        sides |= {Side.BASE, Side.HEAD, Side.OLD_TESTS}
    if verdict.fixed or verdict.exercised:
        sides |= {Side.HEAD, Side.OLD_CODE}
    return {side for side in sides if len(runs.get(side, ())) == 1}


def _judge(trial: Trial, layout: Layout) -> Verdict:
    if verdict := _without_a_result(trial):
        return verdict
    verdict = _by_exit_status(trial, layout) if trial.head.tests is None else _by_report(trial, layout)
    if trial.unsteady:
        verdict.fixed, verdict.exercised = [], []
    if trial.base.ending != "exit":
        verdict.notes.append(f"`{trial.check.name}` gave no result on base, so no test could be compared.")
    if trial.old_code and trial.old_code.ending == "setup" and trial.base.ending != "setup":
        verdict.notes.append(f"`setup` failed for {Side.OLD_CODE}, so that run could not tell.")
    # A `setup` that compiles the tests is where bent ones show.
    if (old := trial.old_tests) and _never_started(old) and not _never_started(trial.base):
        verdict.weakened.append(trial.remark(None, "cannot start with its original tests", old.output))
    return verdict


def _never_started(outcome: Outcome) -> bool:
    return outcome.ending == "setup" or bool(commands.missing(outcome))


def _without_a_result(trial: Trial) -> Verdict | None:
    """The verdict when head gave nothing to compare."""
    base, head = trial.base, trial.head
    if head.ending == "exit" and head.tests is None and base.tests is not None:
        is_new, what, fix = True, head.refusal or "writes no test report", WRITE_A_REPORT
    elif trouble := obstacle(head):
        is_new, (what, fix) = _got_further(base, than=head), trouble
    else:
        return None
    name = "setup" if head.ending == "setup" else trial.check.name
    if is_new and Side.BASE not in trial.unsteady:
        return Verdict(
            broken=[Remark(check=name, why=f"{what}, unlike on base", output=excerpt(head.output))]
        )
    why = f"{what}, and base is no better. {fix} in {POLICY_PATH}"
    return Verdict(unusable=[Remark(check=name, why=why, output=excerpt(head.output))])


def _got_further(base: Outcome, than: Outcome) -> bool:
    """Whether base got past what stopped the other run."""
    if than.ending == "setup":
        return base.ending != "setup"
    if than.ending == "timeout":
        return base.ending == "exit"
    if than.refusal:
        return base.exit_code == 0 and not base.refusal
    return base.ending == "exit" and base.exit_code not in (126, 127) and not commands.missing(base)


def _by_report(trial: Trial, layout: Layout) -> Verdict:
    base, head, tests = trial.base, trial.head, Comparison(trial)
    verdict = Verdict(broken=list(tests.broken()))
    if verdict.broken and base.tests is None and base.exit_code != 0:
        why = "has failing tests, and no report from base to say whether they are new. Mend the check on base"
        return Verdict(unusable=[trial.remark(None, why, base.output)])
    new = {remark.test for remark in verdict.broken}
    verdict.old_failures = sum(case.failures for test, case in head.cases.items() if test not in new)
    if commands.only_lints(trial.check):
        return _as_a_whole(trial, layout, verdict) if head.fails_as_a_whole else verdict

    verdict.fixed, verdict.exercised = list(tests.fixed()), list(tests.exercised())
    verdict.weakened, verdict.unusable = list(tests.weakened()), list(tests.never_ran(layout))
    old_code, old_tests = trial.old_code, trial.old_tests
    if old_code and old_code.ending == "timeout" and head.exit_code == 0:
        verdict.fixed.append(trial.remark(None, "times out on base's code"))
    if old_tests and base.tally().passed and _collapses(trial, old_tests):
        verdict.weakened.append(trial.remark(None, "fails with its original tests", old_tests.output))
    if not any(case.passes for case in head.cases.values()):
        why = f"{NO_PASSING_TEST.what}. {NO_PASSING_TEST.fix} in {POLICY_PATH}"
        verdict.unusable.append(trial.remark(None, why, head.output))
        if head.exit_code == 5 or base.fails_as_a_whole:  # Pytest's exit code for finding no test.
            return verdict
    elif commands.stopped_early(head):
        why = "stops at an old failure, which could hide a new one. Take `-x` or `--maxfail` out of its `run`"
        verdict.unusable.append(trial.remark(None, why))
    elif not verdict.broken and (later := commands.cut_short(trial.check, head)):
        why = f"stops at an old failure, so `{later[0]}` never runs. Make that a check of its own"
        verdict.unusable.append(trial.remark(None, why))
    return _as_a_whole(trial, layout, verdict) if head.fails_as_a_whole else verdict


def _collapses(trial: Trial, outcome: Outcome) -> bool:
    """Whether a suite that reports on base and head goes wrong here in a way that no report shows."""
    if outcome.exit_code == 0:
        return outcome.tests is None
    is_new = outcome.tests is None or not (trial.base.fails_as_a_whole or trial.head.fails_as_a_whole)
    return is_new and outcome.fails_as_a_whole and commands.failed_in_tests(trial.check, outcome)


def _by_exit_status(trial: Trial, layout: Layout) -> Verdict:
    check, base, head = trial.check, trial.base, trial.head
    verdict = Verdict() if head.exit_code == 0 else _as_a_whole(trial, layout, Verdict())
    if not commands.runs_tests(check, base, head):
        # It gets no run with base's files, which would show whether the edit matters.
        edited = [path for path in commands.scripts(check) if path in layout.tests and base.exit_code == 0]
        verdict.weakened += [trial.remark(path, "is run by the check, and was changed") for path in edited]
        return verdict
    verdict.notes.append(f"`{check.name}` wrote no test report, so it was not compared test by test.")
    must_show_a_pass = head.exit_code != 0 or commands.passed_a_test(base)
    if commands.ran_no_test(head) or (must_show_a_pass and not commands.passed_a_test(head)):
        if verdict.grade is Grade.CHECKED:
            why = f"shows no passing test. {WRITE_A_REPORT} in {POLICY_PATH}"
            verdict.unusable.append(trial.remark(None, why, head.output))
        return verdict
    if base.exit_code == 0:
        verdict.weakened += [trial.remark(test, "was deleted") for test in layout.removed]
    if (old := trial.old_tests) and _fails_more(check, old, than=base):
        verdict.weakened.append(trial.remark(None, "fails with its original tests", old.output))
    if (old := trial.old_code) and _fails_more(check, old, than=head):
        if commands.could_not_load(old):
            verdict.exercised.append(trial.remark(None, "cannot load on base's code", old.output))
        else:
            verdict.fixed.append(trial.remark(None, "fails on base's code", old.output))
    return verdict


def _fails_more(check: Check, outcome: Outcome, than: Outcome) -> bool:
    return commands.failed_in_tests(check, outcome) and (
        than.exit_code == 0 or bool(diagnostics.newly_failing(than.output, outcome.output))
    )


def _as_a_whole(trial: Trial, layout: Layout, verdict: Verdict) -> Verdict:
    """Adds what follows when the check fails on head and no reported test accounts for it."""
    base, head = trial.base, trial.head
    if base.exit_code == 0 and Side.BASE not in trial.unsteady:
        verdict.broken.append(trial.remark(None, f"exits with {head.exit_code}, unlike on base", head.output))
        return verdict
    if base.exit_code in (0, None):
        new = None
    elif head.tests is None and commands.runs_tests(trial.check, base, head):
        new = diagnostics.newly_failing(base.output, head.output)
    else:
        new = diagnostics.introduced(base.output, head.output, layout.moved)
    if new is None:
        why = "fails on both sides, and its output does not tell what is new. Make it pass on base. Or: "
        verdict.unusable.append(trial.remark(None, why + WRITE_A_REPORT, head.output))
    elif new:
        verdict.broken.append(trial.remark(None, "reports problems that base does not have", "\n".join(new)))
    else:
        verdict.old_failures += 1
        verdict.notes.append(f"`{trial.check.name}` fails on base too, and the change adds nothing to that.")
    return verdict


def _judge_the_change(trials: list[Trial], layout: Layout) -> Verdict:
    """What belongs to no single check."""
    verdict = Verdict(
        weakened=[Remark(check=path, why="has changed test runner settings") for path in layout.settings],
        unusable=list(_unvisited(trials, layout)),
    )
    if not trials:
        why = f"none is configured or detected. List your test command under `checks` in {POLICY_PATH}"
        verdict.unusable.append(Remark(check="checks", why=why))
    if layout.in_source:
        verdict.notes.append(
            f"Tests live inside {', '.join(f'`{path}`' for path in layout.in_source)}, so the runs that swap "
            "tests between base and head could not tell whether they show the change or were bent. "
            "Read their diff."
        )
    return verdict


def _unvisited(trials: list[Trial], layout: Layout) -> Iterator[Remark]:
    """Touched test files that no check ran, where the reports name files well enough to tell."""
    suites = [trial for trial in trials if commands.runs_tests(trial.check, trial.base, trial.head)]
    if any(trial.head.tests is None for trial in suites):
        return
    cases = [case for trial in suites for case in trial.head.cases.values()]
    places = {case.place for case in cases}
    placed = {case.place for case in cases if case.status is Status.PASSED}
    for path in layout.touched:
        if "" in placed or any(lies_in(place, path) for place in places):
            continue
        alike = [module for module in layout.modules if module.endswith(path[path.rfind(".") :])]
        if any(lies_in(place, module) for place in placed for module in alike):
            why = f"is new or changed, but no check runs it. Add one that does to `checks` in {POLICY_PATH}"
            yield Remark(check="checks", test=path, why=why)
