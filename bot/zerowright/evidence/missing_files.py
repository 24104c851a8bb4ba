"""Keeps a submodule or LFS file that could not be fetched from deciding a grade."""

from zerowright.core.evidence import Evidence, Grade, Observation
from zerowright.environment.external_files import ExternalFiles
from zerowright.evidence.comparison import NEW_AND_FAILS


def allow_for_missing_files(evidence: Evidence, files: ExternalFiles) -> Evidence:
    """Notes what is missing, and takes out of the grade every failure that it could explain."""
    notes = list(dict.fromkeys([*files.notes(evidence.head), *files.notes(evidence.base)]))
    evidence = evidence.model_copy(update={"notes": [*evidence.notes, *notes]})
    why, checks = "", list[str]()
    if set(files.missing(evidence.base)) != set(files.missing(evidence.head)):
        why = "differs between base and head, but they do not lack the same submodules and Git LFS files."
        checks = [each.check for each in [*evidence.broken, *evidence.fixed, *evidence.exercised]]
    no_old_test_broke = all(each.why == NEW_AND_FAILS for each in evidence.broken)
    if not checks and files.missing(evidence.head) and no_old_test_broke:
        why = "has failing tests, which may need the submodules or Git LFS files that could not be fetched."
        checks = [each.name for each in evidence.checks if each.head.exit_code or each.head.failed]
    if not checks:
        return evidence
    unusable = [Observation(check=name, why=why) for name in dict.fromkeys(checks)]
    results = [
        each.model_copy(update={"grade": Grade.UNCHECKED}) if each.name in checks else each
        for each in evidence.checks
    ]
    return evidence.model_copy(
        update={
            "grade": Grade.UNCHECKED,
            "checks": results,
            "unusable": [*evidence.unusable, *unusable],
            "broken": [],
            "fixed": [],
            "exercised": [],
            "old_failures": 0,
        }
    )
