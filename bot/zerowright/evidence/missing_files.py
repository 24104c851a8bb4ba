"""Keeps a submodule or LFS file that could not be fetched from deciding a grade."""

from zerowright.core.evidence import Evidence, Grade, Observation
from zerowright.environment.external_files import ExternalFiles


def allow_for_missing_files(evidence: Evidence, files: ExternalFiles) -> Evidence:
    """Notes what is missing. If base and head lack different files, that could explain any difference."""
    notes = list(dict.fromkeys([*files.notes(evidence.head), *files.notes(evidence.base)]))
    evidence = evidence.model_copy(update={"notes": [*evidence.notes, *notes]})
    differ = set(files.missing(evidence.base)) != set(files.missing(evidence.head))
    if not (differ and (evidence.broken or evidence.fixed)):
        return evidence
    why = "differs between base and head, but they do not lack the same submodules and Git LFS files."
    checks = dict.fromkeys(each.check for each in [*evidence.broken, *evidence.fixed])
    unusable = [Observation(check=name, why=why) for name in checks]
    results = [
        each.model_copy(update={"grade": Grade.UNCHECKED}) if each.name in checks else each
        for each in evidence.checks
    ]
    changes = {"checks": results, "broken": [], "fixed": [], "unusable": [*evidence.unusable, *unusable]}
    return evidence.model_copy(update={"grade": Grade.UNCHECKED, **changes})
