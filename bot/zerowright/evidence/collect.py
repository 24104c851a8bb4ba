"""Decides which checks to run on which commits, runs them, and returns the graded evidence."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from zerowright.core.config.policy import Check, Policy
from zerowright.core.errors import ConfigError
from zerowright.core.evidence import Evidence, Grade
from zerowright.core.text import excerpt
from zerowright.environment.environments import Environments
from zerowright.evidence import commands
from zerowright.evidence.changed_tests import ChangedTests, changed_tests
from zerowright.evidence.grading import grade, sides_to_rerun
from zerowright.evidence.outcome import CheckOutcome
from zerowright.evidence.problems import failing_tests
from zerowright.evidence.runner import run_cached
from zerowright.evidence.scope import scope_of
from zerowright.evidence.sides import OutcomesBySide, Side
from zerowright.workspace.mirror import Mirror

_FAILURES_SHOWN = 20
_MAX_SOURCE_BYTES = 20_000_000


def collect_evidence(environments: Environments, base: str, head: str) -> Evidence:
    """Runs the checks on each `Side`, reruns those that differ, and grades. `base` is the merge base."""
    mirror = environments.mirror
    paths = [change.path for change in mirror.changes(base, head)]
    scope = scope_of(environments.policy.checks or [], paths)
    if reason := scope.nothing_to_run:
        return Evidence(grade=Grade.UNCHECKED, base=base, head=head, unusable=[reason], notes=scope.notes)
    checks, services = scope.checks, environments.policy.services
    changed = _changed_tests(mirror, environments.policy, base, head)
    commits = {Side.BASE: base, Side.HEAD: head, Side.OLD_CODE: base, Side.OLD_TESTS: head}
    if changed.tests and checks:
        commits[Side.OLD_CODE] = mirror.copy_paths(base, head, changed.tests)
        commits[Side.OLD_TESTS] = mirror.copy_paths(head, base, changed.tests)
    collected = _Outcomes(environments, commits)

    collected.run(Side.BASE, checks)
    collected.run(Side.HEAD, checks)
    while True:
        # This is in the loop because head may finish only when it is rerun.
        suites = [check for check in checks if _needs_swapped_runs(check, collected.of(check))]
        collected.run(Side.OLD_CODE, suites)
        collected.run(Side.OLD_TESTS, suites)
        reruns = {
            check.name: sides_to_rerun(check, collected.of(check), changed, services) for check in checks
        }
        evidence = grade(base, head, [(check, collected.of(check)) for check in checks], changed, services)
        if not any(reruns.values()):
            return evidence.model_copy(
                update={"notes": [*evidence.notes, *scope.notes, *mirror.missing_content_notes(head)]}
            )
        # Rerun base before failing a change: its cached result may be stale, as when a date has passed.
        refresh = evidence.grade is Grade.FAILED
        for side in Side:
            due = [check for check in checks if side in reruns[check.name]]
            collected.run(side, due, rerun=True, refresh=refresh)


def missing_tools(environments: Environments, commit: str) -> list[str]:
    """The programs and Python modules that `setup` or a check needs and the sandbox lacks."""
    found = run_cached(environments, commit, environments.policy.checks or [], commit[:7])
    names = (name for outcome in found.values() for name in commands.missing_programs(outcome))
    return list(dict.fromkeys(names))


def run_check(environments: Environments, commit: str, name: str) -> str:
    """Runs one check on a commit, and describes the result as text for an agent."""
    checks = {check.name: check for check in environments.policy.checks or []}
    if name not in checks:
        return f"There is no check named `{name}`. The checks are: {', '.join(checks) or 'none'}."
    outcome = run_cached(environments, commit, [checks[name]], commit[:7])[name]
    if outcome.ending == "setup":
        return f"`{name}` did not run.\n{outcome.output}"
    ending = "timed out" if outcome.ending == "timeout" else f"exited with {outcome.exit_code}"
    lines = [f"`{name}` {ending} after {outcome.seconds:.1f} s."]
    if outcome.refusal:
        lines.append(f"No test was counted: {outcome.refusal}.")
    if (totals := outcome.totals()).reported:
        lines.append(f"{totals.passed} passed, {totals.failed} failed, {totals.skipped} skipped.")
        lines += [f"Failed: {test}" for test in failing_tests(outcome)[:_FAILURES_SHOWN]]
    return "\n".join([*lines, excerpt(outcome.output, 12_000)]).rstrip()


class _Outcomes:
    """The outcomes collected so far. Sides that have the same git tree share them, errors included."""

    def __init__(self, environments: Environments, commits: dict[Side, str]) -> None:
        self._environments = environments
        self._commits = commits
        self._trees = {side: environments.mirror.tree(commit) for side, commit in commits.items()}
        self._found: dict[tuple[str, str], list[CheckOutcome]] = defaultdict(list)

    def run(self, side: Side, checks: Sequence[Check], *, rerun: bool = False, refresh: bool = False) -> None:
        """Runs the checks that have no outcome on this side yet or, with `rerun`, exactly one."""
        commit, tree = self._commits[side], self._trees[side]
        if due := [check for check in checks if len(self._found[tree, check.name]) == int(rerun)]:
            outcomes = run_cached(self._environments, commit, due, side, rerun=rerun, refresh=refresh)
            for name, outcome in outcomes.items():
                self._found[tree, name].append(outcome)

    def of(self, check: Check) -> OutcomesBySide:
        return {side: found for side, tree in self._trees.items() if (found := self._found[tree, check.name])}


def _needs_swapped_runs(check: Check, outcomes: OutcomesBySide) -> bool:
    """Whether to run the check with the test files swapped: it is a test suite, and it finished on head."""
    exited = [outcome for outcome in outcomes[Side.HEAD] if outcome.ending == "exit"]
    finished = [outcome for outcome in exited if not commands.missing_programs(outcome)]
    return bool(finished) and commands.runs_tests(check, *outcomes[Side.BASE], *finished)


def _changed_tests(mirror: Mirror, policy: Policy, base: str, head: str) -> ChangedTests:
    def text(commit: str, path: str) -> str:
        try:
            return (mirror.read(commit, path, limit=_MAX_SOURCE_BYTES) or b"").decode(errors="replace")
        except ConfigError:  # A file over the limit is generated, and holds no tests.
            return ""

    @cache
    def read(path: str) -> tuple[str, str]:
        return text(base, path), text(head, path)

    return changed_tests(policy, mirror.files(base), mirror.files(head), read)
