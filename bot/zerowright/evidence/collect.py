"""The evidence for a change: which runs it takes, and what they came to."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from zerowright.core.config.policy import Check
from zerowright.core.errors import ConfigError
from zerowright.core.evidence import Evidence, Grade
from zerowright.core.text import excerpt
from zerowright.environment.environments import Environments
from zerowright.evidence import commands
from zerowright.evidence.changed_tests import ChangedTests, changed_tests
from zerowright.evidence.grading import grade, sides_to_rerun
from zerowright.evidence.outcome import CheckOutcome
from zerowright.evidence.problems import failing_tests
from zerowright.evidence.runner import outcomes
from zerowright.evidence.sides import OutcomesBySide, Side

_FAILURES_SHOWN = 20
_LARGEST_SOURCE = 20_000_000


def collect_evidence(environments: Environments, base: str, head: str) -> Evidence:
    """`base` is the merge base."""
    mirror, checks = environments.mirror, environments.policy.checks or []
    changed = _changed_tests(environments, base, head)
    commits = {Side.BASE: base, Side.HEAD: head, Side.OLD_CODE: base, Side.OLD_TESTS: head}
    if changed.tests and checks:
        commits[Side.OLD_CODE] = mirror.graft(base, head, changed.tests)
        commits[Side.OLD_TESTS] = mirror.graft(head, base, changed.tests)
    samples = _Samples(environments, commits)

    samples.take(Side.BASE, checks)
    samples.take(Side.HEAD, checks)
    while True:
        # A rerun can fix head, and only then is there reason to swap the tests.
        suites = [check for check in checks if _is_worth_swapping(check, samples.runs(check))]
        samples.take(Side.OLD_CODE, suites)
        samples.take(Side.OLD_TESTS, suites)
        doubted = {check.name: sides_to_rerun(check, samples.runs(check), changed) for check in checks}
        evidence = grade(base, head, [(check, samples.runs(check)) for check in checks], changed)
        if not any(doubted.values()):
            return evidence.model_copy(update={"notes": [*evidence.notes, *mirror.absent(head)]})
        # No change fails from memory: base may have broken since it was stored, as when a date passes.
        afresh = evidence.grade is Grade.FAILED
        for side in Side:
            due = [check for check in checks if side in doubted[check.name]]
            samples.take(side, due, rerun=True, afresh=afresh)


def missing_tools(environments: Environments, commit: str) -> list[str]:
    """The programs and Python modules that `setup` or a check calls for, and the sandbox lacks."""
    found = outcomes(environments, commit, environments.policy.checks or [], commit[:7])
    return list(dict.fromkeys(name for outcome in found.values() for name in commands.missing(outcome)))


def run_check(environments: Environments, commit: str, name: str) -> str:
    """One check's result, as text for an agent."""
    checks = {check.name: check for check in environments.policy.checks or []}
    if name not in checks:
        return f"There is no check named `{name}`. The checks are: {', '.join(checks) or 'none'}."
    outcome = outcomes(environments, commit, [checks[name]], commit[:7])[name]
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

    def __init__(self, environments: Environments, commits: dict[Side, str]) -> None:
        self._environments = environments
        self._commits = commits
        self._trees = {side: environments.mirror.tree(commit) for side, commit in commits.items()}
        self._taken: dict[tuple[str, str], list[CheckOutcome]] = defaultdict(list)

    def take(self, side: Side, checks: Sequence[Check], *, rerun: bool = False, afresh: bool = False) -> None:
        tree = self._trees[side]
        if due := [check for check in checks if len(self._taken[tree, check.name]) == int(rerun)]:
            for name, outcome in outcomes(
                self._environments, self._commits[side], due, side, rerun=rerun, afresh=afresh
            ).items():
                self._taken[tree, name].append(outcome)

    def runs(self, check: Check) -> OutcomesBySide:
        return {side: taken for side, tree in self._trees.items() if (taken := self._taken[tree, check.name])}


def _is_worth_swapping(check: Check, runs: OutcomesBySide) -> bool:
    ended = [
        outcome for outcome in runs[Side.HEAD] if outcome.ending == "exit" and not commands.missing(outcome)
    ]
    return bool(ended) and commands.runs_tests(check, *runs[Side.BASE], *ended)


def _changed_tests(environments: Environments, base: str, head: str) -> ChangedTests:
    mirror = environments.mirror

    def text(commit: str, path: str) -> str:
        try:
            return (mirror.read(commit, path, limit=_LARGEST_SOURCE) or b"").decode(errors="replace")
        except ConfigError:  # So large a file is generated, and nobody's tests.
            return ""

    @cache
    def read(path: str) -> tuple[str, str]:
        return text(base, path), text(head, path)

    return changed_tests(environments.policy, mirror.files(base), mirror.files(head), read)
