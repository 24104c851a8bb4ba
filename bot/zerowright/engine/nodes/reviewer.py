"""A reviewer judges the head commit afresh, in a worktree that is thrown away."""

from collections.abc import Sequence

from zerowright.core.answers import ReviewerAnswer
from zerowright.core.decide import Spot, as_item
from zerowright.core.errors import AgentFault
from zerowright.core.graph import ReviewerNode
from zerowright.core.run import Run
from zerowright.core.steps import Examined, Reviewed, Step, Tried
from zerowright.engine.consult import Consultation
from zerowright.engine.reading import reading
from zerowright.engine.turn import Turn
from zerowright.evidence.reproduction import Reproducer


def run(turn: Turn, spot: Spot, node: ReviewerNode) -> Step:
    consultation = Consultation(turn, spot, node)
    try:
        review = _disprove(consultation) if node.disproves else _review(consultation)
    except AgentFault as fault:
        return consultation.faulted(fault)
    return consultation.step("rejected" if review.blockers else "approved", review)


def _disprove(consultation: Consultation) -> Reviewed:
    """A finding falls only to the reviewer's express word."""
    run = consultation.turn.run
    with consultation.turn.workshop.bench(run.head) as bench:
        answer = consultation.ask(bench, "skeptic", ReviewerAnswer, lambda: run.head, findings=run.findings)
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


def _review(consultation: Consultation) -> Reviewed:
    turn, run = consultation.turn, consultation.turn.run
    reproduce = Reproducer(turn.workshop, run.head)
    rechecked = [reproduce(finding) for finding in _reproduced_before(run, consultation.spot.label)]
    since = _last_reviewed(turn) or run.base
    change = reading(turn.mirror, run.pins.trusted, since, run.head, _share(run, consultation.spot))

    with turn.workshop.bench(run.head) as bench:

        def ask(doubted: Sequence[Tried]) -> ReviewerAnswer:
            still_failing = [finding for finding in rechecked if finding.script == "fails"]
            values = {**vars(change), "still_failing": still_failing, "doubted": doubted, "since": since}
            return consultation.ask(bench, "reviewer", ReviewerAnswer, lambda: run.head, **values)

        answer = ask(doubted=())
        findings = [reproduce(finding) for finding in answer.findings]
        if doubted := [finding for finding in findings if finding.refuted]:
            findings = _after_second_look(findings, [reproduce(finding) for finding in ask(doubted).findings])

    findings += _unmet(run, answer)
    return Reviewed(
        summary=answer.summary,
        findings=_with_precedent(
            turn, [finding for finding in findings if not finding.refuted], answer, rechecked
        ),
        refuted=[finding for finding in findings if finding.refuted],
        rechecked=rechecked,
        left_out=change.left_out,
        criteria=answer.criteria,
    )


def _share(run: Run, spot: Spot) -> list[str]:
    """Under a map over `change.parts`, the files of this reviewer's part."""
    examined = run.latest(Examined, run.head)
    return next((part for part in (examined.parts if examined else []) if as_item(part) == spot.item), [])


def _unmet(run: Run, answer: ReviewerAnswer) -> list[Tried]:
    unmet = {verdict.id for verdict in answer.criteria if not verdict.met}
    return [
        Tried(severity="blocker", message=f"This criterion is not met: {criterion.text}")
        for criterion in (run.plan.criteria if run.plan else [])
        if criterion.id in unmet and criterion.priority == "MUST"
    ]


def _reproduced_before(run: Run, node: str) -> list[Tried]:
    reviews = [step.result for step in run.steps if step.node == node and isinstance(step.result, Reviewed)]
    earlier = reviews[-1].findings if reviews else run.precedent.open
    return [finding for finding in earlier if finding.script == "fails"]


def _last_reviewed(turn: Turn) -> str | None:
    """The commit of the pull request's last review, if all that came since is the author's own work."""
    run, mirror, commit = turn.run, turn.mirror, turn.run.precedent.commit
    if commit is None or commit == run.head or not mirror.has(commit):
        return None
    return commit if mirror.is_ancestor(run.base, commit) and mirror.is_ancestor(commit, run.head) else None


def _with_precedent(
    turn: Turn, found: list[Tried], answer: ReviewerAnswer, rechecked: list[Tried]
) -> list[Tried]:
    precedent = turn.run.precedent
    if precedent.commit is None:
        return found
    since = precedent.commit if turn.mirror.has(precedent.commit) else turn.run.base
    touched = {change.path for change in turn.mirror.changes(since, turn.run.head)}
    mended = {finding.key: False for finding in rechecked if finding.script == "fails"}
    return precedent.reconcile(
        found, mended | {verdict.id: verdict.met for verdict in answer.criteria}, touched
    )


def _after_second_look(first: list[Tried], second: list[Tried]) -> list[Tried]:
    """A refuted finding comes back only with a better script. Repeating it without one is not enough."""
    findings = {(finding.path, finding.line, finding.message): finding for finding in first}
    for finding in second:
        key = (finding.path, finding.line, finding.message)
        if key not in findings or (findings[key].refuted and finding.script):
            findings[key] = finding
    return list(findings.values())
