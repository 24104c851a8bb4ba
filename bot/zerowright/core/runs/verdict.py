"""The verdict that opens every report of a run: can it be merged, why, and what is the next step.

It never says more than the run has shown. A verified change is "Ready to merge" only if nothing is in doubt.
"""

from collections.abc import Sequence
from functools import partial

from zerowright.core import receipt
from zerowright.core.evidence import Evidence, Grade
from zerowright.core.evidence_verdict import (
    FIX_IT,
    READ_IT,
    READ_THE_CHANGE,
    UNREAD,
    missed_faults,
    what_to_look_at,
)
from zerowright.core.notice import NOT_VERIFIED, Notice, verdict
from zerowright.core.runs.reasons import blockers, files_left_out, unused_code
from zerowright.core.runs.requests import declined, unanswered, unconfirmed
from zerowright.core.runs.run import Doubt, Run
from zerowright.core.text import count


def judge(run: Run) -> Notice:
    """The verdict on the head commit of a run that went through its whole graph."""
    if reason := why_not_ready(run):
        return verdict("Not ready", reason, _repair_advice(run))
    evidence = run.evidence
    if evidence is None:
        return verdict(
            "Needs your decision", "this graph runs no tests", "Test it yourself before you merge it."
        )
    if not run.grade_is_accepted:
        reason = receipt.what_tests_show(evidence)
        return verdict("Needs your decision", reason, _approval_advice(run, evidence))
    exit_code = 0 if run.head_passes else NOT_VERIFIED
    if doubt := _criteria_doubt(run) or lasting_doubt(run):
        return verdict("Needs your decision", doubt.reason, doubt.advice, exit_code)
    return verdict("Ready to merge", _why_ready(run, evidence), _merge_advice(run), exit_code)


def why_not_ready(run: Run) -> str:
    """What must change before anyone can accept the head commit. Empty if nothing must."""
    if run.violations:
        return (
            f"it may not be pushed, because of {count(len({each.name for each in run.violations}), 'file')}"
        )
    if run.evidence and run.evidence.grade is Grade.FAILED:
        return receipt.what_tests_show(run.evidence)
    if found := sum(finding.severity == "blocker" for finding in run.findings):
        return f"the review found {count(found, 'blocker')}"
    if run.rejected:
        return "a blocker from an earlier review is still open"
    return "the last edit was not reviewed" if run.review_missing else ""


def _repair_advice(run: Run) -> str:
    if not run.order.repository:
        return FIX_IT
    if not blockers(run):
        return "`/zero review` on the pull request reviews it."
    return "Push a fix and write `/zero review`, or have it fixed with `/zero fix`."


def _approval_advice(run: Run, evidence: Evidence) -> str:
    accept = "write `/zero approve` on the pull request" if run.order.repository else "merge its branch"
    return f"{what_to_look_at(evidence)}, {accept}."


def left_open(earlier: Sequence[Run], head: str) -> dict[str, object]:
    """What earlier runs, newest first, left open, as pins for a run that starts on `head`."""
    unchecked = next((run.unchecked_criteria for run in earlier if run.rounds or run.reviews), [])
    return {
        "doubt": next((lasting_doubt(run) for run in earlier if run.head == head), None),
        # The next run's own plan may use the same ids.
        "unchecked_criteria": [
            each.model_copy(update={"id": f"earlier-{number}"}) for number, each in enumerate(unchecked, 1)
        ],
    }


def _criteria_doubt(run: Run) -> Doubt | None:
    if not (unchecked := run.unchecked_criteria):
        return None
    advice = f"Check {'it' if len(unchecked) == 1 else 'them'} yourself before you merge."
    return Doubt(reason=f"nobody checked {count(len(unchecked), 'requirement')} of the task", advice=advice)


def lasting_doubt(run: Run) -> Doubt | None:
    """The doubt that stays with the head commit. A later run on it lacks the task, and cannot find it."""
    if failing := [test.id for test in run.judged_tests if test.judgement == "not judged"]:
        reason = f"it fails {count(len(failing), 'independent test')} that no reviewer judged"
        advice = "Merge it only if the test is wrong and the change is right."
        return Doubt(reason=reason, advice=advice, names=failing)
    if missed := unanswered(run):
        reason = f"the agent did not answer {count(len(missed), 'request')} for changes"
        return Doubt(reason=reason, advice="`/zero fix` works on what is still open.")
    if refused := declined(run):
        reason = f"the agent made no change for {count(len(refused), 'request')}"
        advice = "Merge it if you accept the agent's reason. If not, reply and write `/zero fix`."
        return Doubt(reason=reason, advice=advice)
    if claimed := unconfirmed(run):
        reason = f"no reviewer confirmed the change for {count(len(claimed), 'request')}"
        return Doubt(reason=reason, advice="Check it against the review's threads before you merge.")
    return run.earlier_doubt or _proof_doubt(run)


def _proof_doubt(run: Run) -> Doubt | None:
    evidence = run.evidence
    if evidence is None or evidence.fixed or run.accepted_by:
        return None
    doubt = partial(Doubt, advice=READ_THE_CHANGE, is_about_proof=True)
    if unused := unused_code(run):
        return doubt(reason="its tests only run new code, which nothing else uses", names=unused)
    # A feature can have no other kind of test, so there a reviewer's word settles it.
    may_be_feature = run.task_type == "TASK" or run.order.pull is not None
    if receipt.only_runs_new_code(evidence) and not (may_be_feature and run.reviews):
        return doubt(reason=receipt.what_tests_show(evidence), review_settles=may_be_feature)
    if run.task_type == "DEBUG" and not run.order.pull:
        return doubt(reason="the task is a bug, and no test shows that it is fixed")
    return None


def _why_ready(run: Run, evidence: Evidence) -> str:
    tests = receipt.what_tests_show(evidence)
    if receipt.only_runs_new_code(evidence):
        tests = "it adds code that its tests run, and no test shows a change to existing behaviour"
    tests += f", which {run.accepted_by} accepted" if run.accepted_by else missed_faults(evidence)
    if not run.reviews:
        return f"{tests}. {UNREAD}"
    review = f"{count(len(run.reviews), 'reviewer agent')} found no blocker"
    if wrong := run.judged_tests:
        review = f"{review}, and judged {count(len(wrong), 'failing independent test')} to be wrong"
    return f"{tests}. {review}{files_left_out(run)}"


def _merge_advice(run: Run) -> str:
    pull = run.order.pull
    if pull and run.changed and (pull.fork or pull.branch == run.pins.default_branch):
        return "It is not on this pull request's branch, so apply it there first."
    if not run.reviews or run.too_large_to_review:
        return READ_IT
    if run.order.repository:
        return "Merge it, or write `/zero ship` to have it merged once CI is green."
    return "Commit it." if run.order.choices.in_place else "Merge its branch."
