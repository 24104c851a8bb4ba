"""A reviewer judges the head commit afresh, in a worktree that is thrown away."""

from collections.abc import Sequence

from zerowright.core.answers import ReviewerAnswer
from zerowright.core.decide import Visit
from zerowright.core.errors import AgentFault
from zerowright.core.graph import ReviewerNode
from zerowright.core.run import Run
from zerowright.core.steps import Reviewed, Step, Tried
from zerowright.engine.consult import Consultation
from zerowright.engine.reading import reading
from zerowright.engine.turn import Turn
from zerowright.evidence.reproduction import Reproducer


def run(turn: Turn, visit: Visit, node: ReviewerNode) -> Step:
    consultation = Consultation(turn, visit, "reviewer")
    turn.say(f"{visit.name} is reviewing.", turn.run.rounds)
    try:
        review = _review(consultation, node)
    except AgentFault as fault:
        return consultation.faulted(fault, turn.run.head)
    return consultation.step("rejected" if review.blockers else "approved", review, turn.run.head)


def _review(consultation: Consultation, node: ReviewerNode) -> Reviewed:
    turn, run = consultation.turn, consultation.turn.run
    reproduce = Reproducer(turn.workshop, run.head)
    rechecked = [reproduce(finding) for finding in _reproduced_before(run, consultation.visit.name)]
    since = _last_reviewed(turn) or run.base
    change = reading(turn.mirror, run.pins.trusted, since, run.head)

    with turn.workshop.bench(run.head) as bench:

        def ask(doubted: Sequence[Tried]) -> ReviewerAnswer:
            still_failing = [finding for finding in rechecked if finding.script == "fails"]
            values = {**vars(change), "still_failing": still_failing, "doubted": doubted, "since": since}
            return consultation.ask(bench, node.prompt, ReviewerAnswer, lambda: run.head, **values)

        answer = ask(doubted=())
        findings = [reproduce(finding) for finding in answer.findings]
        if doubted := [finding for finding in findings if finding.refuted]:
            findings = _after_second_look(findings, [reproduce(finding) for finding in ask(doubted).findings])

    return Reviewed(
        summary=answer.summary,
        findings=_with_precedent(turn, [finding for finding in findings if not finding.refuted], answer),
        refuted=[finding for finding in findings if finding.refuted],
        rechecked=rechecked,
        left_out=change.left_out,
        criteria=answer.criteria,
    )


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


def _with_precedent(turn: Turn, found: list[Tried], answer: ReviewerAnswer) -> list[Tried]:
    precedent = turn.run.precedent
    if precedent.commit is None:
        return found
    since = precedent.commit if turn.mirror.has(precedent.commit) else turn.run.base
    touched = {change.path for change in turn.mirror.changes(since, turn.run.head)}
    return precedent.reconcile(found, {verdict.id: verdict.met for verdict in answer.criteria}, touched)


def _after_second_look(first: list[Tried], second: list[Tried]) -> list[Tried]:
    """A refuted finding comes back only with a better script. Repeating it without one is not enough."""
    findings = {(finding.path, finding.line, finding.message): finding for finding in first}
    for finding in second:
        key = (finding.path, finding.line, finding.message)
        if key not in findings or (findings[key].refuted and finding.script):
            findings[key] = finding
    return list(findings.values())
