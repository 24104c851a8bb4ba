"""Finds what is wrong with a single run of a check, such as a time-out, and says how to fix it."""

from typing import NamedTuple

from zerowright.core.config.policy import Check
from zerowright.evidence import commands
from zerowright.evidence.outcome import CheckOutcome

WRITE_A_REPORT = "Have its `run` write JUnit XML to $ZERO_JUNIT"


class CheckProblem(NamedTuple):
    what: str
    """Continues a sentence that starts with the check's name, as in "times out" or "fails"."""
    fix: str
    """What to change in the policy."""


NO_PASSING_TEST = CheckProblem("has no passing test", "Add one, or fix `setup` or the check's `run`")


def why_no_result(outcome: CheckOutcome) -> CheckProblem | None:
    if outcome.ending == "setup":
        return CheckProblem("fails", "Fix `install` or `setup`")
    if outcome.ending == "timeout":
        return CheckProblem("times out", "Raise the check's `minutes`")
    if outcome.refusal:
        return CheckProblem(outcome.refusal, WRITE_A_REPORT)
    if commands.lacks_its_dir(outcome):
        return CheckProblem("has a `dir` that does not exist", "Fix `dir`")
    if (tools := commands.missing_programs(outcome)) or outcome.exit_code in (126, 127):
        what = f"cannot run `{tools[0]}`" if tools else "cannot run"
        return CheckProblem(what, "Install it in `setup`, or fix `run`")
    return None


def why_empty(check: Check, outcome: CheckOutcome) -> CheckProblem | None:
    """The problem with a suite in which no test passed or failed. None for any other check."""
    if not commands.runs_tests(check, outcome) or failing_tests(outcome):
        return None
    is_empty = commands.ran_no_test(outcome) if outcome.tests is None else not outcome.totals().passed
    return NO_PASSING_TEST if is_empty else None


def failing_tests(outcome: CheckOutcome) -> list[str]:
    return [test for test, case in outcome.cases.items() if case.failures]
