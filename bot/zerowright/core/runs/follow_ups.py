"""What a reviewer is asked again, and how its later answer is combined with its review."""

from collections.abc import Collection, Sequence

from zerowright.core.answers import Criterion, CriterionVerdict
from zerowright.core.runs.similarity import Neighbours, alike
from zerowright.core.runs.steps import CheckedFinding, Reviewed

SETUP_FAILED = "`setup` failed before it"
"""Why a script could not run, where that is no fault of the script."""


def split_refuted(review: Reviewed, found: Sequence[CheckedFinding]) -> Reviewed:
    """The review with these findings in place of its own, each among those that stand or the refuted."""
    standing = [finding for finding in found if not finding.refuted]
    return review.model_copy(
        update={"findings": standing, "refuted": [each for each in found if each.refuted]}
    )


def with_broken_scripts(review: Reviewed) -> list[CheckedFinding]:
    not_run = [finding for finding in review.findings if finding.script == "cannot run"]
    return [finding for finding in not_run if finding.script_error != SETUP_FAILED]


def passed_over(review: Reviewed, criteria: Sequence[Criterion]) -> list[Criterion]:
    """The MUST criteria on which the review does not report."""
    reported = {verdict.id for verdict in review.criteria}
    return [each for each in criteria if each.priority == "MUST" and each.id not in reported]


def after_second_look(first: Reviewed, second: Reviewed, plan_criteria: Collection[str]) -> Reviewed:
    """Combines a review with its reviewer's answer on being shown its scripts that passed or are broken."""
    findings = {(each.place, each.message): each for each in [*first.findings, *first.refuted]}
    refuted_paths = {each.path for each in first.refuted}
    broken = dict(enumerate(with_broken_scripts(first)))
    neighbours = Neighbours(broken.values())
    for each in [*second.findings, *second.refuted]:
        key = each.place, each.message
        near = (index for index in neighbours.of(each) if index in broken)
        mended = next((index for index in near if _mends(each, broken[index], key in findings)), None)
        if mended is not None:
            old = broken.pop(mended)
            findings[old.place, old.message] = each.model_copy(update={"tests": each.tests or old.tests})
            continue
        # A refuted finding comes back only with a script that fails, even if it is reworded or moved.
        is_repeat = each.script in (None, "cannot run") and each.path in refuted_paths
        if not is_repeat and (key not in findings or findings[key].refuted):
            findings[key] = each

    summary, criteria = f"{first.summary} On a second look: {second.summary}", first.criteria
    blockers = [each for each in findings.values() if each.severity == "blocker"]
    if blockers and all(each.refuted for each in blockers):
        # The first summary and the unmet criteria rested on blockers that are now withdrawn.
        summary = second.summary
        criteria = [each for each in criteria if each.met or each.id not in plan_criteria]
    changes = {
        "summary": summary,
        "criteria": _restated(criteria, second.criteria),
        "wrong_tests": [*first.wrong_tests, *second.wrong_tests],
    }
    return split_refuted(first.model_copy(update=changes), list(findings.values()))


def without_second_look(first: Reviewed) -> Reviewed:
    """The review if its reviewer gave no second answer. A blocker stands, since its script may be wrong."""
    refuted = [
        each.model_copy(update={"script": None, "output": ""}) if each.severity == "blocker" else each
        for each in first.refuted
    ]
    return split_refuted(first, [*first.findings, *refuted])


def after_reminder(first: Reviewed, second: Reviewed) -> Reviewed:
    """Adds a reviewer's answer on what it had passed over. That answer takes nothing back."""
    findings = [*first.findings, *first.refuted]
    neighbours = Neighbours(findings)
    for each in [*second.findings, *second.refuted]:
        same = next((index for index in neighbours.of(each) if alike(each, findings[index])), None)
        if same is None:
            neighbours.add(each, len(findings))
            findings.append(each)
        elif each.tests and not each.refuted:
            findings[same] = each if each.severity == "blocker" else findings[same]
    changes = {
        "criteria": _restated(second.criteria, first.criteria),
        "wrong_tests": [*first.wrong_tests, *second.wrong_tests],
    }
    return split_refuted(first.model_copy(update=changes), findings)


def _mends(new: CheckedFinding, old: CheckedFinding, is_known: bool) -> bool:
    """Whether `new` gives again, perhaps in other words, a finding whose script was broken."""
    if is_known:
        return (old.place, old.message) == (new.place, new.message)
    return alike(old, new) or bool(old.line and old.place == new.place)


def _restated(earlier: list[CriterionVerdict], later: list[CriterionVerdict]) -> list[CriterionVerdict]:
    restated = {each.id for each in later}
    return [each for each in earlier if each.id not in restated] + later
