"""Formats a change's evidence as a receipt, in text or in JSON."""

from collections.abc import Sequence

from zerowright.core import receipt
from zerowright.core.evidence import Evidence, Observation
from zerowright.core.mutants import Mutants

MAX_LISTED = 30


def as_text(evidence: Evidence) -> str:
    """The receipt that `verify` prints."""
    lists = receipt.problems(evidence) + receipt.results(evidence)
    first = f"{receipt.grade_label(evidence).upper()}  {receipt.meaning(evidence)}"
    return "\n".join([first, *details(evidence, lists)])


def details(
    evidence: Evidence, lists: list[tuple[str, list[Observation]]], more: Sequence[str] = ()
) -> list[str]:
    """The lines of a receipt after its first. `more` follows the lists of tests."""
    lines = [f"Commit {evidence.head[:12]}, against {evidence.base[:12]}"]
    for heading, found in lists:
        lines += ["", f"{heading} ({len(found)})"]
        lines += [f"  {each.name}{f': {each.why}' if each.why else ''}" for each in found[:MAX_LISTED]]
        lines += [f"  and {len(found) - MAX_LISTED} more"] if len(found) > MAX_LISTED else []
    lines += [*more, *_mutants(evidence.mutants)]
    for each in [each for each in evidence.broken + evidence.unusable if each.output][:3]:
        lines += ["", f"Output of {each.name}", *(f"  | {line}" for line in each.output.splitlines()[-15:])]
    for check in evidence.checks:
        lines += ["", f"{check.name}: {check.command}", f"  before  {check.base}", f"  after   {check.head}"]
    return [*lines, "", *evidence.all_notes, f"Run it again: {evidence.rerun_command}", evidence.LIMIT]


def _mutants(mutants: Mutants) -> list[str]:
    lines = ["", mutants.summary] if mutants.summary else []
    for each in mutants.missed:
        lines += [f"  {each.place}", *(f"    {line}" for line in each.diff.split("\n"))]
    return lines


def as_json(evidence: Evidence) -> dict[str, object]:
    def names(observations: list[Observation]) -> list[str]:
        return [each.name for each in observations]

    return {
        "grade": evidence.grade.value,
        "base": evidence.base,
        "head": evidence.head,
        "fixed": names(evidence.fixed),
        "exercised": names(evidence.exercised),
        "broken": names(evidence.broken),
        "weakened": names(evidence.weakened),
        "flaky": names(evidence.flaky),
        "mutants": {
            "tried": evidence.mutants.tried,
            "caught": evidence.mutants.caught,
            "missed": [each.model_dump() for each in evidence.mutants.missed],
        },
        "old_failures": evidence.old_failures,
        "checks": [check.model_dump(mode="json") for check in evidence.checks],
        "notes": [*(f"{each.name}: {each.why}" for each in evidence.unusable), *evidence.notes],
    }
