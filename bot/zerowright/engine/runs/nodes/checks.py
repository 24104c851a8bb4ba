"""The host runs the checks. No model has a say."""

from zerowright.core.evidence import Grade
from zerowright.core.runs.decide import NodeRef
from zerowright.core.runs.steps import Graded, Step
from zerowright.engine.runs.claim import RunClaim
from zerowright.engine.runs.prompting.review_diff import split_for_review
from zerowright.evidence.collect import collect_evidence


def run(claim: RunClaim, ref: NodeRef) -> Step:
    run = claim.run
    evidence = collect_evidence(claim.environments, run.base, run.head).noting(
        [*claim.environments.notes, *run.pins.notes]
    )
    result = Graded(
        evidence=evidence,
        violations=claim.violations(),
        parts=split_for_review(claim.mirror.changes(run.base, run.head)),
    )
    return claim.step(
        ref, "failed" if evidence.grade is Grade.FAILED or result.violations else "passed", result
    )
