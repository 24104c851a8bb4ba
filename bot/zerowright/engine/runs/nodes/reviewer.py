"""A reviewer judges the head commit afresh, in a worktree that is thrown away."""

from collections.abc import Sequence

from zerowright.core.answers import ReviewerAnswer
from zerowright.core.errors import AgentFault
from zerowright.core.graphs.nodes import ReviewerNode
from zerowright.core.runs.decide import NodeRef, as_item
from zerowright.core.runs.run import Run
from zerowright.core.runs.steps import CheckedFinding, Graded, Reviewed, Step
from zerowright.engine.runs.claim import RunClaim
from zerowright.engine.runs.prompting.ask_agent import AgentCall
from zerowright.engine.runs.prompting.review_diff import review_diff
from zerowright.evidence.reproduction import Reproducer


def run(claim: RunClaim, ref: NodeRef, node: ReviewerNode) -> Step:
    call = AgentCall(claim, ref, node)
    try:
        review = _disprove(call) if node.disproves else _review(call)
    except AgentFault as fault:
        return call.faulted(fault)
    return call.step("rejected" if review.blockers else "approved", review)


def _disprove(call: AgentCall) -> Reviewed:
    """A finding falls only to the reviewer's express word."""
    run = call.claim.run
    with call.claim.environments.environment(run.head) as environment:
        answer = call.ask(environment, "skeptic", ReviewerAnswer, lambda: run.head, findings=run.findings)
    disproved = {verdict.id for verdict in answer.criteria if verdict.met}
    others = run.reviews.values()
    return Reviewed(
        summary=answer.summary,
        findings=[finding for finding in run.findings if finding.key not in disproved],
        refuted=[
            *(
                finding.model_copy(update={"script": None})
                for finding in run.findings
                if finding.key in disproved
            ),
            *(finding for review in others for finding in review.refuted),
        ],
        left_out=[file for review in others for file in review.left_out],
        criteria=[verdict for review in others for verdict in review.criteria],
        replaces=list(run.reviews),
    )


def _review(call: AgentCall) -> Reviewed:
    claim, run = call.claim, call.claim.run
    reproduce = Reproducer(claim.environments, run.head)
    rechecked = [reproduce(finding) for finding in _reproduced_before(run, call.ref.label)]
    since = _last_reviewed(claim) or run.base
    change = review_diff(claim.mirror, run.pins.trusted, since, run.head, _share(run, call.ref))

    with claim.environments.environment(run.head) as environment:

        def ask(doubted: Sequence[CheckedFinding]) -> ReviewerAnswer:
            still_failing = [finding for finding in rechecked if finding.script == "fails"]
            values = {**vars(change), "still_failing": still_failing, "doubted": doubted, "since": since}
            return call.ask(environment, "reviewer", ReviewerAnswer, lambda: run.head, **values)

        answer = ask(doubted=())
        findings = [reproduce(finding) for finding in answer.findings]
        if doubted := [finding for finding in findings if finding.refuted]:
            findings = _after_second_look(findings, [reproduce(finding) for finding in ask(doubted).findings])

    findings += _unmet(run, answer)
    return Reviewed(
        summary=answer.summary,
        findings=_with_precedent(
            claim, [finding for finding in findings if not finding.refuted], answer, rechecked
        ),
        refuted=[finding for finding in findings if finding.refuted],
        rechecked=rechecked,
        left_out=change.left_out,
        criteria=answer.criteria,
    )


def _share(run: Run, ref: NodeRef) -> list[str]:
    """Under a map over `change.parts`, the files of this reviewer's part."""
    examined = run.latest(Graded, run.head)
    return next((part for part in (examined.parts if examined else []) if as_item(part) == ref.item), [])


def _unmet(run: Run, answer: ReviewerAnswer) -> list[CheckedFinding]:
    unmet = {verdict.id for verdict in answer.criteria if not verdict.met}
    return [
        CheckedFinding(severity="blocker", message=f"This criterion is not met: {criterion.text}")
        for criterion in (run.plan.criteria if run.plan else [])
        if criterion.id in unmet and criterion.priority == "MUST"
    ]


def _reproduced_before(run: Run, node: str) -> list[CheckedFinding]:
    reviews = [step.result for step in run.steps if step.node == node and isinstance(step.result, Reviewed)]
    earlier = reviews[-1].findings if reviews else run.precedent.open
    return [finding for finding in earlier if finding.script == "fails"]


def _last_reviewed(claim: RunClaim) -> str | None:
    """The commit of the pull request's last review, if all that came since is the author's own work."""
    run, mirror, commit = claim.run, claim.mirror, claim.run.precedent.commit
    if commit is None or commit == run.head or not mirror.has(commit):
        return None
    return commit if mirror.is_ancestor(run.base, commit) and mirror.is_ancestor(commit, run.head) else None


def _with_precedent(
    claim: RunClaim, found: list[CheckedFinding], answer: ReviewerAnswer, rechecked: list[CheckedFinding]
) -> list[CheckedFinding]:
    precedent = claim.run.precedent
    if precedent.commit is None:
        return found
    since = precedent.commit if claim.mirror.has(precedent.commit) else claim.run.base
    touched = {change.path for change in claim.mirror.changes(since, claim.run.head)}
    fixed = {finding.key: False for finding in rechecked if finding.script == "fails"}
    return precedent.reconcile(
        found, fixed | {verdict.id: verdict.met for verdict in answer.criteria}, touched
    )


def _after_second_look(first: list[CheckedFinding], second: list[CheckedFinding]) -> list[CheckedFinding]:
    """A refuted finding comes back only with a better script. Repeating it without one is not enough."""
    findings = {(finding.path, finding.line, finding.message): finding for finding in first}
    for finding in second:
        key = (finding.path, finding.line, finding.message)
        if key not in findings or (findings[key].refuted and finding.script):
            findings[key] = finding
    return list(findings.values())
