"""Formats a change's evidence as a receipt, in text or in JSON."""

from zerowright.core.evidence import Evidence, Observation

MAX_LISTED = 30


def as_text(evidence: Evidence) -> str:
    lines = [
        f"{evidence.grade.upper()}  {evidence.grade.meaning}",
        f"Commit {evidence.head[:12]}, against {evidence.base[:12]}",
    ]
    for heading, found in evidence.sections:
        lines += ["", f"{heading} ({len(found)})"]
        lines += [f"  {each.name}{f': {each.why}' if each.why else ''}" for each in found[:MAX_LISTED]]
        lines += [f"  and {len(found) - MAX_LISTED} more"] if len(found) > MAX_LISTED else []
    for each in [each for each in evidence.broken + evidence.unusable if each.output][:3]:
        lines += ["", f"Output of {each.name}", *(f"  | {line}" for line in each.output.splitlines()[-15:])]
    for check in evidence.checks:
        lines += ["", f"{check.name}: {check.command}", f"  base  {check.base}", f"  head  {check.head}"]
    return "\n".join(
        [*lines, "", *evidence.all_notes, f"Run it again: {evidence.rerun_command}", evidence.LIMIT]
    )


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
        "old_failures": evidence.old_failures,
        "checks": [check.model_dump(mode="json") for check in evidence.checks],
        "notes": [*(f"{each.name}: {each.why}" for each in evidence.unusable), *evidence.notes],
    }
