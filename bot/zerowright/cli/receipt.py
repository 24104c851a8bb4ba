"""The receipt, for a terminal and for a program."""

from zerowright.core.evidence import Evidence, Observation

SHOWN = 30


def as_text(evidence: Evidence) -> str:
    lines = [
        f"{evidence.grade.upper()}  {evidence.grade.meaning}",
        f"Commit {evidence.head[:12]}, against {evidence.base[:12]}",
    ]
    for heading, remarks in evidence.sections:
        lines += ["", f"{heading} ({len(remarks)})"]
        lines += [f"  {remark.name}{f': {remark.why}' if remark.why else ''}" for remark in remarks[:SHOWN]]
        lines += [f"  and {len(remarks) - SHOWN} more"] if len(remarks) > SHOWN else []
    for remark in [remark for remark in evidence.broken + evidence.unusable if remark.output][:3]:
        lines += [
            "",
            f"Output of {remark.name}",
            *(f"  | {line}" for line in remark.output.splitlines()[-15:]),
        ]
    for check in evidence.checks:
        lines += ["", f"{check.name}: {check.command}", f"  base  {check.base}", f"  head  {check.head}"]
    return "\n".join([*lines, "", *evidence.remarks, f"Run it again: {evidence.rerun}", evidence.LIMIT])


def as_json(evidence: Evidence) -> dict[str, object]:
    def names(remarks: list[Observation]) -> list[str]:
        return [remark.name for remark in remarks]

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
        "notes": [*(f"{remark.name}: {remark.why}" for remark in evidence.unusable), *evidence.notes],
    }
