"""Tries a policy once on one commit, and writes it out as a commented `.github/zero.yml`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import StringIO

from ruamel.yaml import YAML

from zerowright.core.config.policy import Policy
from zerowright.core.text import excerpt, one_line
from zerowright.environment.environments import Environments
from zerowright.evidence.needs import need_in, need_of
from zerowright.evidence.outcome import CaseStatus, CheckOutcome
from zerowright.evidence.problems import failing_tests
from zerowright.evidence.runner import run_uncached

_COMMENTS = {
    "tools": "Taken from the machine when the version fits, and otherwise installed.",
    "install": "Fetches dependencies. The result is reused until a manifest changes.",
    "manifests": "More files that `install` reads.",
    "setup": "Builds each commit, after `install`.",
    "services": "Started, empty, for each check.",
    "env": "Variables for every command.",
    "checks": "Run on each change. One that writes a report to $ZERO_JUNIT is compared test by test.",
    "tests": "Test files with unusual names.",
}
KEYS = tuple(_COMMENTS)
"""The keys of the policy that say how a repository runs."""
_NOTHING_TO_SET_UP = "Nothing to install or build. Without this key, commands for that would be detected."
_FAILURES_SHOWN = 5


@dataclass(frozen=True)
class Trial:
    policy: Policy
    commit: str
    outcomes: dict[str, CheckOutcome]
    """By the check's name."""
    by_agent: bool = False
    cannot_fail: tuple[str, ...] = ()
    """The checks that also pass when the repository's files are not there."""

    @classmethod
    def run(cls, environments: Environments, commit: str) -> "Trial":
        ran = run_uncached(environments, commit, environments.policy.checks or [], commit[:7])
        return cls(environments.policy, commit, {check.name: outcome for check, outcome in ran})

    @classmethod
    def run_suggested(cls, environments: Environments, commit: str) -> "Trial":
        """Tries an agent's policy. Each check that passes must also fail in an empty folder."""
        trial, policy = cls.run(environments, commit), environments.policy
        blind = [
            check.model_copy(update={"run": f'cd "$(mktemp -d)"; {check.run}'})
            for check in policy.checks or []
            if trial.outcomes[check.name].exit_code == 0
        ]
        bare = replace(environments, policy=Policy(tools=policy.tools, env=policy.env))
        cannot_fail = tuple(
            check.name
            for check, outcome in run_uncached(bare, commit, blind, "an empty folder, where it must fail")
            # Some runners succeed when they find no test. Their reports show that they found some before.
            if outcome.exit_code == 0 and not (outcome.tests == {} and trial.outcomes[check.name].tests)
        )
        return replace(trial, by_agent=True, cannot_fail=cannot_fail)

    @property
    def passed(self) -> bool:
        return not self.cannot_fail and not any(outcome.has_failure for outcome in self.outcomes.values())

    @property
    def works(self) -> bool:
        """Whether the commands are right: each check passes, or has only a few failing tests of its own."""
        return not self.cannot_fail and all(
            not outcome.has_failure or self._mostly_passes(outcome) for outcome in self.outcomes.values()
        )

    def report(self) -> str:
        """A line for each check, and then why any did not pass."""
        reasons = dict.fromkeys(
            self._reason(name, outcome) for name, outcome in self.outcomes.items() if outcome.has_failure
        )
        blind = [
            f"`{name}` also passes in an empty folder, so it tests nothing." for name in self.cannot_fail
        ]
        return "\n\n".join(["\n".join(self._results()), *reasons, *blind])

    def policy_file(self) -> str:
        """The keys that say how the repository runs, after a comment with the trial's results."""
        values = self.policy.model_dump(mode="json", include=set(_COMMENTS), exclude_defaults=True)
        values = {key: value for key, value in values.items() if value}
        if "install" not in values:
            values.setdefault("setup", [])  # With neither key, both would be detected again.
        source = "Written by an agent" if self.by_agent else "Detected"
        heading = [f"How Zerowright runs this repository. {source}, and tried on {self.commit[:7]}:"]
        heading += [f"  {line}" for line in self._results()]
        parts = ["".join(f"# {line}\n" for line in heading)]
        for key in filter(values.__contains__, _COMMENTS):
            comment = _COMMENTS[key] if values[key] else _NOTHING_TO_SET_UP
            parts.append(f"# {comment}\n{_as_yaml(key, values[key])}")
        return "\n".join(parts)

    def _mostly_passes(self, outcome: CheckOutcome) -> bool:
        """Whether nine tests in ten pass, and none fails to load or lacks a service or a program."""
        totals = outcome.totals()
        return 0 < totals.failed * 9 <= totals.passed and not any(
            case.status is CaseStatus.UNLOADABLE or (case.failures and need_of(case, self.policy.services))
            for case in outcome.cases.values()
        )

    def _results(self) -> Iterator[str]:
        for name, outcome in self.outcomes.items():
            endings = {"setup": "did not run", "timeout": "timed out"}
            ending = endings.get(outcome.ending) or f"{outcome.totals()}"
            yield f"{'FAIL' if outcome.has_failure else 'pass'}  {one_line(name)}: {ending}"

    def _reason(self, name: str, outcome: CheckOutcome) -> str:
        if outcome.ending == "setup":
            return outcome.output
        services = self.policy.services
        needs = [need_of(case, services) for case in outcome.cases.values()]
        if outcome.fails_outside_tests:
            needs.append(need_in(outcome.output, services))
        fixes = dict.fromkeys(f"The sandbox lacks {need.what}. {need.fix}." for need in needs if need)
        if tests := failing_tests(outcome)[:_FAILURES_SHOWN]:
            return "\n".join([f"Failing in `{name}`:", *(f"  {test}" for test in tests), *fixes])
        return "\n".join([f"`{name}` said:", excerpt(outcome.output, 1500), *fixes])


def _as_yaml(key: str, value: object) -> str:
    yaml, text = YAML(), StringIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 100_000  # A command stays on its line.
    yaml.dump({key: value}, text)
    return text.getvalue()
