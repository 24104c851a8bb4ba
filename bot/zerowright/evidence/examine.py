"""The evidence for a change: which runs it takes, and what they came to."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from zerowright.core.errors import ConfigError
from zerowright.core.evidence import Evidence, Grade
from zerowright.core.policy import Check
from zerowright.evidence import commands
from zerowright.evidence.baseline import failing_tests
from zerowright.evidence.grading import doubts, grade
from zerowright.evidence.layout import Layout, survey
from zerowright.evidence.outcome import Outcome, excerpt
from zerowright.evidence.runner import outcomes
from zerowright.evidence.trial import Runs, Side
from zerowright.evidence.workshop import Workshop

_FAILURES_SHOWN = 20
_LARGEST_SOURCE = 20_000_000


def examine(workshop: Workshop, base: str, head: str) -> Evidence:
    """`base` is the merge base."""
    mirror, checks = workshop.mirror, workshop.policy.checks or []
    layout = _layout(workshop, base, head)
    commits = {Side.BASE: base, Side.HEAD: head, Side.OLD_CODE: base, Side.OLD_TESTS: head}
    if layout.tests and checks:
        commits[Side.OLD_CODE] = mirror.graft(base, head, layout.tests)
        commits[Side.OLD_TESTS] = mirror.graft(head, base, layout.tests)
    samples = _Samples(workshop, commits)

    samples.take(Side.BASE, checks)
    samples.take(Side.HEAD, checks)
    while True:
        # A rerun can mend head, and only then is there reason to swap the tests.
        suites = [check for check in checks if _is_worth_swapping(check, samples.runs(check))]
        samples.take(Side.OLD_CODE, suites)
        samples.take(Side.OLD_TESTS, suites)
        doubted = {check.name: doubts(check, samples.runs(check), layout) for check in checks}
        evidence = grade(base, head, [(check, samples.runs(check)) for check in checks], layout)
        if not any(doubted.values()):
            return evidence.model_copy(update={"notes": [*evidence.notes, *mirror.absent(head)]})
        # No change fails from memory: base may have broken since it was stored, as when a date passes.
        afresh = evidence.grade is Grade.FAILED
        for side in Side:
            due = [check for check in checks if side in doubted[check.name]]
            samples.take(side, due, rerun=True, afresh=afresh)


def missing_tools(workshop: Workshop, commit: str) -> list[str]:
    """The programs and Python modules that `setup` or a check calls for, and the sandbox lacks."""
    found = outcomes(workshop, commit, workshop.policy.checks or [], commit[:7])
    return list(dict.fromkeys(name for outcome in found.values() for name in commands.missing(outcome)))


def run_check(workshop: Workshop, commit: str, name: str) -> str:
    """One check's result, as text for an agent."""
    checks = {check.name: check for check in workshop.policy.checks or []}
    if name not in checks:
        return f"There is no check named `{name}`. The checks are: {', '.join(checks) or 'none'}."
    outcome = outcomes(workshop, commit, [checks[name]], commit[:7])[name]
    if outcome.ending == "setup":
        return f"`{name}` did not run.\n{outcome.output}"
    ending = "timed out" if outcome.ending == "timeout" else f"exited with {outcome.exit_code}"
    lines = [f"`{name}` {ending} after {outcome.seconds:.1f} s."]
    if outcome.refusal:
        lines.append(f"No test was counted: {outcome.refusal}.")
    if (tally := outcome.tally()).reported:
        lines.append(f"{tally.passed} passed, {tally.failed} failed, {tally.skipped} skipped.")
        lines += [f"Failed: {test}" for test in failing_tests(outcome)[:_FAILURES_SHOWN]]
    return "\n".join([*lines, excerpt(outcome.output, 12_000)]).rstrip()


class _Samples:
    """The outcomes so far. Sides with the same tree share them, errors included."""

    def __init__(self, workshop: Workshop, commits: dict[Side, str]) -> None:
        self._workshop = workshop
        self._commits = commits
        self._trees = {side: workshop.mirror.tree(commit) for side, commit in commits.items()}
        self._taken: dict[tuple[str, str], list[Outcome]] = defaultdict(list)

    def take(self, side: Side, checks: Sequence[Check], *, rerun: bool = False, afresh: bool = False) -> None:
        tree = self._trees[side]
        if due := [check for check in checks if len(self._taken[tree, check.name]) == int(rerun)]:
            for name, outcome in outcomes(
                self._workshop, self._commits[side], due, side, rerun=rerun, afresh=afresh
            ).items():
                self._taken[tree, name].append(outcome)

    def runs(self, check: Check) -> Runs:
        return {side: taken for side, tree in self._trees.items() if (taken := self._taken[tree, check.name])}


def _is_worth_swapping(check: Check, runs: Runs) -> bool:
    ended = [
        outcome for outcome in runs[Side.HEAD] if outcome.ending == "exit" and not commands.missing(outcome)
    ]
    return bool(ended) and commands.runs_tests(check, *runs[Side.BASE], *ended)


def _layout(workshop: Workshop, base: str, head: str) -> Layout:
    mirror = workshop.mirror

    def text(commit: str, path: str) -> str:
        try:
            return (mirror.read(commit, path, limit=_LARGEST_SOURCE) or b"").decode(errors="replace")
        except ConfigError:  # So large a file is generated, and nobody's tests.
            return ""

    @cache
    def read(path: str) -> tuple[str, str]:
        return text(base, path), text(head, path)

    return survey(workshop.policy, mirror.files(base), mirror.files(head), read)
