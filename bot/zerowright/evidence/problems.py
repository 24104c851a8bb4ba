"""What one run of a check says by itself, with no other side to compare it with. Pure."""

from typing import NamedTuple

from zerowright.core.config.policy import Check
from zerowright.evidence import commands
from zerowright.evidence.outcome import CheckOutcome

WRITE_A_REPORT = "Have its `run` write JUnit XML to $ZERO_JUNIT"


class CheckProblem(NamedTuple):
    what: str
    """Follows the check's name."""
    fix: str
    """What to do in the policy."""


NO_PASSING_TEST = CheckProblem("has no passing test", "Add one, or fix `setup` or the check's `run`")


def why_no_result(outcome: CheckOutcome) -> CheckProblem | None:
    """Why it gave no result."""
    if outcome.ending == "setup":
        return CheckProblem("fails", "Fix `setup`")
    if outcome.ending == "timeout":
        return CheckProblem("times out", "Raise the check's `minutes`")
    if outcome.refusal:
        return CheckProblem(outcome.refusal, WRITE_A_REPORT)
    if (tools := commands.missing(outcome)) or outcome.exit_code in (126, 127):
        what = f"cannot run `{tools[0]}`" if tools else "cannot run"
        return CheckProblem(what, "Install it in `setup`, or fix `run`")
    return None


def why_empty(check: Check, outcome: CheckOutcome) -> CheckProblem | None:
    """For a suite in which no test passed, and none failed either."""
    if not commands.runs_tests(check, outcome) or failing_tests(outcome):
        return None
    is_empty = commands.ran_no_test(outcome) if outcome.tests is None else not outcome.tally().passed
    return NO_PASSING_TEST if is_empty else None


def failing_tests(outcome: CheckOutcome) -> list[str]:
    return [test for test, case in outcome.cases.items() if case.failures]
